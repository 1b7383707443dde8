"""Reading the environment for the settings. It imports no app."""
