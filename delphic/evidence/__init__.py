"""Documents: loading, searching, the time gate and routing."""
