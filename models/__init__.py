"""Chat models, the embedded model, the embedder and usage."""
