"""Lights, the shadows that they cast, and where to look for faults in those."""
