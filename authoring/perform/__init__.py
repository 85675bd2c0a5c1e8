"""Flying by body and voice, after Hämäläinen: from pictures and sound to a flight, without Blender."""
