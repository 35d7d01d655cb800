"""Decoding moving pictures. This folder is given open files, and imports PyAV only on first use."""
