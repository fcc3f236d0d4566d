"""Evaluation runs, and the pages that show them."""
