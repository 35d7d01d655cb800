"""The gated attention function and what steers it."""
