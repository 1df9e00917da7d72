"""The log: one SQLite file that holds every session."""
