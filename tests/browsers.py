"""Real browsers for page tests: Chromium through Playwright, and Firefox through Marionette, by mouse and by touch.

Import `browser` and `visit` into a conftest. A test that takes `visit` runs once for each of `BROWSERS`, and gets a
`Tab` from `visit(url)`. It fails on any script error; in Chromium also on a breach of the content policy, or a request
to another server. To choose: `@pytest.mark.parametrize("browser", ["chromium"], indirect=True)`.
"""

import shutil
import socket
import time
from urllib.parse import urlsplit

import pytest

BROWSERS = [
    "chromium",
    pytest.param("chromium-touch", marks=pytest.mark.slow),
    pytest.param("firefox", marks=pytest.mark.slow),
    pytest.param("firefox-touch", marks=pytest.mark.slow),
]
DESK, PHONE = (1200, 900), (390, 800)
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_FIND = """(css, text) => [...document.querySelectorAll(css)].find(
    (one) => one.checkVisibility() && !one.disabled && (one.innerText ?? "").includes(text))"""
_CLIPPED = """() => [...document.querySelectorAll("body *")].filter((one) => {
    const box = one.getBoundingClientRect();
    const hasText = [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    if (!hasText || !one.checkVisibility() || !box.width || one.closest("thead, .unseen, pre, option")) return false;
    const cut = one.clientWidth && one.scrollWidth > one.clientWidth + 1;
    return cut || box.left < -1 || box.right > document.documentElement.clientWidth + 1;
}).map((one) => one.textContent)"""


class Tab:
    """An open page. With `touch`, the window is as narrow as a phone's, and `click` taps."""

    touch = False

    def wait(self, function, *arguments, seconds=30):
        """The first true result of a JavaScript function."""
        deadline = time.monotonic() + seconds
        while not (result := self.js(function, *arguments)):
            assert time.monotonic() < deadline, f"never true: {function} {arguments}"
            time.sleep(0.02)
        return result

    def wait_for(self, css, text=""):
        """Wait until a visible, enabled element has a text."""
        self.wait(f"(css, text) => Boolean(({_FIND})(css, text))", css, text)

    def texts(self, css):
        return self.js("(css) => [...document.querySelectorAll(css)].map((one) => one.innerText.trim())", css)

    def text(self, css="body"):
        return self.texts(css)[0]

    def click(self, css, text="", times=1, pause=0.1):
        """Press the first visible element that has a text, with real input. Further presses hit the same spot."""
        self.wait_for(css, text)
        spot = f"""(css, text) => {{
            const one = ({_FIND})(css, text);
            one.scrollIntoView({{ block: "center", behavior: "instant" }});
            const box = one.getClientRects()[0], [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
            return one.contains(document.elementFromPoint(x, y)) && [Math.round(x), Math.round(y)];
        }}"""
        x, y = self.wait(spot, css, text)
        for press in range(times):
            time.sleep(pause if press else 0)
            self._press_at(x, y, press + 1)

    def choose(self, css, label):
        """Pick an option of a select, whose own menu no driver can reach."""
        pick = """(css, label) => {
            const select = document.querySelector(css);
            select.value = [...select.options].find((option) => option.text === label).value;
            select.dispatchEvent(new Event("change", { bubbles: true }));
        }"""
        self.js(pick, css, label)

    def type(self, text):
        self.press(*text)

    def back(self):
        self.js("() => { window.wentBack = false; addEventListener('popstate', () => { window.wentBack = true; }); }")
        self.js("() => history.back()")
        self.wait("() => window.wentBack !== false")

    def clipped(self):
        """The texts that are cut short, or lie beside the screen."""
        return self.js(_CLIPPED)

    @property
    def url(self):
        return self.js("() => location.href")


class _ChromiumTab(Tab):
    def __init__(self, context, touch, url, faults):
        self.page, self.touch, server = context.new_page(), touch, urlsplit(url).netloc
        self.page.on("pageerror", faults.append)
        self.page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        self.page.on("request", lambda sent: urlsplit(sent.url).netloc in (server, "") or faults.append(sent.url))
        self.page.goto(url)

    def js(self, function, *arguments):
        return self.page.evaluate(f"(values) => ({function})(...values)", list(arguments))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key) if key.isascii() else self.page.keyboard.type(key)

    def reload(self):
        self.page.reload()

    def screenshot(self, path):
        self.page.screenshot(path=path, full_page=True)

    def _press_at(self, x, y, count):
        if self.touch:
            self.page.touchscreen.tap(x, y)
        else:
            self.page.mouse.move(x, y)
            self.page.mouse.down(click_count=count)
            self.page.mouse.up(click_count=count)


class _FirefoxTab(Tab):
    def __init__(self, marionette, touch, url):
        self._marionette, self.touch = marionette, touch
        self._handle = marionette.open("tab", focus=True)["handle"]
        self._front().navigate(url)
        self._watch()

    def js(self, function, *arguments):
        return self._front().execute_script(f"return ({function})(...arguments)", arguments, sandbox=None)

    def press(self, *keys):
        from marionette_driver.keys import Keys

        named = {"Enter": Keys.RETURN, "Escape": Keys.ESCAPE, "Backspace": Keys.BACK_SPACE, "Tab": Keys.TAB}
        named |= {f"Arrow{way}": getattr(Keys, f"ARROW_{way.upper()}") for way in ("Up", "Down", "Left", "Right")}
        self._front().actions.sequence("key", "keyboard").send_keys([named.get(key, key) for key in keys]).perform()

    def reload(self):
        self._front().refresh()
        self._watch()

    def screenshot(self, path):
        with open(path, "wb") as file:  # noqa: PTH123 - a path or a string
            self._front().save_screenshot(file)

    def close(self):
        """The script errors that the page had."""
        faults = self.js("() => window.faults ?? []")
        self._marionette.switch_to_window(self._marionette.close()[0])
        return faults

    def _watch(self):
        self.js("""() => {
            window.faults = [];
            for (const kind of ["error", "unhandledrejection"])
                addEventListener(kind, (event) => window.faults.push(String(event.message ?? event.reason)));
        }""")

    def _front(self):
        if self._marionette.window != self._handle:
            self._marionette.switch_to_window(self._handle)
        return self._marionette

    def _press_at(self, x, y, _count):
        kind = "touch" if self.touch else "mouse"
        pointer = self._front().actions.sequence("pointer", kind, {"pointerType": kind})
        pointer.pointer_move(x, y).pointer_down().pointer_up().perform()


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    """The browser's name, such as `firefox-touch`, and its driver."""
    name = request.param
    programs = ("firefox-esr", "firefox") if "firefox" in name else ("chromium", "chromium-browser")
    if not (program := next(filter(None, map(shutil.which, programs)), None)):
        pytest.skip(f"there is no {programs[0]} on PATH")
    if "firefox" not in name:
        with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
            yield name, driver.chromium.launch(executable_path=program, args=_FLAGS)
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    marionette = pytest.importorskip("marionette_driver.marionette").Marionette(
        bin=program,
        port=port,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
        prefs={"network.dns.disabled": True, "dom.w3c_touch_events.enabled": int("touch" in name)},
    )
    try:
        marionette.start_session()
        width, height = PHONE if "touch" in name else DESK
        marionette.set_window_rect(width=width, height=height)  # Firefox may keep its window a little wider.
        yield name, marionette
    finally:
        marionette.cleanup()


@pytest.fixture
def visit(browser):
    """Opens a URL in a new tab."""
    (name, driver), faults, tabs = browser, [], []
    touch = "touch" in name
    if "firefox" in name:
        yield lambda url: tabs.append(_FirefoxTab(driver, touch, url)) or tabs[-1]
        faults = [fault for tab in tabs for fault in tab.close()]
    else:
        size = dict(zip(("width", "height"), PHONE if touch else DESK, strict=True))
        with driver.new_context(viewport=size, has_touch=touch) as context:
            yield lambda url: _ChromiumTab(context, touch, url, faults)
    assert faults == []
