"""Walk-forward backtests, ablations and their scores."""
