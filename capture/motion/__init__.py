"""Steps through a shot, and reads its bodies and their paths."""
