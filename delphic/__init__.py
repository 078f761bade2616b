"""Forecast future events with a panel of agents that learns from what resolves."""
