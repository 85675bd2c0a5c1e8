"""A procedural swimmer after Henshall, Teahan and ap Cenydd (2018), and the dolphin that it moves.

`behaviour` steers the head by the `parameters`, `swim` bends the body behind it, and `dolphin` is the mesh.
`swim_preview` packs them for the rating page. Only `swimmer_rig` and `dolphin_object` need bpy.
"""
