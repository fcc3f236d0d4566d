"""A witness's words or sketch, and the places that fit them."""
