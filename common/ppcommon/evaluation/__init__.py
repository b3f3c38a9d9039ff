"""Scoring detections against labels, and reporting on that."""
