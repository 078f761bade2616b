"""The nodes of the forecast graph."""
