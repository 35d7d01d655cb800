"""Reading values and answers from pages, and holding them against the text there."""
