"""Where Blender's scene becomes arrays and plain facts. Private."""
