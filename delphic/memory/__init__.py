"""What Delphic learns from resolved questions: the `Memory` interface, and one module for each kind."""

from delphic.memory.base import Memory
from delphic.memory.kinds import check_parts, chosen_memory
from delphic.memory.lessons import Lesson
from delphic.memory.opened import as_recalled
from delphic.memory.trajectory import Trajectory

__all__ = ["Lesson", "Memory", "Trajectory", "as_recalled", "check_parts", "chosen_memory"]
