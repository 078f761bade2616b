"""The nodes of the revision graph."""
