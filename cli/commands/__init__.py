"""Each module adds the verbs of one tool."""
