"""What the sidebar and the viewport draw. Private."""
