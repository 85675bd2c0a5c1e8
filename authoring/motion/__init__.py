"""Compare Proxies, Steer Bounce and Calibrate, after O'Sullivan et al. (2003)."""
