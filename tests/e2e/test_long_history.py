"""History that is longer than a page, with more branches than a view shows. One lab serves all."""

import csv
import io
import json

import pytest

from browser import HttpLab
from harness import Workspace, strict_json
from long_history import add_runs, label, pull_requests
from protocol import Client

# Twenty labels have more points than one page holds.
BENCHMARKS, NIGHTS, PULL_REQUESTS = 20, 280, 210
POINTS = BENCHMARKS * NIGHTS + PULL_REQUESTS


@pytest.fixture(scope="module")
def site():
    work = Workspace()
    try:
        lab = HttpLab(work, "--http-open")
        add_runs(lab, BENCHMARKS, ["main"] * NIGHTS)
        add_runs(lab, 1, pull_requests(PULL_REQUESTS), NIGHTS)
        lab.printed = lab("history", ".", "--json").stdout
        lab.whole = strict_json(lab.printed)
        yield lab
    finally:
        work.close()


def test_every_format_is_whole(site):
    assert sum(len(series["points"]) for series in site.whole["series"]) == POINTS
    assert site.printed == json.dumps(site.whole, indent=2) + "\n"
    empty = site("history", "nothing", "--json").stdout
    assert empty == json.dumps(json.loads(empty), indent=2) + "\n" and "no label" in empty
    rows = list(csv.DictReader(io.StringIO(site("history", ".", "--format", "csv").stdout)))
    assert len(rows) == POINTS
    assert site("history", ".").stdout.count(f" {NIGHTS} ") == BENCHMARKS


def test_a_client_that_asks_for_no_page_gets_them_all(site):
    client = Client(site.token_file)
    pages = list(client.open("ReadHistory", [{}]))
    assert len(pages) == 2 and sum(len(s.points) for page in pages for s in page.series) == POINTS
    [first] = client.open("ReadHistory", [{"page_size": 1 << 30}])
    assert [first, client("ReadHistory", page_token=first.next_page_token)] == pages


def test_the_api_gives_all_unless_it_is_asked_for_a_page_or_a_branch(site):
    def get(path):
        return strict_json(site.request(f"/api/history/{path}").body)

    series = "series?" + "&".join(
        f"benchmark={label(index).replace(' ', '+')}" for index in range(BENCHMARKS))
    assert get(series) == site.whole
    first = get(f"{series}&page=")
    second = get(f"{series}&page={first['next_page']}")
    assert first["series"] + second["series"] == site.whole["series"] and not second["next_page"]
    assert "token" in get(f"{series}&page=2")["error"]
    assert len(get("catalog")["series"]) == BENCHMARKS + PULL_REQUESTS
    assert len(get("runs")["runs"]) == NIGHTS + PULL_REQUESTS
    assert len(get("steps")["steps"]) == sum(len(s["changes"]) for s in site.whole["series"]) > 0
    assert [s["branch"] for s in get("catalog?branch=pull/7&branch=pull/9")["series"]] == [
        "pull/7", "pull/9"]
    assert get("steps?branch=pull/7") == {"steps": []}


@pytest.mark.parametrize("edition", ["coordinator", "export"])
def test_history_opens_on_the_leading_branches_and_finds_any_other(site, page, edition):
    url = site.url
    if edition == "export":
        url = "file://" + site.json("dashboard", "--export", site.work.path / "site")["index"]
    page.open(f"{url}#/history")
    page.see(".branches", f"8 of {PULL_REQUESTS + 1} branches")
    [legend, *_] = page.see(".legend", "main")
    assert f"pull/{PULL_REQUESTS}" in legend
    saved = json.loads(page.download("Download JSON", "history*.json"))["series"]
    assert sum(len(series["points"]) for series in saved) == BENCHMARKS * NIGHTS + 7

    page.click("[data-name=branch] summary")
    page.see("[data-name=branch] p", "one of the other 11")
    page.type("[data-name=branch] [type=search]", "pull/1")
    page.click("[data-name=branch] label", "pull/1")
    page.see("[role=status]", "1 benchmark · 1 series")
    page.see("canvas[data-drawn]")
    assert page.driver.current_url.endswith("branch=pull%2F1") and page.texts(".branches") == []


def test_an_export_of_very_many_branches_says_which_it_has(work, page):
    lab = HttpLab(work)
    add_runs(lab, 1, ["main", *pull_requests(1000)])
    index = lab.json("dashboard", "--export", work.path / "site")["index"]
    page.open(f"file://{index}#/history")
    page.see(".branches", "export has 8 of 1,001 branches")
    page.see(".legend", "main")
