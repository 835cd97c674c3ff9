"""How alike two texts are: the embedder, repeats and nearest passages."""
