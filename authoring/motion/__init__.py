"""Steer Bounce and Calibrate, after O'Sullivan et al. (2003).

Steer Bounce is `steering`: `aiming` searches `flights`. Calibrate shows `stimuli` as `staircase` asks.
Only `baking` and `motion_jobs` need bpy.
"""
