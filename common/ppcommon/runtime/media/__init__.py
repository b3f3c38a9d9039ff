"""Pictures and videos: finding, reading and drawing on them."""
