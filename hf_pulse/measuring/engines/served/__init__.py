"""A model behind an OpenAI-compatible API as an engine. Nothing here needs torch."""
