"""Training the matching networks on views simulated from maps."""
