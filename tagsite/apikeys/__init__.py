"""API keys, personal tokens and signed ids."""
