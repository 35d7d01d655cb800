"""Work that is left to a model which is capable of it, and the checks that code makes on the results."""
