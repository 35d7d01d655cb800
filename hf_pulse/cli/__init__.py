"""The `hf-pulse` command."""
