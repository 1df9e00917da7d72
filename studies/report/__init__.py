"""Reports. Sessions become trials, trials become figures, and figures become one document."""
