"""A question, its choices and sources, and reading an answer from a reply. No torch here."""
