"""A study's Blender side: the properties that it tunes, and its jobs."""
