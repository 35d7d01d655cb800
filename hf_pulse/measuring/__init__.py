"""Answers about collections of files. The model checks each file apart, and a query combines the values."""
