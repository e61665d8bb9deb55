"""Headless Chromium, driven over a pipe with the DevTools protocol: no driver and no port."""

import itertools
import json
import os
import select
import shutil
import subprocess

PATIENCE_SECONDS = 300
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # It cannot start as root with one, and is shown only our own files.
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "/": 191}


class Browser:
    """One tab. `problems` collects console messages, exceptions and requests beyond files."""

    def __init__(self, profile):
        program = shutil.which("chromium")
        assert program, "chromium is missing; `.ci/install-packages test` installs it"
        # It reads descriptor 3 and writes descriptor 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        self.process = subprocess.Popen(
            [*redirect, program, *FLAGS, f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.ids = itertools.count(1)
        self.unread = b""
        self.session = {}
        self.problems = []
        self.loads = 0
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_SECONDS)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "no answer"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        self.loads += event == "Page.loadEventFired"
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(details)
        if event == "Network.requestWillBeSent" and details["request"]["url"][:5] != "file:":
            self.problems.append(details["request"]["url"])
        return message

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != request["id"]:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def load(self, action):
        """Does what leads to another page, and waits for that page."""
        before = self.loads
        action()
        while self.loads == before:
            self.receive()

    def open(self, path, width=1280, scheme="light", script=True):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.call("Emulation.setScriptExecutionDisabled", value=not script)
        self.load(lambda: self.call("Page.navigate", url=path.as_uri()))

    def press(self, key):
        for phase in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent", type=phase, key=key, windowsVirtualKeyCode=KEY_CODES[key]
            )

    def type(self, text):
        self.call("Input.insertText", text=text)

    def text(self, selector="body"):
        """What is shown of it."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")
