"""Captures what an approval stores."""
