"""The wide space: children are cut out of the trained starting model."""
