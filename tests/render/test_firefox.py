"""The pages in Debian's Firefox. Playwright drives only its own build, so this speaks BiDi."""

import itertools
import json
import re
import shutil
import subprocess
import time

import pytest
from page_figures import CLICK_EVERY_FIGURE, PAGES, wrong_figures

pytestmark = pytest.mark.heavy

_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
_PATIENCE = 120
STATUS = "document.getElementById('status').textContent"


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self.troubles = socket, itertools.count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            if message.get("params", {}).get("level") == "error":
                self.troubles.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def command(self, name, **params):
        return self._send(f"browsingContext.{name}", context=self._context, **params)

    def evaluate(self, expression):
        target = {"context": self._context}
        answer = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def wait_for(self, expression, value):
        deadline = time.monotonic() + _PATIENCE / 10
        while self.evaluate(expression) != value and time.monotonic() < deadline:
            time.sleep(0.05)
        assert self.evaluate(expression) == value


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    from websockets.sync.client import connect

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "these tests need Firefox on PATH"
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in _OFFLINE.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    log = profile / "log.txt"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as firefox,
    ):
        try:
            deadline = time.monotonic() + _PATIENCE
            while not (found := re.search(r"BiDi listening on (ws://\S+)\n", log.read_text())):
                assert firefox.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            with connect(f"{found[1]}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            firefox.terminate()


@pytest.fixture
def show(tab, tmp_path):
    def opened(name, width=1200):
        path = tmp_path / "page.html"
        path.write_text(PAGES[name](), encoding="utf-8")
        tab.command("setViewport", viewport={"width": width, "height": 800})
        tab.command("navigate", url=path.as_uri(), wait="complete")
        return tab

    tab.troubles.clear()
    yield opened
    assert not tab.troubles


@pytest.mark.parametrize("name", ["score", "kb", "compare", "agree", "pii"])
def test_every_count_equals_its_examples(show, name):
    clicked = show(name).evaluate(CLICK_EVERY_FIGURE)
    assert len(json.loads(clicked)) > 20
    assert not wrong_figures(clicked)


def test_the_view_and_the_theme_survive_reload_and_back(show):
    tab = show("score")
    first = tab.evaluate(STATUS)
    tab.click("#theme")
    theme = tab.evaluate("document.documentElement.dataset.theme")
    tab.click(".matrix [data-show]")
    narrowed = tab.evaluate(STATUS)
    assert narrowed != first
    tab.command("reload", wait="complete")
    assert tab.evaluate(STATUS) == narrowed
    assert tab.evaluate("document.documentElement.dataset.theme") == theme
    tab.evaluate("history.back()")
    tab.wait_for(STATUS, first)


def test_brackets_and_details_are_in_place_on_a_narrow_screen(show):
    tab = show("score", width=380)
    tab.click("#outcomes button:nth-child(5)")
    tab.click(".loud .tag")
    boxes = "JSON.stringify({}.map((each) => document.querySelector(each).getBoundingClientRect()))"
    selectors = [".in-gold", ".bracket.loud", ".tag.open", ".detail"]
    letters, bracket, tag, detail = json.loads(tab.evaluate(boxes.format(selectors)))
    assert (bracket["x"], bracket["width"]) == pytest.approx(
        (letters["x"], letters["width"]), abs=1
    )
    assert bracket["bottom"] == pytest.approx(letters["top"], abs=4)
    assert min(abs(detail["top"] - tag["bottom"]), abs(detail["bottom"] - tag["top"])) < 20
    assert tab.evaluate("document.documentElement.scrollWidth") <= 380
