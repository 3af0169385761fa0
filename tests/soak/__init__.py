"""Long trials of a real daemon on loopback. Each prints its result, and fails if that is not good."""
