"""Running a model pass by pass on a KV cache, with a bias on its attention."""
