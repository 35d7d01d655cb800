"""Scan: score every image, then answer on a shortlist."""
