"""The verbs, their stages, and the worker processes that run them. Private."""
