"""What is known of a file without a model: its text, its date and its pixels."""
