"""Checkpoints, downloads, importing and starting points."""
