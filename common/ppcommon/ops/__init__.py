"""Operations on boxes and feature maps. Feature maps are NHWC; boxes are x1, y1, x2, y2."""
