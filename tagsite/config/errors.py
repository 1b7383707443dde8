class SetupError(Exception):
    """The configuration or the host is unusable. The message is one line, for the operator."""
