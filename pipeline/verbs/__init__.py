"""What each verb does in the worker."""
