"""Jobs, and the child processes that do them."""
