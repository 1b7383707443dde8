"""A whole site as one file, and back."""
