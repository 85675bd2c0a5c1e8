"""The sidebar's buttons. Private."""
