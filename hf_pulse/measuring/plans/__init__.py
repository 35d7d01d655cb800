"""The types that say what to measure and how to combine it."""
