"""What every method takes and gives: a job, and its results."""
