"""Training a backbone as a classifier."""
