"""The methods that a server can run: those that need only its replies."""
