"""What it takes to compare two files that were not made alike: a scene and its export, say."""
