"""Opens, copies and exports files, and keeps Blender from writing beside the user's."""
