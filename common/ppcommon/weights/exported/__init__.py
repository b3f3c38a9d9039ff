"""The models that PaddleDetection and PaddleX export. They are parsed, and never given to Paddle."""
