"""The `Result`, and reading the answer out of a reply."""
