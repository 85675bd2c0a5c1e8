"""A point cloud as a binary PLY file, which Blender, MeshLab and CloudCompare read."""

import numpy as np

from ..core.views.inspection_data import SegmentedCloud

_PROPERTIES = {
    **dict.fromkeys(("x", "y", "z"), ("float", "<f4")),
    **dict.fromkeys(("red", "green", "blue"), ("uchar", "u1")),
    "segment": ("int", "<i4"),
}


def render(cloud: SegmentedCloud) -> bytes:
    vertices = np.empty(len(cloud.points), [(name, layout) for name, (_, layout) in _PROPERTIES.items()])
    for name, column in zip(_PROPERTIES, (*cloud.points.T, *cloud.colors.T, cloud.segments), strict=True):
        vertices[name] = column
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment SceneProof point cloud: object space, Z up, sRGB",
        f"element vertex {len(vertices)}",
        *(f"property {kind} {name}" for name, (kind, _) in _PROPERTIES.items()),
        "end_header\n",
    ]
    return "\n".join(header).encode("ascii") + vertices.tobytes()
