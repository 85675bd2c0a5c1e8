"""Cameras, microphones and their recordings, read in a child process."""
