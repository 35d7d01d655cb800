"""Chats as tokens, which needs a processor and no model."""


class ContextError(ValueError):
    """Says that a prompt is too long for the model."""
