"""A model and its processor behind one object, and all that differs by family or version."""

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"  # here, where reading it imports no torch
