"""Opening a model of any kind, and putting it to work."""
