"""The command line: one small module for each command, which parses, calls and prints."""
