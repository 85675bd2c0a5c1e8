"""Faults in how surfaces and objects meet."""
