"""Compare Proxies, Steer Bounce and Calibrate, after O'Sullivan et al. (2003).

Compare Proxies scores `proxy_shapes` in `proxies`. Steer Bounce is `steering`: `aiming` searches `flights`.
Calibrate shows `stimuli` as `staircase` asks. Only `rigid_body_edits` and `motion_jobs` need bpy.
"""
