"""Tables with a row for each file, and how they are written."""
