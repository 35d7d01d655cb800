"""S-ATM: merging an image pathway with a self-caption pathway."""
