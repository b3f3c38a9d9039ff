"""Measuring and predicting children's times on a device."""
