"""Passes. Each does one thing: it gives a graph that computes the same, or measures one."""
