"""Many files at once: finding them, resuming, and clusters."""
