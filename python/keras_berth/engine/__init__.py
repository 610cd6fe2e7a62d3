"""Lazy tensors over libberth's graph API. Nothing here knows of Keras."""
