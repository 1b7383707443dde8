"""The peak memory of a section of code. Only Linux reports it."""

import re
from pathlib import Path


def reset_peak_megabytes() -> float | None:
    """Reset this process's peak resident size to its current size, and return that."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return read_peak_megabytes()


def read_peak_megabytes() -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024
