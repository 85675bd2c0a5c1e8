"""Checks of the data behind the geometry: UVs, textures, materials, rigs, transforms, names and budgets."""
