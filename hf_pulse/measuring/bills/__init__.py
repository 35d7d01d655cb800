"""Where one bill ends and the next begins."""
