"""A performance's Blender side: the course, the flyer and the keyframes."""
