"""Choosing how a graph is quantised, so that it keeps its accuracy."""
