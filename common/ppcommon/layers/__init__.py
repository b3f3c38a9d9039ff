"""Layers that own weights."""
