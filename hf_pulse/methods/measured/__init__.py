"""Measured focus as a method, and its answer spelt as plan and focus blocks."""
