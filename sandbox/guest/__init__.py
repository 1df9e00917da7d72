"""The program that lives inside a sandbox as its first process.

It uses the standard library alone, runs on Python 3.10 or later, and imports its own modules
relatively, because the host sends them as source under another package name.
"""
