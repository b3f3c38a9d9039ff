"""Detections as a data set for a person to correct. A corrected label stays the one that is read."""

IMAGES, LABELS, CLASSES, LEAST_SURE = "images", "labels", "classes.txt", "least-sure.csv"
