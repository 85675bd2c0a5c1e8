"""Digests, records, safe writes, and what can be told of a file before Blender opens it."""
