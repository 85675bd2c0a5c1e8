"""Cameras, and what they see: sweeps, close-ups, shots and walkthroughs."""
