"""Giving freed memory back to the system between the phases of a long run."""

import ctypes
import platform


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed for that thread, so every phase would add its peak to the last one's."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
