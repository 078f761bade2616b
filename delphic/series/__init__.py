"""What a quantity's own history says of its future: a statistical forecast, a summary for agents, and fetching."""
