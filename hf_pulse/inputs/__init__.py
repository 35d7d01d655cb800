"""What every part of the package takes and gives: files, questions and answers."""
