"""A performance in a Blender scene: what the flyer hits, what it moves, and how a take is kept."""
