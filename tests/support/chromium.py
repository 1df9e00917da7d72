"""A scripted participant in real headless Chromium."""

import base64
import json
import os
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder

from support.browsers import PATIENCE, Terminal
from support.playing import eventually

_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update", "window-size=1000,700"),
)


def launch(*flags):
    """Without a browser the test is skipped, except in CI."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in (*_FLAGS, *flags, *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Reader:
    """The terminal is a canvas, so it is read from the frames that the browser received."""

    def __init__(self, browser):
        self.browser = browser
        self.urls = []
        """Of all that the pages asked for."""
        self._size = 80, 24
        self._terminal = Terminal()

    @property
    def terminal(self):
        for entry in self.browser.get_log("performance"):
            match json.loads(entry["message"])["message"]:
                case {"method": "Network.requestWillBeSent", "params": {"request": {"url": url}}}:
                    self.urls.append(url)
                case {"method": "Network.webSocketCreated", "params": {"url": url}}:
                    self.urls.append(url)
                    query = parse_qs(urlsplit(url).query)
                    self._size = int(query["width"][0]), int(query["height"][0])
                    self._terminal = Terminal(*self._size)
                case {"method": "Network.webSocketFrameReceived", "params": {"response": frame}}:
                    if frame["opcode"] == 2:
                        self._terminal.feed(base64.b64decode(frame["payloadData"]))
        return self._terminal

    def reads(self, text):
        """On the page itself, and not in its terminal."""
        script = "return document.body?.innerText ?? ''"
        eventually(lambda: text in self.browser.execute_script(script), PATIENCE)

    def sees(self, text):
        try:
            return eventually(lambda: self.terminal.find(text), PATIENCE)
        except AssertionError:
            raise AssertionError(f"no {text!r} in:\n{self.terminal}") from None

    def type(self, text, holding=None):
        keys = ActionChains(self.browser)
        if holding:
            keys.key_down(holding).send_keys(text).key_up(holding).perform()
        else:
            keys.send_keys(text.replace("\n", Keys.ENTER)).perform()

    def click(self, text):
        (x, y), (columns, rows) = self.sees(text), self._size
        box = self.browser.find_element("css selector", ".xterm-screen").rect
        mouse = ActionBuilder(self.browser, duration=0)
        place = (x + 1.5) * box["width"] / columns, (y + 0.5) * box["height"] / rows
        mouse.pointer_action.move_to_location(*map(int, place)).click()
        mouse.perform()
