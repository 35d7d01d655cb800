"""What a question asks for, as plain data. No torch here."""
