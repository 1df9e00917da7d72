"""The app as a participant in a study sees it."""
