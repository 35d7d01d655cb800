"""A model and its processor behind one object, and all that differs by family or version."""
