"""The process that holds the embedder and Chroma. Nothing outside this package imports it."""
