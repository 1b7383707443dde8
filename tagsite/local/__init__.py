"""Running on one machine: the home directory, a private PostgreSQL and the launcher."""
