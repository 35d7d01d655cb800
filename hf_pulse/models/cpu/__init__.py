"""Running a model well on a CPU."""
