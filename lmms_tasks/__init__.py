"""Task definitions for lmms-eval. `hf-pulse tasks-path` prints this folder."""
