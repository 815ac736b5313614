"""What a row of the benchmark gives, and the arithmetic behind it."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MB = 1_000_000


@dataclass
class Figure:
    what: str
    measured: str
    # For comparison: the figures of other tools, or Samerig's at a tenth of the size.
    beside: str = ""
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        target = self.target if self.met else f"{self.target}: **missed**"
        return f"| {self.what} | {self.measured} | {self.beside} | {target} |"


def number(value: float) -> str:
    """To three significant digits, or whole."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ms(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms"


def mb(size: float) -> str:
    return f"{number(size / MB)} MB"


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


def timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start
