"""Two short shots for the motion checks and tools."""
