"""Embeddings of uploaded files. Only workers run an encoder."""
