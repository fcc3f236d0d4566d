"""Pixels to an Observation: cameras, detectors and their training."""
