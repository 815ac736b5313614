#!/usr/bin/python3
"""How soon the history page shows its first charts, with a long history and with a short one.

    tests/bench/dashboard/first_charts.py [--series 1000] [--points 200] [--loads 7]

It runs the programs of $SAMERIG_BUILD (default ./build), and loads each page with a cold cache.
"""

import argparse
import importlib
import random
import statistics
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "e2e"))

# The end-to-end tests have no type annotations.
browser: Any = importlib.import_module("browser")
harness: Any = importlib.import_module("harness")

FEW_SERIES = 6
# Sets window.firstCharts to the time just after the frame that draws the first charts.
STOPWATCH = """
new MutationObserver((_, observer) => {
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => { window.firstCharts = performance.now(); }));
}).observe(document, { subtree: true, attributeFilter: ["data-drawn"] });
"""


def start_lab(work: Any, series: int, points: int) -> tuple[str, str]:
    """Noisy series, a third of them with a step. Returns the live and the exported address."""
    address = f"127.0.0.1:{harness.free_port()}"
    lab = harness.Lab(work, "--http", address, "--http-open", name=f"lab{series}")
    noise = random.Random(1)
    browser.import_runs(lab, [
        browser.night(night, "arc", {
            f"suite{i % 10}/benchmark {i}":
                noise.gauss(10, 0.1) + (i % 3 == 0 and night > points / 2) for i in range(series)})
        for night in range(points)])
    index = lab.json("dashboard", "--export", work.path / f"site{series}")["index"]
    return f"http://{address}/", f"file://{index}"


def first_charts_ms(page: Any, url: str) -> float:
    page.open("about:blank")
    page.driver.execute_cdp_cmd("Network.clearBrowserCache", {})
    page.open(url + "#/history")
    return float(harness.until(lambda: page.run("return window.firstCharts"), "the first charts"))


def answer_ms(url: str) -> float:
    start = time.monotonic()
    with urllib.request.urlopen(url) as response:
        response.read()
    return 1000 * (time.monotonic() - start)


def measure(work: Any, page: Any, options: argparse.Namespace) -> None:
    page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
    short, long = (start_lab(work, count, options.points) for count in (FEW_SERIES, options.series))
    print(f"First charts, median of {options.loads} loads, {options.points} points a series")
    for name, urls in zip(("served", "exported"), zip(short, long)):
        loads = [[first_charts_ms(page, url) for url in urls] for _ in range(options.loads)]
        few, many = (statistics.median(times) for times in zip(*loads))
        print(f"  {name:9}{FEW_SERIES} series {few:5.0f} ms   "
              f"{options.series} series {many:5.0f} ms   ratio {many / few:.2f}")
    for query in ("catalog", "runs", "steps"):
        print(f"api/history/{query:8}{answer_ms(f'{long[0]}api/history/{query}'):6.0f} ms")
    assert page.errors() == []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, default in (("--series", 1000), ("--points", 200), ("--loads", 7)):
        parser.add_argument(flag, type=int, default=default)
    options = parser.parse_args()
    work = harness.Workspace()
    page = browser.Browser(work.path)
    try:
        measure(work, page, options)
    finally:
        page.driver.quit()
        work.close()


if __name__ == "__main__":
    main()
