"""A scene as plain data: objects, materials, lights and their inventory."""
