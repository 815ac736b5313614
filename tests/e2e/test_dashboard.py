"""The dashboard in a browser, and its API. The tests share one lab, and only add to it."""

import csv
import http.client
import io
import json
import os
import sys
import urllib.parse
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

import browser
from browser import HttpLab, serve
from harness import Cli, Workspace, reported, strict_json, until
from namespaces import Namespace
from test_gpus import NVIDIA, FakeMachine, uuid

HOSTILE = "<img src=x onerror=alert(1)>\"'&</script> #?%"
FORMULA = "=cmd|'/c calc'!A1 (x+[y"
SCRIPTED_SVG = ('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">'
                '<script>document.documentElement.id = "ran"</script></svg>')
LABELS = sorted([HOSTILE, FORMULA, "api/sycl", "api/ur", "blas/gemm",
                 *(f"zoo/{i:02}" for i in range(40))])


def add_history(cli):
    """30 nights of two devices. On the 16th, gemm slows by half and arc gets a new driver."""
    runs = []
    for number in range(30):
        wobble = 1 + (number * 7 % 5 - 2) / 500
        late = number >= 15
        for name, speed in (("arc", 1), ("max", 2)):
            values = dict.fromkeys(LABELS if name == "arc" else ["blas/gemm"], 10)
            values["blas/gemm"] = 15 if late and name == "max" else 10
            if name == "arc":
                values |= {"api/sycl": 900 if number == 5 else 3, "api/ur": 2,
                           FORMULA: 8 if late else 10}
            results = {label: value * speed * wobble for label, value in values.items()}
            driver = "2.0" if late and name == "arc" else "1.0"
            runs.append(browser.night(number, name, results, driver))
    member = {"type": "benchmark", "explicit_group": "submit", "tags": ["latency"]}
    browser.import_runs(cli, runs, {"api/sycl": member, "api/ur": member})


@pytest.fixture(scope="module")
def site():
    work = Workspace()
    try:
        lab = HttpLab(work)
        lab.agent("m1", "--label", "rack=<b>7</b>")
        lab.viewer = lab.secret("wall")
        add_history(lab)
        files = {"flame.svg": SCRIPTED_SVG, "a b#.html": "<script>alert(1)</script>"}
        suite = work.suite(
            reported(HOSTILE, "printf '<b>loud</b> \\033[31m\\377\\n' >&2; cat value",
                     artifacts=["*.svg", "*.html"]),
            reported("crash", "echo '<i>boom</i>' >&2; exit 7"))
        sides = work.sides({"value": 100, **files}, {"value": 150, **files})
        lab.report = lab.json("run", suite, *sides, "--name", HOSTILE, "--branch", "pr", code=3)
        yield lab
    finally:
        work.close()


@pytest.fixture
def viewer(site, page):
    page.open(f"{site.url}login#token={site.viewer}")
    page.see("h1", "Regressions")
    return page


def test_signing_in_leads_to_the_page_that_was_asked_for(site, page):
    page.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    page.open(f"{site.url}#/batches")
    page.type("#token", "wrong", Keys.ENTER)
    page.see("#refused", "unknown")
    page.type("#token", site.viewer, Keys.ENTER)
    page.see("h1", "Batches")
    assert page.run("return document.cookie") == ""
    page.click("#logout button")
    page.see("#token")
    page.open(site.url)
    page.see("#token")


def test_the_api_needs_a_live_token_that_may_read(site):
    for path in ("lab", "batches", "batches/b1", "batches/b1/logs?job=crash", "history/catalog"):
        assert site.request(f"/api/{path}").status == 401
        assert site.request(f"/api/{path}", "wrong").status == 401
        assert strict_json(site.request(f"/api/{path}", site.viewer).body)
    assert site.request("/api/lab", site.secret("joiner", "agent")).status == 403

    admin = site.secret("brief", "admin")
    cookie = site.request("/login", form={"token": f" {admin}\r\n"}).getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite" in cookie
    name, value = cookie.split(";")[0].split("=")
    assert value not in admin and site.request("/api/lab", value).status == 401
    signed_in = {"Cookie": f"other=1; {name}={value}"}
    assert site.request("/api/lab", headers=signed_in).status == 200
    site("token", "revoke", "brief")
    assert site.request("/api/lab", headers=signed_in).status == 401


def test_the_api_names_what_is_wrong(site):
    assert site.request("/api/lab", site.viewer, form={"a": 1}).status == 405
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert site.request("/login", form={"token": site.viewer}, headers=foreign).status == 403
    build = site.report["jobs"][0]["base"]["digest"]
    for path, status, words in [
        ("batches/b999", 404, "b999"), ("batches/nope", 400, "nope"), ("nope", 404, "no such"),
        ("batches?limit=0", 400, "from 1 to"), ("batches/b1/logs", 400, "job="),
        ("history/series", 400, "1 to 20"), (f"batches/b1/artifacts/{build}", 404, "no job"),
    ]:
        response = site.request(f"/api/{path}", site.viewer)
        assert response.status == status and words in strict_json(response.body)["error"], path
    answer = strict_json(site.request("/api/batches/b1", site.viewer).body)
    assert {key: answer[key] for key in site.report} == site.report
    policy = site.request("/", site.viewer).getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy


SIGN_IN = """
import http.client, ssl, sys
authority, token = sys.argv[1:]
tls = ssl.create_default_context(cafile=authority)
for connection in (http.client.HTTPSConnection("127.0.0.1", 7401, context=tls),
                   http.client.HTTPConnection("127.0.0.1", 7401)):
    try:
        connection.request("POST", f"/login?token={token}", "")
        print(connection.getresponse().getheader("Set-Cookie"))
    except (OSError, http.client.HTTPException):
        print("refused")
"""


def test_off_loopback_it_speaks_only_tls(work):
    network = Namespace(work, "--net")
    network.sh("ip link set lo up")
    inside = {"prefix": network.prefix}
    work.start("samerig-coordinator", "--data", "lab", "--listen", "127.0.0.1:7400",
               "--http", "0.0.0.0:7401", **inside).wait_for("the dashboard is at https://")
    admin = Cli(work, work.path / "lab/admin.token")
    until(lambda: admin("dashboard", code=None, **inside).stdout.startswith("https://"))
    token = urllib.parse.quote(admin.token_file.read_text(), safe="")
    client = work.start(sys.executable, "-c", SIGN_IN, "lab/tls/authority.crt", token, **inside)
    assert client.wait() == 0, client.stderr
    with_tls, without = client.stdout.splitlines()
    assert with_tls.endswith("; Secure") and without == "refused"


def test_a_batch_leads_to_its_jobs_logs_and_profiles(site, viewer):
    viewer.click("#pages a", "Batches")
    viewer.see("td", HOSTILE)
    viewer.click("td a", "b1")
    viewer.see("h1", HOSTILE)
    viewer.see(".cause pre", "<i>boom</i>")
    row = viewer.see("[data-key=results] tbody tr", HOSTILE)[0]
    assert all(part in row for part in ("regressed", "100 ms", "150 ms", "+50.0%"))
    assert viewer.texts("[data-key=jobs] .badge") == ["✕regressed", "!failed"]
    viewer.type("input[name=q]", "no such name")
    viewer.see(".empty", "No benchmark")
    viewer.click("[data-key=jobs] a", HOSTILE)
    viewer.see(".log", "<b>loud</b> \\x1b[31m")
    viewer.see(".launches")
    viewer.see("figcaption", "flame.svg")
    viewer.run("document.querySelector('figure').scrollIntoView()")
    until(lambda: viewer.run("return document.querySelector('figure img').naturalWidth") == 40)

    links = viewer.run("return [...document.querySelectorAll('[data-key=files] a')]"
                       ".map((a) => a.pathname)")
    html = site.request(next(link for link in links if link.endswith(".html")), site.viewer)
    assert html.getheader("Content-Disposition") == "attachment" and b"<script>" in html.body
    viewer.open(site.url + next(link for link in links if link.endswith(".svg"))[1:])
    assert viewer.run("return [document.documentElement.id, origin]") == ["", "null"]
    assert any("sandboxed" in error for error in viewer.errors())


def test_the_lab_and_a_batch_follow_the_work(site, viewer):
    viewer.click("#pages a", "Lab")
    viewer.see(".machine", "<b>7</b>")
    site("drain", "m1", "--reason", HOSTILE)
    batch = site.submit(site.work.suite(reported("later"), name="later"),
                        *site.work.sides(500, 500))
    viewer.see(".machine .warn", HOSTILE)
    viewer.see("[data-key=queue]", "drain")
    viewer.click("[data-key=queue] a", batch)
    viewer.see(".empty", "No results yet")
    viewer.type("input[name=q]", "lat")
    site("resume", "m1")
    viewer.see("[data-key=results] tr", "unchanged")
    viewer.see(".title .badge", "passed")
    assert viewer.run("return document.activeElement.name") == "q"


def test_the_lab_shows_each_device_with_its_health_and_noise(work, page):
    site = HttpLab(work, "--http-open")
    rig = FakeMachine(work, "m1", 1, 2)
    rig.put("nvidia/0", error=15)
    rig.put("proc/driver/nvidia/gpus/0000:01:00.0", information=f"GPU UUID: {uuid(1)}")
    rig.join(site)
    site("calibrate", work.suite(reported("a")), "--candidate", work.build("b", value=100), *NVIDIA)
    page.open(f"{site.url}#/lab")
    page.see(".tile", "1 quarantined")
    cpu, lost, sound = page.texts(".devices li")
    assert "not calibrated" in cpu and "quarantined" in lost and "GPU is lost" in lost
    assert "GPU-00000002 · driver 580.95.05 · noise 0.00%" in sound
    page.see("[data-key=batches]", "calibrat")


def walk_history(page):
    """Clicks through the four views, from the first."""
    page.see("canvas[data-drawn]")
    assert len(page.texts(".chart")) < len(LABELS) / 2
    page.press("/")
    page.press("gem+|" + FORMULA[1:4])
    page.expect(".chart h3", [FORMULA, "blas/gemm"])
    page.click(".chart:last-child summary")
    page.see(".chart:last-child td", "+50.0%")
    page.see(".chart:last-child td", "driver 1.0 → 2.0")

    page.click(".tabs a", "Steps")
    page.see(".empty", "No benchmark")  # The latest point of all is today's.
    page.type("select[name=days]", "All")
    page.expect("td strong", ["+50.0%", "−20.0%"])
    code, driver = page.texts("tbody tr")
    assert "worse" in code and "abc000e..abc000f" in code and "code" in code
    assert "better" in driver and "driver 1.0 → 2.0" in driver

    page.open(page.driver.current_url.split("#")[0] + "#/history/runs?q=gemm&target=max")
    page.expect(".bars strong", ["29.94 ms", "30.06 ms"])
    page.click("[data-name=run] summary")
    page.click("[data-name=run] label", "max · 2025-01-01")
    page.expect(".bars strong", ["19.92 ms", "29.94 ms", "30.06 ms"])

    page.open(page.driver.current_url.split("#")[0] + "#/history?tag=latency")
    page.expect(".chart h3", ["api/sycl", "api/ur"])
    page.see(".chart:first-child .legend .faint:not([hidden])", "off the scale")
    page.click(".tabs a", "Side by side")
    page.expect(".bars .name", ["ur", "sycl"])
    page.see(".bars", "+50.0% worse")


def test_history_has_four_views(viewer):
    viewer.click("#pages a", "History")
    walk_history(viewer)


def test_filters_live_in_the_address_and_the_list_loads_as_it_scrolls(site, viewer):
    viewer.open(f"{site.url}#/history")
    viewer.click("[data-name=suite] summary")
    viewer.click("[data-name=suite] label", "zoo")
    viewer.click("input[name=zero]")
    viewer.driver.refresh()
    viewer.see("[role=status]", "40 benchmarks")
    assert viewer.texts("input:checked") == ["", ""]
    until(lambda: viewer.run("scrollTo(0, 1e6)") or len(viewer.texts(".chart")) == 40)
    assert len(viewer.texts("canvas[data-drawn]")) < 20
    viewer.type("input[name=q]", "(")
    viewer.see(".empty", "not a regular expression (unterminated group)")
    viewer.click(".empty a", "Clear")
    viewer.type("input[name=q]", FORMULA)
    viewer.expect(".chart h3", [FORMULA])


def test_tab_reaches_every_control_and_shows_where_it_is(site, viewer):
    viewer.open(f"{site.url}#/history?q=gemm")
    viewer.driver.refresh()
    viewer.see("canvas[data-drawn]")
    count = viewer.run("""
        window.missed = new Set([...document.querySelectorAll(
            "a, button, input, select, summary, canvas")].filter((one) => one.checkVisibility()));
        addEventListener("focusin", ({ target }) => {
            if (getComputedStyle(target).outlineStyle !== "none") missed.delete(target);
        });
        return missed.size;""")
    viewer.press(Keys.TAB * count)
    assert count > 20 and viewer.run("return [...missed].map((one) => one.outerHTML)") == []


def test_a_chart_can_be_walked_by_keyboard_and_downloaded(site, viewer):
    viewer.open(f"{site.url}#/history?q=calc")
    viewer.type("canvas[data-drawn]", Keys.END, Keys.ARROW_LEFT * 14)
    viewer.see(".unseen", "step of −20.0%, put down to the environment")
    before = viewer.run("return getComputedStyle(document.body).backgroundColor")
    viewer.click("#theme")
    assert viewer.run("return getComputedStyle(document.body).backgroundColor") != before

    viewer.click(".chart button", "PNG")
    assert viewer.downloaded("*.png").startswith(b"\x89PNG")
    viewer.click("button", "Download CSV")
    rows = list(csv.DictReader(io.StringIO(viewer.downloaded("history.csv").decode())))
    assert [row["benchmark"] for row in rows] == ["'" + FORMULA] * 30
    viewer.click("button", "Download JSON")
    series = json.loads(viewer.downloaded("history.json"))["series"]
    assert series == site.json("history", "calc")["series"]

    viewer.open(f"{site.url}#/history?q=onerror&branch=pr")
    viewer.expect(".chart h3", [HOSTILE])
    viewer.type("canvas[data-drawn]", Keys.ARROW_LEFT, Keys.ENTER)
    viewer.see("h1", "b1")


def test_history_on_a_wall_shows_new_points_and_leaves_a_reader_alone(work, page):
    site = HttpLab(work, "--http-open")
    page.open(site.url)
    page.see("h1", "Regressions")
    page.run("pause = () => new Promise((go) => setTimeout(go, 50, window.polls = polls + 1));"
             "window.polls = 0")
    page.click("#pages a", "History")
    page.see(".empty", "No history yet")
    browser.import_runs(site, [browser.night(0, "arc", {"gemm/1024": 10, "gemm/256": 1})])
    page.expect(".chart h3", ["gemm/256", "gemm/1024"])
    page.press("/")
    browser.import_runs(site, [browser.night(1, "arc", {"gemm/1024": 20})])
    polls = page.run("return polls")
    until(lambda: page.run("return polls") > polls + 3)
    assert page.texts(".legend strong") == ["1 ms", "10 ms"]
    page.run("document.activeElement.blur()")
    page.expect(".legend strong", ["1 ms", "20 ms"])


def test_pull_requests_do_not_crowd_out_the_trunk(work, page):
    site = HttpLab(work, "--http-open")

    def add(branch, target, nights):
        runs = [browser.night(night, f"{branch} {target}", {"gemm": 10 if night < 15 else 15})
                for night in nights]
        browser.import_runs(site, runs, flags=["--branch", branch, "--target", target,
                                               "--device-model", "arc"])

    add("trunk", "cuda", range(30))
    add("main", "opencl", [0])
    for number in range(9):
        add(f"pull/{number}", "cuda", [30 + number])
    page.open(f"{site.url}#/history")
    page.see(".chart", "8 of 11 lines")
    [legend] = page.see(".legend", "trunk")
    assert "main" in legend and "pull/8" in legend and "pull/2" not in legend
    page.click(".tabs a", "Side by side")
    page.expect(".bars .name", ["opencl · main", "cuda · trunk"])
    page.open(f"{site.url}#/history/groups?branch=trunk&branch=pull/0")
    page.see(".bars", "pull/0")
    assert "worse" not in page.texts(".bars")[0]
    page.open(f"{site.url}#/history/steps")
    page.click("td a", "gemm")
    page.see("canvas[data-drawn]")
    page.see("[role=status]", "1 series")


def test_a_quiet_series_looks_quiet_and_its_band_fits_the_axis(site, viewer):
    viewer.open(f"{site.url}#/history?q=zoo/00")
    viewer.see("canvas[data-drawn]")
    low, high = viewer.run("const { y } = Chart.getChart(document.querySelector('canvas')).scales;"
                           "return [y.min, y.max]")
    # The values are 10 ± 0.04, and the band is 10 ± 0.06.
    assert 9.8 <= low <= 9.9 and 10.1 <= high <= 10.2


def test_every_page_and_the_html_report_fit_a_phone(site, viewer):
    report = site.work.write("b1.html", site("report", "b1", "--format", "html", code=3).stdout)
    pages = {"lab": ".machine", "batches": ".filters + * td", "batches/b1": ".interval",
             "batches/b1?job=crash": ".log", "history": ".legend", "history/groups": ".bars",
             "history/steps?days=all": "td", "history/runs?target=arc": ".bars"}
    addresses = {f"{site.url}#/{page}": sign for page, sign in pages.items()}
    with viewer.width(360):
        for address, sign in (addresses | {f"file://{report}": "details svg"}).items():
            viewer.open(address)
            viewer.see(sign)
            assert viewer.too_wide() == [], address
    assert viewer.texts("td a") == [HOSTILE] and not viewer.texts("img, script")
    assert viewer.run("return performance.getEntriesByType('resource')") == []


def test_an_export_works_from_files(site, page):
    folder = site.work.build("public", {"notes.txt": "mine"})
    assert "holds other files" in site("dashboard", "--export", folder, code=2).stderr
    (folder / "notes.txt").rename(folder / ".notes")
    for _ in range(2):
        index = site.json("dashboard", "--export", folder)["index"]
    assert (folder / ".notes").read_text() == "mine"
    page.open(f"file://{index}")
    page.expect("#pages a", ["Regressions", "History"])
    page.click("#pages a", "History")
    walk_history(page)
    page.open(f"file://{index}#/history?q=zoo/39")
    page.expect(".chart h3", ["zoo/39"])


def test_the_command_names_or_serves_a_real_lab(site, page):
    assert site("dashboard").stdout == site.url + "\n"
    assert "--port" in site("dashboard", "--port", site.port, code=2).stderr
    process, url = serve(site, "--serve")
    page.open(url)
    page.click("#pages a", "Lab")
    page.see(".machine", "m1")
    page.click("#pages a", "Batches")
    page.click("td a", "b1")
    page.click("[data-key=jobs] a", HOSTILE)
    page.see(".log", "loud")
    page.see("figcaption", "flame.svg")
    fetched = page.run("return fetch(document.querySelector('figure a').href).then(r => r.text())")
    assert fetched == SCRIPTED_SVG
    assert process.stop() == 0


def test_the_command_serves_a_lab_that_keeps_its_pages_on_its_own_loopback(work):
    network = Namespace(work, "--net")
    network.sh("ip link set lo up && ip address add 192.0.2.1/32 dev lo")
    inside = {"prefix": network.prefix}
    work.start("samerig-coordinator", "--data", "lab", "--listen", "192.0.2.1:7400",
               "--http", "127.0.0.1:7401", **inside)
    until((work.path / "lab/admin.token").exists)
    process = Cli(work, work.path / "lab/admin.token").start("dashboard", **inside)
    process.wait_for("#token=")
    assert ":7401" not in process.stdout and process.stop() == 0


def test_the_secret_is_on_no_browsers_command_line(work, page):
    opened = work.path / "opened"
    work.write("bin/xdg-open", f'#!/bin/sh\necho "$@" > {opened}.new; mv {opened}.new {opened}\n')
    screen, terminal = os.openpty()
    process = Cli(work).start("dashboard", stdout=terminal,
                              env={"PATH": f"{work.path}/bin:{os.environ['PATH']}"})
    until(opened.exists)
    private = Path(opened.read_text().strip())
    assert private.parent == work.home and private.stat().st_mode & 0o077 == 0
    page.open(private.as_uri())
    page.see("#pages a", "Lab")
    page.open("about:blank")
    assert process.stop() == 0 and not private.exists()
    os.close(screen)
    os.close(terminal)


def test_a_local_lab_is_private_and_its_empty_pages_say_what_to_do(work, page):
    process, url = serve(Cli(work))
    stranger = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
    stranger.request("GET", "/api/lab")
    assert stranger.getresponse().status == 401
    stranger.close()
    page.open(url)
    page.see(".empty", "No regression is open")
    page.click("#pages a", "Lab")
    page.see(".empty", "No machines yet")
    page.click("#pages a", "Batches")
    page.see(".empty", "samerig run")
    page.click("#pages a", "History")
    page.see(".empty", "samerig import")
    assert "token" not in page.driver.current_url
    page.click("#pages a", "Batches")
    Cli(work)("run", work.suite(reported("a")), *work.sides(500, 500), "--name", "meanwhile")
    page.see("td", "meanwhile")
    assert process.stop() == 0


def test_an_open_lab_needs_no_token_and_the_page_outlives_a_restart(work, page):
    site = HttpLab(work, "--http-open")
    page.open(f"{site.url}#/lab")
    page.see("h1", "Lab")
    site.coordinator.kill()
    page.see("#connection-problem", "not answering")
    site.coordinator.start()
    page.expect("#connection-problem[hidden]", [""])
    assert all("Failed to load resource" in error for error in page.errors())
