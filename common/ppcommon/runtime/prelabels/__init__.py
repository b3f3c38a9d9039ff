"""Detections as a data set for a person to correct. A corrected label stays the one that is read."""

IMAGES, LABELS, CLASSES = "images", "labels", "classes.txt"
COCO, LEAST_SURE = "labels.json", "least-sure.csv"
