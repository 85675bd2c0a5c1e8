"""The one comparison: references, the loop over stages, and the exit for findings."""
