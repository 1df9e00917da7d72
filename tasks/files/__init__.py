"""Reads the files that people give us. Every error names the file, and the line if it has one."""
