"""A model as a graph: traced once, faithfully, and then changed by passes."""
