"""What a run has at hand: its stores, a node's step, and the batch runner."""
