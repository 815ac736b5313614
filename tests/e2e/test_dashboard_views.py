"""What the pages of batches and history say is so, and what they download is what they show."""

import csv
import io
import json
import re
import signal
import socket

import browser
import pytest
from harness import Workspace, reported, strict_json, until
from selenium.webdriver.common.keys import Keys

TARGETS = {"cuda": {"env": {"K": "4"}}, "opencl": {"env": {"K": "5"}}}
BOTH = ("--target", "cuda", "--target", "opencl")
# They have the same words, in other orders.
COPIES = ["copy host to device", "copy device to host", "copy device to device x",
          "copy x device to device"]
COMMIT = "{}123456789abcdef0123456789abcdef01234567"


def timed(name, resolution):
    """Its timer is so coarse that it is inconclusive."""
    benchmark = reported(name, "echo 100")
    benchmark["metrics"][0]["resolution"] = resolution
    return benchmark


@pytest.fixture(scope="module")
def site():
    """b1 and b2 run gemm on two targets, 10% faster the second time. b3 and b4 run only fft."""
    work = Workspace()
    try:
        lab = browser.HttpLab(work, "--http-open")
        lab.agent()
        gemm = reported("gemm", "echo $(( $(cat value) * K ))")
        for number, (benchmark, value) in enumerate(
                [(gemm, 100), (gemm, 90), (reported("fft"), 7), (reported("fft"), 7)], 1):
            lab("run", work.suite(benchmark, targets=TARGETS), *BOTH, "--branch", "main",
                "--candidate", work.build("build", value=value), "--name", f"night {number}",
                "--commit", COMMIT.format(number))
        runs = [browser.night(night, "arc", {
            "old/up": 10 if night < 15 else 15, "old/down": 10 if night < 15 else 8,
            **{label: 1 + i for i, label in enumerate(COPIES) if i < 3 or night < 20}})
            for night in range(30)]
        for run in runs:
            for result in run["results"]:
                result["suite"] = "old"
        browser.import_runs(lab, runs, dict.fromkeys(
            COPIES, {"type": "benchmark", "explicit_group": "copies"}))
        suite = work.suite(
            reported("slower", "echo $(( $(cat value) * K ))"), reported("same", "echo 5.000"),
            reported("crash", "exit 7", allow_failure="a known bug"),
            timed("coarse", 5), timed("coarser", 50), name="mixed", targets=TARGETS)
        lab.mixed = lab.json("run", suite, *BOTH, *work.sides(100, 150), code=1)
        yield lab
    finally:
        work.close()


def table_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_runs_are_compared_within_each_target(site, page):
    page.open(f"{site.url}#/history/runs?q=gemm&run=b1&run=b2")
    page.expect(".bars li > :last-child", ["reference", "−10.0% better"] * 2)
    assert [title.split()[0] for title in page.texts("h4")] == ["cuda", "opencl"]
    rows = table_of(page.download("Download CSV", "runs.csv"))
    assert [(row["target"], row["batch"], row["value"], row["change"][:5]) for row in rows] == [
        ("cuda", "b1", "400", ""), ("cuda", "b2", "360", "-0.09"),
        ("opencl", "b1", "500", ""), ("opencl", "b2", "450", "-0.09")]
    values = json.loads(page.download("Download JSON", "runs.json"))["values"]
    assert [value["value"] for value in values] == [400, 360, 500, 450]


def test_runs_picks_and_offers_only_runs_that_measured_what_is_asked_for(site, page):
    page.open(f"{site.url}#/history/runs?q=fft")
    page.expect(".bars .name", ["b3 · night 3", "b4 · night 4"] * 2)
    page.type("input[name=q]", "\b\b\bgemm")
    page.expect(".bars .name", ["b1 · night 1", "b2 · night 2"] * 2)
    assert len(page.texts("[data-name=run] label")) == 2
    for batch in ("b1", "b2"):
        page.click("[data-name=run]:not([open]) summary, [data-name=run] .menu")
        page.click("[data-name=run] label", batch)
    page.see(".empty", "Nothing to compare")
    page.driver.refresh()
    page.see(".empty", "Nothing to compare")
    assert page.texts(".title button") == []


def test_a_run_is_found_by_date_commit_or_name(site, page):
    page.open(f"{site.url}#/history/runs?run=")
    page.click("[data-name=run] summary")
    for words, found in [("2025-01-07", "abc0006"), (COMMIT.format(2), "b2"), ("NIGHT b3", "b3")]:
        page.type("[data-name=run] [type=search]", words)
        [label] = page.texts("[data-name=run] label:not([hidden])")
        assert found in label
        page.type("[data-name=run] [type=search]", "\b" * len(words))


def test_side_by_side_names_each_member_and_dates_its_value(site, page):
    page.open(f"{site.url}#/history/groups?suite=old")
    page.expect(".bars .name", COPIES)
    assert page.texts(".bars .label .faint") == (
        ["2025-01-30 02:00 · abc001d"] * 3 + ["2025-01-20 02:00 · abc0013"])
    assert len({text.rsplit(" ", 2)[0][1:] for text in page.texts(".legend button")}) == 4
    rows = table_of(page.download("Download CSV", "side-by-side.csv"))
    assert {row["benchmark"] for row in rows} == set(COPIES)


def test_steps_and_charts_download_what_they_show(site, page):
    page.open(f"{site.url}#/history/steps?days=all&suite=old")
    page.expect("td strong", ["+50.0%", "−20.0%"])
    rows = table_of(page.download("Download CSV", "steps.csv"))
    assert [(row["benchmark"], round(float(row["change"]), 2), row["commit_before"], row["commit"],
             row["cause"]) for row in rows] == [
        ("old/up", 0.5, "abc000e", "abc000f", "code"),
        ("old/down", -0.2, "abc000e", "abc000f", "code")]
    page.type("input[name=q]", "down")
    page.expect("td strong", ["−20.0%"])
    [step] = json.loads(page.download("Download JSON", "steps.json"))["steps"]
    assert step["benchmark"] == "old/down"

    page.open(f"{site.url}#/history?q=gemm")
    page.click(".legend button", "cuda")
    page.click(".chart button", "CSV")
    assert {row["target"] for row in table_of(page.downloaded("gemm.csv").decode())} == {"opencl"}


def test_a_step_has_the_cause_that_history_gives_it(site, page):
    runs = [browser.night(night, "arc", {"k": 10 if night < 6 else 30}) | {"git_hash": "abc1234"}
            for night in range(12)]
    browser.import_runs(site, runs, flags=["--project", "causes"])
    for night in range(7):
        suite = site.work.suite(reported("sized", f"echo {100 if night < 6 else 200}"))
        site("--project", "causes", "run", suite, "--branch", "main", "--commit", f"c{night}")
    page.open(f"{site.url}#/history/steps?project=causes&days=all")
    page.expect("td:last-child",
                ["unknown", "workloadanother command, environment, suite file or input"])
    page.click("td a", "k")
    page.type("canvas[data-drawn]", Keys.END, Keys.ARROW_LEFT * 5)
    page.see(".unseen", "step of +200%, of unknown cause")


def test_a_period_cuts_the_download_where_it_cuts_the_chart(site, page):
    browser.import_runs(site, [browser.night(night, "arc", {"k": 10 if night < 25 else 20})
                               for night in range(30)], flags=["--project", "period"])
    page.open(f"{site.url}#/history?project=period&days=7")
    page.see("canvas[data-drawn]")
    [series] = json.loads(page.download("Download JSON", "period-history.json"))["series"]
    assert [point["value"] for point in series["points"]] == [10] * 3 + [20] * 5
    assert [step["index"] for step in series["changes"]] == [3]


def test_points_are_drawn_in_commit_order_and_suites_stay_apart(site, page):
    for suite, day in [("a", 3), ("a", 1), ("a", 2), ("a", 1), ("b", 1)]:
        site("--project", "order", "run", site.work.suite(reported("k"), name=suite), "--branch=x",
             "--candidate", site.work.build("build", value=day), "--commit", f"c{day}",
             "--commit-time", f"2025-03-0{day}")
    page.open(f"{site.url}#/history?project=order")
    page.expect(".chart:has([data-drawn]) h3", ["k", "k"])
    points = page.run("return Chart.getChart(document.querySelector('canvas')).data.datasets[0]"
                      ".data.map(({ x, y }) => [new Date(x).getUTCDate(), y])")
    assert points == [[1, 1], [1, 1], [2, 2], [3, 3]]


def test_a_history_link_survives_aliases(site, page):
    batch = site.mixed["batch"]
    site("alias", "same", "steady")
    site("alias", "steady", "level")
    page.open(f"{site.url}#/batches/{batch}?job=same&target=cuda")
    page.see(".launches")
    assert page.texts("article a") == ["History"], "built-in metrics have no chart to link to"
    page.click("article a", "History")
    page.expect(".chart h3", ["level"])


def test_a_batch_says_what_each_job_and_result_came_to(site, page):
    page.open(f"{site.url}#/batches/{site.mixed['batch']}")
    page.expect(".headline", [site.mixed["headline"]])
    assert {row[0]: row[2] for row in page.rows("[data-key=jobs]")} == {
        "slower": "✕regressed", "same": "=unchanged", "crash": "!allowed failure",
        "coarse": "?inconclusive", "coarser": "?inconclusive"}
    results = {row[0].split("time")[0]: row for row in page.rows("[data-key=results]")}
    assert [name for name, row in results.items() if "blocking" in row[2]] == ["coarser"]
    assert results["same"][6].endswith("pairs") and "%" in results["same"][6]
    assert results["slower"][6] == ""
    assert all(" to " in row[2] for row in page.rows("[data-key=means]"))
    assert page.texts("[data-key=results] code")
    [text] = page.texts("main")
    assert "`" not in text and not re.search(r"(?<![\d.])95%", text)


def test_variants_are_ranked_and_a_group_can_regress_as_a_whole(site, page):
    work = site.work
    suite = work.suite(*(reported(f"k{i}", ["cat", "value"]) for i in range(10)),
                       margin="2%", name="many")
    report = site.json("run", suite, "--base", work.build("gcc", value="100.00"),
                       "--variant", f"icx={work.build('icx', value='101.50')}",
                       "--variant", f"clang={work.build('clang', value='100.00')}", code=1)
    page.open(f"{site.url}#/batches/{report['batch']}")
    page.expect("[data-key=variants] td:nth-child(2)", ["clang", "icx"])
    assert [row[1:2] + row[3:] for row in page.rows("[data-key=means]")] == [
        ["default · icx", "✕regressed"], ["default · clang", "no slowdown found"]]
    assert {row[1] for row in page.rows("[data-key=results]")} == {"clang", "icx"}
    assert set(page.texts("[data-key=jobs] .badge")) == {"✕group regressed"}


@pytest.mark.parametrize("address, message", [
    ("batches/b999", "There is no batch b999; samerig batches lists them. Go"),
    ("batches?before=`x`", '"`x`" is not a batch id'),
    ("regressions/r99", "There is no regression r99"),
    ("batches/b1?job=nope", "b1 has no such job. Go")])
def test_a_refusal_reads_as_a_sentence(site, page, address, message):
    page.open(f"{site.url}#/{address}")
    assert page.see(".empty p")[0].startswith(message)
    assert all("Failed to load resource" in error for error in page.errors())


def test_a_proxys_error_page_is_not_shown_as_a_message(site, page):
    page.open(f"{site.url}#/lab")
    page.see(".machine")
    page.run("fetch = async () => new Response('<html><h1>Bad Gateway</h1>', { status: 502 })")
    [text] = page.see("#connection-problem", "HTTP status 502.")
    assert "<" not in text and "Error" not in text


SELECT = """const text = document.createTreeWalker(document.querySelector(arguments[0]), 4);
            while (!text.nextNode().data.includes(arguments[1]));
            const start = text.currentNode.data.indexOf(arguments[1]);
            getSelection().setBaseAndExtent(
                text.currentNode, start, text.currentNode, start + arguments[1].length);"""


def test_a_selection_outlives_a_growing_log_and_a_growing_list(site, page):
    # It goes on each time that its connection is closed. Its log passes the 1 MiB that the page
    # holds, and so loses its start.
    gate = socket.create_server(("127.0.0.1", 0))
    script = (f"say() {{ echo $1; cat < /dev/tcp/127.0.0.1/{gate.getsockname()[1]}; }}; "
              "printf '%0999d\\n' $(seq 700); echo chosen; say first; say second; "
              "printf '%0999d\\n' $(seq 1000 1500); say third")
    talk = {"name": "talk", "command": "true", "setup": ["bash", "-c", script]}
    batch = site.submit(site.work.suite(talk), "--project", "live", "--name", "earlier")
    try:
        page.open(f"{site.url}#/batches/{batch}?job=talk")
        page.see(".log", "\nfirst")
        page.run(SELECT, ".log", "chosen\n")
        for word in ("\nsecond", "\nthird"):
            gate.accept()[0].close()
            page.see(".log", word)
            assert page.run("return String(getSelection())").strip() == "chosen"
        assert "left out" in page.texts(".log b")[0]
        logs = strict_json(site.request(f"/api/batches/{batch}/logs?job=talk").body)["logs"]
        assert page.texts(".log span") == [logs[0]["text"]]

        page.click("#pages a", "Batches")
        page.see("td", "earlier")
        page.run(SELECT, "tbody", "earlier")
        site.submit("--project", "live", "--name", "later", "--", "true")
        page.see("tr:first-child td", "later")
        assert page.run("return String(getSelection())") == "earlier"
    finally:
        site("cancel", batch)
        gate.close()


def test_a_long_table_unfolds_to_its_latest_rows(site, page):
    page.open(f"{site.url}#/lab")
    page.see(".machine")
    page.run("""const box = document.body.appendChild(h("aside"));
                for (const name of ["old", "new"]) refill(box, longTable("long", ["Row"],
                    [...Array(250).keys()], (i) => [i < 200 ? i : name]));""")
    page.click("aside button", "50 left")
    assert page.texts("aside td") == [*map(str, range(200)), *["new"] * 50]


def test_the_html_report_names_targets_and_titles_its_values_on_a_phone(site, page):
    html = site("report", site.mixed["batch"], "--format", "html", code=1).stdout
    with page.width(360):
        page.open(f"file://{site.work.write('mixed.html', html)}")
        headings = page.see("summary:has(+ div) b")
        assert "slower on cuda" in headings and len(set(headings)) == len(headings) == 8
        assert "cuda, opencl" in page.texts("header")[0]
        assert page.too_wide() == [] and "`" not in page.texts("body")[0]
        titles = page.run("return [...document.querySelector('tbody tr').cells]"
                          ".map((cell) => getComputedStyle(cell, '::before').content)")
        assert titles[2:7] == ['"target"', '"verdict"', '"base"', '"candidate"', '"change"']
        assert page.run("return [...document.querySelectorAll('[open] .plots .candidate')]"
                        ".every((mark) => mark.getBoundingClientRect().right < innerWidth)")


def test_a_coordinator_that_hangs_is_reported_until_it_answers(site, page):
    page.open(f"{site.url}#/lab")
    page.see(".machine")
    site.coordinator.signal(signal.SIGSTOP)
    try:
        page.run("Object.assign(PATIENCE_MS, { late: 100, most: 2000 })")
        page.click("#pages a", "Batches")
        page.see("#connection-problem", "not answering")
        page.see("#connection-problem", "No answer came in 2 s.")
        page.run("Object.assign(PATIENCE_MS, { late: 60e3, most: 60e3 })")
    finally:
        site.coordinator.signal(signal.SIGCONT)
    page.see("td", "night 1")
    until(lambda: page.texts("#connection-problem[hidden]"))
