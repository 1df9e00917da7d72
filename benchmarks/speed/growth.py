"""Import, search and report at ten times the size. `benchmarks/scaling.py` does the work."""
