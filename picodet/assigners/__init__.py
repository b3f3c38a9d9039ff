"""Assigners: which priors answer for which object."""
