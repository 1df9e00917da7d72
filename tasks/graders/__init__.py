"""Graders compare an answer with what the reference does in a sandbox of its own."""
