"""Language models, and the one layer through which they are called."""
