"""Builds the library in mobile/ and drives it from Python, for its tests and its measurements."""
