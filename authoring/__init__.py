"""The tools that make or tune things, where the detectors only judge them."""
