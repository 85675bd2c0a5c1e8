"""Plots are well-formed SVG, whatever the names and the data."""

import math
import re
from xml.etree import ElementTree

import pytest

from sceneproof.reports.plots import Axis, Series, box_plot, plot


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_names_stay_text():
    name = '<script>"A" & \x01B</script>'
    svg = plot(name, [Series(name, [1, 2], [3, 4], labels=[name])], Axis(name), Axis(name), {name: 3.5})
    assert "<script" not in svg
    assert sum("<script>" in text for text in texts(svg)) == 6


@pytest.mark.parametrize("values", [[], [0], [5, 5], [math.nan, 1, math.inf], [-1, 1e-9, 1e12]])
@pytest.mark.parametrize("log", [False, True])
def test_any_data_gives_finite_coordinates(values, log):
    axis = Axis("v", log)
    for svg in (plot("t", [Series("s", values, values)], axis, axis), box_plot("t", {"g": values}, axis)):
        assert "t" in texts(svg)
        assert not re.search(r"nan|inf", svg)


def test_axes_are_labelled_with_round_values():
    svg = plot("t", [Series("", [1, 3], [0.01, 100])], Axis("x", whole=True), Axis("y", log=True))
    assert texts(svg)[3:] == ["0.01", "0.1", "1", "10", "100", "1", "2", "3"]


def test_a_box_tells_its_quartiles():
    assert "A: median 3, quartiles 2 and 4, n = 5" in box_plot("t", {"A": [1, 2, 3, 4, 50]}, Axis("y"))
