"""Making a trained model cheaper, by taking out what it misses least."""
