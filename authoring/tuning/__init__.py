"""Studies: people rate candidates, and an optimiser moves the parameters towards what they like."""
