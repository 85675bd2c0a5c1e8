"""The rating server and its page."""
