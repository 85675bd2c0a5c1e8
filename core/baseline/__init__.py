"""What an approval stores, and how today's objects are paired with it."""
