"""Metrics and simulated views."""
