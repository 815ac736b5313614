"""Years of history with many readers, and the dashboard's History with many branches."""

import json
import os
import urllib.parse
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

from dashboard.first_charts import STOPWATCH, browser, first_charts_ms
from e2e import long_history
from figures import MB, Figure, mb, ms
from usage import peak_memory

SCALE = float(os.environ.get("SAMERIG_BENCH_SCALE", 1))
READERS = 12
BENCHMARKS = 500
NIGHTS = round(420 * SCALE)
LABELS_A_REQUEST = 20
PULL_REQUESTS = 5000
BENCHMARKS_A_PULL_REQUEST = round(100 * SCALE)
LOADS = 5


def download(site: Any) -> int:
    """Asks as the dashboard's "Download JSON" does. Returns how many points came."""
    points = 0
    for start in range(0, BENCHMARKS, LABELS_A_REQUEST):
        labels = [long_history.label(start + index) for index in range(LABELS_A_REQUEST)]
        page: str | None = ""
        while page is not None:
            query = urllib.parse.urlencode({"benchmark": labels, "page": page}, doseq=True)
            with urllib.request.urlopen(f"{site.url}api/history/series?{query}") as response:
                answer = json.load(response)
            points += sum(series["count"] for series in answer["series"])
            page = answer["next_page"]
    return points


def peaks(site: Any, nights: int) -> tuple[int, int]:
    """The coordinator's peak memory under `samerig history`, and under the dashboard."""
    site.restart()
    formats = ["table", "table", "csv", "table", "table", "json"] * (READERS // 6)
    commands = [site.start("history", ".", "--format", name) for name in formats]
    assert [command.wait(1800) for command in commands] == [0] * READERS
    assert commands[formats.index("csv")].stdout.count("\n") == 1 + BENCHMARKS * nights
    under_commands = peak_memory(site.coordinator.pid)
    site.restart()
    with ThreadPoolExecutor(READERS) as pool:
        assert set(pool.map(download, [site] * READERS)) == {BENCHMARKS * nights}
    return under_commands, peak_memory(site.coordinator.pid)


def readers(work: Any, _inputs: object) -> Iterator[Figure]:
    site, few = browser.HttpLab(work, "--http-open"), NIGHTS // 10
    long_history.add_runs(site, BENCHMARKS, ["main"] * few)
    tenths = peaks(site, few)
    long_history.add_runs(site, BENCHMARKS, ["main"] * (NIGHTS - few), few)
    fulls = peaks(site, NIGHTS)
    for how, tenth, full in zip(("`samerig history`", "the dashboard"), tenths, fulls):
        yield Figure(f"{READERS} people read all {BENCHMARKS * NIGHTS:,} points with {how}: "
                     "the coordinator", mb(full), f"a tenth: {mb(tenth)}", "300 MB",
                     full < 300 * MB)


def branches(work: Any, _inputs: object) -> Iterator[Figure]:
    site, names = browser.HttpLab(work, "--http-open"), long_history.pull_requests(PULL_REQUESTS)
    long_history.add_runs(site, BENCHMARKS_A_PULL_REQUEST, ["main"] * NIGHTS)
    page = browser.Browser(work.path)

    def opens_in() -> float:
        seconds = median(first_charts_ms(page, site.url) for _ in range(LOADS)) / 1000
        assert page.errors() == []
        return seconds

    try:
        page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
        few = PULL_REQUESTS // 10
        long_history.add_runs(site, BENCHMARKS_A_PULL_REQUEST, names[:few], NIGHTS)
        tenth = opens_in()
        page.open("about:blank")
        long_history.add_runs(site, BENCHMARKS_A_PULL_REQUEST, names[few:], NIGHTS + few)
        full = opens_in()
    finally:
        page.driver.quit()
    yield Figure(f"History's first charts, with {PULL_REQUESTS:,} pull requests of "
                 f"{BENCHMARKS_A_PULL_REQUEST} benchmarks", ms(full), f"a tenth: {ms(tenth)}",
                 "1 s", full < 1)
