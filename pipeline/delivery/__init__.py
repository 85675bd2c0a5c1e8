"""Keeps an export aside until it has passed, and then puts it in place."""
