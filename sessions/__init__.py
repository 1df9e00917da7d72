"""One session: its events, the engine that makes them, the log that keeps them, its players."""
