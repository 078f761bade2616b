"""Work on the live ledger: batches, outcomes, markets and the running score."""
