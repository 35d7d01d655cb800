"""What the commands share: their arguments, and how they print and write."""
