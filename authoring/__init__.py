"""Tools that make or tune things, one to a folder. They share `fcurves` and `own_values`, which need bpy."""
