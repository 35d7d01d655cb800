"""A `Result` as people read it: in the terminal, as CSV and as a page."""
