"""What a model makes of a picture: its size, its features, and their cache."""
