"""Infrastructure that every app shares. It has no models."""
