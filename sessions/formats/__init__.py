"""Other tools' files: logs of their runs, and samples of solutions."""
