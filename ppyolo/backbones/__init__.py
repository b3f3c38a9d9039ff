"""Backbones. Each declares `channels`, and gives maps at strides 8, 16 and 32."""
