"""Where questions come from: files, benchmarks and markets."""
