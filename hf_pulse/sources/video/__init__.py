"""Decoding with PyAV. It is imported on first use, and knows open files, not their names."""
