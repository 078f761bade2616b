"""What Delphic has learned: taxonomy, factors, principles and the track record."""
