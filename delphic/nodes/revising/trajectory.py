"""Moved."""

from delphic.memory.trajectory import Trajectory, read_trajectory

__all__ = ["Trajectory", "read_trajectory"]
