"""Headless Chromium, and labs and data for the dashboard to show."""

import contextlib
import datetime
import http.client
import json
import os
import shutil
import urllib.parse

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Lab, free_port, until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1440,1000"]
FIRST_NIGHT = datetime.datetime(2025, 1, 1, 2, tzinfo=datetime.timezone.utc)


def installed():
    return shutil.which("chromium") and shutil.which("chromedriver")


def night(number, name, results, driver="1.0"):
    """A run in the format that `samerig import` reads. `results` maps labels to values in ms."""
    return {
        "name": name, "hostname": "rack1", "git_hash": f"{0xabc0000 + number:x}",
        "date": (FIRST_NIGHT + datetime.timedelta(days=number)).isoformat(),
        "compute_runtime": driver,
        "results": [
            {"label": label, "value": value, "unit": "ms", "lower_is_better": True,
             "suite": label.split("/")[0]} for label, value in results.items()],
    }


def import_runs(cli, runs, metadata=None, flags=()):
    data = {"benchmarkRuns": runs, "benchmarkMetadata": metadata or {}}
    cli("import", cli.work.write("data.json", json.dumps(data)), *flags)


class HttpLab(Lab):
    def __init__(self, work, *flags):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        super().__init__(work, "--http", f"127.0.0.1:{self.port}", *flags)

    def request(self, path, token=None, form=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        if form:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request("POST" if form else "GET", path,
                           form and urllib.parse.urlencode(form), headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def secret(self, name, role="viewer"):
        return self.token(name, role).read_text().strip()


def serve(cli, *flags):
    process = cli.start("dashboard", *flags)
    process.wait_for("#token=")
    return process, process.stdout.strip()


class Browser:
    """Finds elements by CSS selector. Pages redraw themselves, so each step is one script."""

    def __init__(self, folder):
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.execute_cdp_cmd(
            "Browser.setDownloadBehavior",
            {"behavior": "allow", "downloadPath": str(self.downloads)})

    def open(self, url):
        self.driver.get(url)

    @contextlib.contextmanager
    def width(self, pixels):
        screen = {"width": pixels, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map((element) => element.textContent)", selector)

    def _until(self, condition, what):
        try:
            return until(condition, what, 60)
        except AssertionError as timeout:
            raise AssertionError(f"{timeout}; the page has {self.texts('body')[0][:3000]!r}, "
                                 f"and the console {self.errors()}") from None

    def see(self, selector, text=""):
        """Waits for an element that holds `text`, and returns the texts of all that match."""
        def found():
            texts = self.texts(selector)
            return any(text in one for one in texts) and texts

        return self._until(found, f"{text!r} in {selector}")

    def expect(self, selector, texts):
        self._until(lambda: self.texts(selector) == texts, f"{selector} to be {texts}")

    def click(self, selector, text=""):
        script = """const found = [...document.querySelectorAll(arguments[0])].find((element) =>
                        element.textContent.includes(arguments[1]) && element.checkVisibility());
                    found?.click();
                    return Boolean(found);"""
        self._until(lambda: self.run(script, selector, text), f"{text!r} in {selector}")

    def type(self, selector, *keys):
        self.see(selector)
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(*keys)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def download(self, button, pattern):
        """Clicks the button with that text. Returns the text of the saved file, and deletes it."""
        self.click("button", button)
        content = self.downloaded(pattern)
        for file in self.downloads.glob(pattern):
            file.unlink()
        return content.decode()

    def rows(self, selector):
        """The texts of each row's cells."""
        return self.run("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                        ".map((row) => [...row.cells].map((cell) => cell.textContent))", selector)

    def too_wide(self):
        """The boxes that have to be scrolled sideways, and what sticks out of each.

        Drawings are passed over: a mark at the end of an interval reaches into its margin.
        """
        return self.run("""
            const outside = (box) => [...box.querySelectorAll('*')].findLast((part) =>
                part.getBoundingClientRect().right > box.getBoundingClientRect().right + 0.5);
            return [...document.querySelectorAll('html, .table, section, details *')]
                .filter((box) => !box.closest('svg, .flames, .interval'))
                .filter((box) => box.scrollWidth > box.clientWidth)
                .map((box) => `${box.tagName}: ${(outside(box) ?? box).outerHTML.slice(0, 300)}`)
            """)

    def downloaded(self, pattern):
        def finished():
            return [file for file in self.downloads.glob(pattern) if file.stat().st_size]

        return self._until(finished, pattern)[0].read_bytes()

    def errors(self):
        """The console's errors and warnings since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("SEVERE", "WARNING")]
