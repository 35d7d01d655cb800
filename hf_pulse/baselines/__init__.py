"""Kept for the methods that users have written."""
