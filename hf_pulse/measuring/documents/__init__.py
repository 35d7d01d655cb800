"""Finding an answer in a long document."""
