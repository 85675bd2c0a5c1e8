"""What an export loses, and why."""
