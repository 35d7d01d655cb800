"""What puts a check to a picture: the local model, a server, and the cache in front of them."""
