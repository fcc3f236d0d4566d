"""A release's index among workers: built by district, fetched by share, and searched together."""
