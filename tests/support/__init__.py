"""What the API tests and the HTTP benchmarks share."""
