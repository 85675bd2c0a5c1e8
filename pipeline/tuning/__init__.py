"""The parts of a study that need a child Blender or write files for people."""
