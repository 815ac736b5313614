"""Regressions and projects in a browser: served by the coordinator or the command, and exported."""

import csv
import io
import json

import browser
import pytest
from harness import Workspace, reported, strict_json, until
from selenium.webdriver.common.keys import Keys

WEB = "web & <b>co</b>"
REASON = "<img src=x> a fix for `overflow`, worth 30%"


@pytest.fixture(scope="module")
def site():
    """In `gpu`, r1 (gemm) is open, r2 (fft) is fixed, and sort has improved. WEB has r3 to r6."""
    work = Workspace()
    try:
        lab = browser.HttpLab(work)
        lab.agent()

        def night(project, commit, code, **values):
            suite = work.suite(*(reported(name, f"cat {name}") for name in values))
            return lab.json("--project", project, "run", suite, "--commit", commit, "--branch=main",
                            "--against=main", "--candidate", work.build(commit, values), code=code)

        night("gpu", "aaa1111", 0, gemm=100, fft=100, sort=100)
        night("gpu", "bbb2222", 1, gemm=130, fft=100, sort=100)
        night("gpu", "ccc3333", 1, gemm=130, fft=150, sort=100)
        night("gpu", "ddd4444", 1, gemm=130, fft=100, sort=80)
        night(WEB, "eee5555", 0, gemm=500, get=10, put=10, head=10)
        night(WEB, "fff6666", 1, gemm=1000, get=20, put=20, head=20)
        lab.ids = {each["benchmark"]: each["id"]
                   for each in lab.json("--project", WEB, "regressions")["regressions"]}
        lab.viewer, lab.lead = lab.secret("wall"), lab.secret("lead", "submitter")
        yield lab
    finally:
        work.close()


def sign_in(site, page, token):
    page.open(f"{site.url}login#token={token}")
    page.see("h1", "Regressions")


def switch_to(page, project):
    page.run("const select = document.querySelector('#project'); select.value = arguments[0];"
             "select.dispatchEvent(new Event('change'))", project)


def project_of(page):
    return page.run("return document.querySelector('#project').value")


def state_of(site, benchmark):
    [found] = [each for each in site.json("--project", WEB, "regressions", "--all")["regressions"]
               if each["benchmark"] == benchmark]
    return found["state"], found["accepted_by"], found["reason"]


def walk_regressions(page):
    """From the first page of `gpu` to a regression and its chart, then to the other project."""
    page.expect("[data-key=open] td:nth-child(2)", ["r1"])
    [[name, _, change, branch, since, commits]] = page.rows("[data-key=open]")
    assert name.startswith("gemm") and change == "+30.0%" and branch.startswith("main")
    assert "since 20" in since and commits == "aaa1111 → bbb2222"
    [improved] = page.rows("[data-key=improved]")
    assert improved[0].startswith("sort") and improved[1] == "−20.0%" and "ddd4444" in improved[4]
    [closed] = page.rows("[data-key=closed]")
    assert closed[1] == "r2" and closed[5] == "✓fixed by ddd4444"

    page.click("[data-key=open] a", "gemm")
    page.see(".headline", "The time of gemm rose by 30.0% on main")
    page.see("canvas[data-drawn]")
    assert page.run("""const { config, data } = Chart.getChart(document.querySelector('canvas'));
                       return [data.datasets[0].data.map(({ y }) => y),
                               config.plugins[0].stretch.ends.map((e) => [e.name, e.index])]
                    """) == [
        [100, 130, 130, 130], [["good", 0], ["bad", 1]]]
    page.click(".title a", "Whole history")
    page.expect(".legend strong", ["130 ms"])

    switch_to(page, WEB)
    page.expect(".chart h3", ["gemm", "get", "head", "put"])
    rows = csv.DictReader(io.StringIO(page.download("Download CSV", "web*history.csv")))
    assert [row["value"] for row in rows if row["benchmark"] == "gemm"] == ["500", "1000"]
    page.click(".tabs a", "Runs")
    page.expect(".card:first-child .bars strong", ["500 ms", "1,000 ms"])
    page.click("#pages a", "Regressions")
    page.see("[data-key=open]", "eee5555 → fff6666")
    saved = json.loads(page.download("Download JSON", "web*regressions.json"))
    assert {each["project"] for each in saved["regressions"]} == {WEB}


def test_the_dashboard_opens_on_regressions_and_every_page_obeys_the_switch(site, page):
    sign_in(site, page, site.viewer)
    walk_regressions(page)
    for name in ("Batches", "Lab"):
        page.click("#pages a", name)
        page.see("h1", name)
        page.expect("[data-key=batches] td:first-child", ["b6", "b5"])
    switch_to(page, "gpu")
    page.expect("[data-key=batches] td:first-child", ["b4", "b3", "b2", "b1"])
    page.driver.back()
    page.expect("[data-key=batches] td:first-child", ["b6", "b5"])
    assert project_of(page) == WEB


def test_a_link_opens_in_the_project_of_what_it_names(site, page):
    sign_in(site, page, site.viewer)
    for address, title, project in [
            (f"regressions/{site.ids['gemm']}", "gemm", WEB), ("batches/2", "b2", "gpu"),
            ("batches/b6?job=get&project=gpu", "get", WEB), ("regressions/r2", "r2", "gpu")]:
        page.open("about:blank")
        page.open(f"{site.url}#/{address}")
        page.see("h1", title)
        assert project_of(page) == project
    page.see(".verdict", "Fixed on")
    page.click(".verdict a", "b3")
    page.click(".verdict a", "r1")
    page.see("pre", "samerig bisect r1")


def test_a_token_with_a_project_starts_there(site, page):
    token = site.token("web", "viewer", "--project", WEB)
    sign_in(site, page, token.read_text().strip())
    assert project_of(page) == WEB
    for query, ids in [("", set(site.ids.values())), ("&project=gpu", {"r1", "r2"})]:
        answer = site.request(f"/api/regressions?all{query}", token.read_text().strip())
        assert {each["id"] for each in strict_json(answer.body)["regressions"]} == ids
    assert site("--project", "a b", "dashboard").stdout == f"{site.url}#/?project=a%20b\n"


def test_a_submitter_accepts_with_a_reason_and_a_viewer_cannot(site, page):
    address = f"{site.url}#/regressions/{site.ids['get']}"
    sign_in(site, page, site.viewer)
    page.open(address)
    page.see("pre", "samerig accept")
    assert page.texts("main form") == []

    sign_in(site, page, site.lead)
    page.open(address)
    page.type("#reason", " ", Keys.ENTER)
    page.see("#refused", "Give a reason")
    assert all("400" in error for error in page.errors())
    page.type("#reason", "\b", REASON, Keys.ENTER)
    page.see(".title .badge", "accepted")
    assert page.texts(".verdict q") == [REASON] and page.texts("main form") == []
    page.see(".verdict", "is now held to fff6666")
    assert state_of(site, "get") == ("accepted", "lead", REASON)
    until(lambda: any((entry["actor"], entry["action"]) == ("lead", "AcceptRegressions")
                      and REASON in entry["detail"] and "127.0.0.1" in entry["peer"]
                      for entry in site.json("audit")["entries"]))


def test_accepting_needs_the_role_and_this_origin(site):
    path, form = f"/api/regressions/{site.ids['put']}/accept", {"reason": "x"}

    def cookie(token):
        return {"Cookie": site.request("/login", form={"token": token})
                .getheader("Set-Cookie").split(";")[0]}

    own = {"X-Requested-With": "samerig"}
    for claim, status, token, headers in [
        ("no token", 401, None, own), ("an unknown token", 401, "wrong", {}),
        ("a viewer", 403, site.viewer, {}),
        ("a viewer's cookie", 403, None, cookie(site.viewer) | own),
        ("a form of any page", 403, None, cookie(site.lead)),
        ("another site", 403, None, cookie(site.lead) | own | {"Sec-Fetch-Site": "cross-site"}),
        ("another port", 403, None, cookie(site.lead) | own | {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert site.request(path, token, form, headers).status == status, claim
    assert site.request(f"{path}?reason=x", site.lead).status == 400
    assert state_of(site, "put")[0] == "open"
    until(lambda: any(entry["denied"] and entry["actor"] == "wall"
                      for entry in site.json("audit")["entries"]))
    assert site.request("/api/regressions/r2/accept", site.lead, form).status == 409
    assert site.request("/api/regressions/r99/accept", site.lead, form).status == 404
    assert site.request(path, site.lead, form).status == 200
    assert state_of(site, "put") == ("accepted", "lead", "x")


def test_the_command_serves_them_and_accepts_with_its_own_token(site, page):
    for role, forms in (("viewer", 0), ("submitter", 1)):
        process, url = browser.serve(site.user(f"a-{role}", role), "--serve")
        page.open(url)
        if role == "viewer":
            walk_regressions(page)
        page.see("h1", "Regressions")
        page.open(f"{url.split('login')[0]}#/regressions/{site.ids['head']}")
        page.see("canvas[data-drawn]")
        assert len(page.texts("main form")) == forms
        if forms:
            page.type("#reason", "fine", Keys.ENTER)
            page.see(".title .badge", "accepted")
        page.open("about:blank")
        assert process.stop() == 0
    assert state_of(site, "head") == ("accepted", "a-submitter", "fine")


def test_an_export_has_them_without_the_button(site, page):
    index = site.json("dashboard", "--export", "public")["index"]
    page.open(f"file://{site.work.path / index}")
    walk_regressions(page)
    page.open(f"file://{site.work.path / index}#/regressions/r1")
    page.see("canvas[data-drawn]")
    assert project_of(page) == "gpu" and page.texts("form:not([hidden]), [href*=batches]") == []

    site("--project", "gpu", "dashboard", "--export", "public")
    files = list((site.work.path / "public").rglob("*.js"))
    assert files and not any("eee5555" in file.read_text() or WEB in file.read_text()
                             for file in files)


def test_a_benchmark_that_is_gone_has_a_page_too(site, page):
    work = site.work
    for commit, names, code in (("aaa", ["kept", "gone"], 0), ("bbb", ["kept"], (1, 3))):
        site("--project=shrinking", "run", work.suite(*map(reported, names)), "--commit", commit,
             "--branch=main", "--against=main", "--candidate", work.build(commit, value=100),
             code=code)
    sign_in(site, page, site.lead)
    switch_to(page, "shrinking")
    page.see("[data-key=open] .badge", "missing")
    page.click("[data-key=open] a", "gone")
    page.expect(".headline", ["gone is missing from main"])
    page.see("canvas[data-drawn]")
    page.type("#reason", "dropped", Keys.ENTER)
    page.see(".verdict", "is no longer expected")


def test_the_pages_of_regressions_fit_a_phone(site, page):
    sign_in(site, page, site.lead)
    with page.width(360):
        for address, sign in [("regressions?project=gpu", "td"), ("regressions/r1", "form.accept"),
                              ("batches/b3", "[data-key=next]")]:
            page.open(f"{site.url}#/{address}")
            page.see(sign)
            assert page.too_wide() == [], address
        # The times of a busy machine have intervals of any length.
        page.run("document.querySelector('td.number .faint').textContent ="
                 "'−99.99% to +123,456,789,012,345,678,901,234,567,890%'")
        assert page.too_wide() == []


def test_in_an_open_lab_accepting_still_needs_a_token(site, page):
    site.coordinator.argv.append("--http-open")
    site.restart()
    path = f"regressions/{site.ids['gemm']}"
    assert site.request(f"/api/{path}/accept", form={"reason": "x"},
                        headers={"X-Requested-With": "samerig"}).status == 401
    page.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
    page.open(f"{site.url}#/{path}")
    page.click("main a", "Sign in")
    page.type("#token", site.lead, Keys.ENTER)
    page.see("form button", f"Accept {site.ids['gemm']}")
