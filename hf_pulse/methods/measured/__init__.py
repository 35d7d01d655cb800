"""Measured focus: the model checks each image apart, and code combines the results."""
