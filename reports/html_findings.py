"""One finding on the page: its words, the approved/now slider and the heat map."""

import base64
from collections.abc import Iterable, Iterator

import numpy as np

from ..core.findings import Finding, Illustration, Playback, Severity, picture_caption
from ..core.palette import Color, heat_colors
from .details import SEVERITY_NOUNS, details, finding_measures, shown_sides
from .html_approval import tick_box
from .markup import Markup, tag

MAX_RELATED = 30
MAX_PNG_BYTES = 12_000_000
_JPEG_QUALITY = 85
_GAP = "\0"
"""Surrounds the id that stands for a picture. No text holds it, since control characters are spelled out."""


class Pictures:
    """Embeds each picture once, however many copies of an object show it."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        shown = [found.illustration for found in findings if found.illustration]
        distinct = {png for each in shown for png in each.pictures.values()}
        distinct |= {
            png for each in shown if each.playback for film in each.playback.films.values() for png in film
        }
        # As PNG, the pictures of a thousand findings would be more than a browser opens.
        self._must_shrink = sum(map(len, distinct)) > MAX_PNG_BYTES
        self._distinct = distinct
        self._ids: dict[bytes, str] = {}
        self._sources: dict[bytes, str] = {}

    def pack(self) -> Iterator[float]:
        """Does the slow part ahead, for a caller that must pause. Yields the share that is done."""
        for done, png in enumerate(self._distinct):
            yield done / len(self._distinct)
            self._source(png)

    def image(self, png: bytes, description: str, role: str) -> Markup:
        if png in self._ids:
            return tag("img", class_=role, alt=description, loading="lazy", data_same_as=self._ids[png])
        self._ids[png] = f"picture-{len(self._ids)}"
        gap = Markup(f"{_GAP}{self._ids[png]}{_GAP}")
        return tag("img", class_=role, alt=description, loading="lazy", id=self._ids[png], src=gap)

    def filled(self, page: str) -> str:
        """The pictures go in last. Inside the tags, each level would copy all of them again."""
        pngs, parts = {name: png for png, name in self._ids.items()}, page.split(_GAP)
        parts[1::2] = [self._source(pngs[name]) for name in parts[1::2]]
        return "".join(parts)

    def _source(self, png: bytes) -> str:
        if png not in self._sources:
            jpeg = _as_jpeg(png) if self._must_shrink else None
            kind, content = ("jpeg", jpeg) if jpeg and len(jpeg) < len(png) else ("png", png)
            self._sources[png] = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        return self._sources[png]


def badge(severity: Severity) -> Markup:
    return tag("span", SEVERITY_NOUNS[severity].capitalize(), class_=f"badge {severity}")


def measure_list(texts: Iterable[str]) -> Markup:
    return tag("ul", (tag("li", text) for text in texts), class_="measures", aria_label="Measures")


def card(finding: Finding, pictures: Pictures) -> Markup:
    who = finding.object or "Scene"
    rows = details(finding, MAX_RELATED)
    words = tag(
        "div",
        tag(
            "div",
            badge(finding.severity),
            tag("h3", who),
            tag("code", finding.check),
            tick_box(finding),
            class_="title",
        ),
        tag("p", finding.message, class_="message"),
        tag("dl", ((tag("dt", label.capitalize()), tag("dd", text)) for label, text in rows.items())),
        _differences(finding),
        measure_list(finding_measures(finding)),
        class_="words",
    )
    return tag(
        "article",
        words,
        _figures(finding, who, pictures),
        class_=f"finding {finding.severity}",
        data_severity=finding.severity,
        data_check=finding.check,
        # Search must also find the objects that are too many to show.
        data_more=" ".join(finding.related[MAX_RELATED:]) or None,
    )


def _differences(finding: Finding) -> Markup | None:
    if not finding.differences:
        return None
    heads = ("Property", *(picture_caption(finding, side) for side in ("approved", "now")))
    rows = [
        tag(
            "tr",
            tag("td", each.label, tag("code", each.path)),
            [tag("td", side) for side in shown_sides(each)] or tag("td", "changed", colspan=2),
        )
        for each in finding.differences[:MAX_RELATED]
    ]
    if rest := len(finding.differences) - len(rows):
        rows.append(tag("tr", tag("td", f"{rest:,} more", colspan=3)))
    return tag("table", tag("tr", (tag("th", head) for head in heads)), rows, class_="differences")


def _figures(finding: Finding, who: str, pictures: Pictures) -> Markup | None:
    if not (illustration := finding.illustration):
        return None
    images = {
        name: pictures.image(png, f"{who}: {name}", name if name in ("approved", "now") else "single")
        for name, png in illustration.pictures.items()
    }
    figures = [_player(finding, illustration.playback, who, pictures)] if illustration.playback else []
    if "approved" in images and "now" in images:
        slider = tag("input", type="range", value=50, aria_label=f"Slide between approved and now for {who}")
        frame = tag("div", images.pop("now"), images.pop("approved"), slider, class_="frame slider")
        sides = (tag("span", picture_caption(finding, name)) for name in ("approved", "now"))
        figures.append(tag("figure", frame, tag("figcaption", sides)))
    for name, image in images.items():
        caption = [tag("span", picture_caption(finding, name))]
        caption += _key(illustration) if name in ("difference", "fault") else []
        figures.append(tag("figure", tag("div", image, class_="frame"), tag("figcaption", caption)))
    return tag("div", figures, class_="figures") if figures else None


def _key(illustration: Illustration) -> list[Markup]:
    """A clay picture only marks places, and has no scale."""
    if illustration.heat_label and not illustration.legend:
        return [tag("span", "0", tag("i"), illustration.heat_label, class_="scale")]
    swatches = [(_swatch(heat), label) for label, heat in illustration.legend.items()]
    return [tag("span", swatches, class_="scale")] if swatches else []


def _swatch(heat: float) -> Markup:
    """An SVG, since the page's policy allows no style attribute."""
    red, green, blue = heat_colors(np.array(heat)).tolist()
    return tag("svg", tag("rect", width=1, height=1, fill=css_color((red, green, blue))), viewBox="0 0 1 1")


def css_color(color: Color) -> str:
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in color)


def _player(finding: Finding, playback: Playback, who: str, pictures: Pictures) -> Markup:
    """The page's script shows one picture of each film at a time."""
    films = (
        tag("div", (pictures.image(png, f"{who}: {name}", "still") for png in film), class_="frame film")
        for name, film in playback.films.items()
    )
    controls = tag(
        "div",
        tag("button", "Play", type="button"),
        tag(
            "input",
            type="range",
            value=0,
            max=len(playback.frames) - 1,
            aria_label=f"Frame of the clip of {who}",
        ),
        tag("output"),
        class_="controls",
    )
    return tag(
        "figure",
        tag("div", films, class_="films"),
        tag("figcaption", (tag("span", picture_caption(finding, name)) for name in playback.films)),
        controls,
        class_="player",
        data_frames=" ".join(f"{frame:g}" for frame in playback.frames),
        data_seconds=" ".join(f"{seconds:.4f}" for seconds in playback.seconds),
    )


def _as_jpeg(png: bytes) -> bytes | None:
    try:
        import cv2
    except ImportError:
        # Only the worker is sure to have it. A large page is better than none.
        return None
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR) if png else None
    if pixels is None:
        return None
    return bytes(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes())
