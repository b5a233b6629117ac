"""The search worker: a process that runs the embedding model and Chroma for the server."""
