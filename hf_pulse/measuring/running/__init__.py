"""Running a plan on an engine. Nothing here needs torch or tokens."""
