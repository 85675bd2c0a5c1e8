"""Findings written out for people and for programs. Private, and free of Blender."""
