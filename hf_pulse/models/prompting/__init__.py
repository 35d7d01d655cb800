"""Chats as tokens, which needs a processor and no model."""
