"""A question as tagged words: the lexicons, and patterns over their tags."""
