"""Measuring accuracy, on real photos and on simulated views."""
