"""Picture to boxes, without Paddle."""
