"""Whether each method is exact on one model, device and dtype."""
