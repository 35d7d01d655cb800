"""The cache, in memory and on disk."""
