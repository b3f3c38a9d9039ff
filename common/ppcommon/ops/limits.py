"""Limits that every form of decoding shares."""

# A box is at most e⁵ times its anchor: more than any picture needs, and finite in half precision.
LARGEST_LOG_SIZE = 5.0
