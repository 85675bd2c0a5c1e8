"""Approve and validate, their worker process and the command line. Private."""
