"""Perform at work: its sources, the child that reads them, and the command."""
