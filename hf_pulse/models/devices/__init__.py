"""Running a model well on its device."""
