"""A procedural swimmer after Henshall, Teahan and ap Cenydd (2018), and the dolphin that it moves."""
