"""What running processes use, from the kernel's own accounts."""

import re
import time
from dataclasses import dataclass
from pathlib import Path


def _status(file: Path, key: str) -> int:
    return int(re.findall(rf"(?m)^{key}:\s+(\d+)", file.read_text())[0])


def peak_memory(pid: int) -> int:
    return _status(Path(f"/proc/{pid}/status"), "VmHWM") * 1024


def cpu_seconds(pid: int) -> float:
    # This is the id of the process's CPU clock, as clock_getcpuclockid computes it.
    return time.clock_gettime(~pid << 3 | 2)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid] + [member for child in children for member in family(child)]


@dataclass
class Usage:
    resident_bytes: int
    wake_ups_a_second: float
    cpu_percent: float


class Meter:
    """The sum over some processes, from now on. A wake-up is a voluntary context switch."""

    def __init__(self, pids: list[int]) -> None:
        self._pids = pids
        self._switches, self._cpu = self._count_switches(), sum(map(cpu_seconds, pids))
        self._start = time.monotonic()

    def _count_switches(self) -> dict[Path, int]:
        return {thread: _status(thread, "voluntary_ctxt_switches") for pid in self._pids
                for thread in Path(f"/proc/{pid}/task").glob("*/status")}

    def read(self) -> Usage:
        seconds = time.monotonic() - self._start
        switches = sum(count - self._switches.get(thread, 0)
                       for thread, count in self._count_switches().items())
        resident = sum(_status(Path(f"/proc/{pid}/status"), "VmRSS") for pid in self._pids)
        cpu = sum(map(cpu_seconds, self._pids)) - self._cpu
        return Usage(resident * 1024, switches / seconds, 100 * cpu / seconds)


def loopback_bytes() -> int:
    """All that has crossed this network namespace's loopback device, headers included."""
    return int(re.findall(r"lo:\s*(\d+)", Path("/proc/self/net/dev").read_text())[0])
