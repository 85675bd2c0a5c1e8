"""One report from the gates of several props."""

import numpy as np

from sceneproof.core.findings import FileReport, FileStatus, Finding
from sceneproof.pipeline.delivery.kit_report import GatedProp, kit_events


def test_a_loss_that_props_share_is_told_once_and_counted():
    report = FileReport("kit.blend", FileStatus.FAILED, notes=("Compared 1 object of kit.blend.",))
    props = []
    for name in ("Barrel", "Crate", "Well"):
        loss = Finding(
            name, "It is darker.", "a node", "Bake it.", involves=("the exporter",), is_export_loss=True
        )
        props.append(GatedProp(name, (name,), np.zeros(3), None, [loss], report))
    finding, merged = kit_events(FileReport("kit.blend", FileStatus.PASSED), [], props, [])
    assert finding.message == "It is darker. It also concerns 2 objects of other props."
    assert merged.notes == ("3 props: 3 failed (Barrel, Crate and Well).",)
