"""Training the default detector's head."""
