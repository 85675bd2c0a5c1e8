"""The kinds of file that are read and written."""

SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj", ".stl", ".ply", ".usd", ".usda", ".usdc", ".usdz")
EXPORT_SUFFIXES = {
    "glb": (".glb",),
    "gltf": (".gltf",),
    "fbx": (".fbx",),
    "usd": (".usdc", ".usd", ".usda", ".usdz"),
    "obj": (".obj",),
}
"""The formats that export-check writes. The first suffix is the default."""
