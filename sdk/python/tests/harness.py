"""Real hubs for the tests."""

import itertools
import json
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

PATIENCE = 20
_numbers = itertools.count()
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(holds):
    """Wait for a condition, and return its value."""
    end = time.monotonic() + PATIENCE
    while not (value := holds()):
        assert time.monotonic() < end, "the condition never held"
        time.sleep(0.02)
    return value


class Hub:
    def __init__(self, binary, listed):
        self.binary, self.config = binary, Path(listed["config"])
        self.node, self.api, self.metrics = listed["node"], listed["api"], listed["metrics"]
        self.process = None

    def start(self):
        with open(self.config.with_name("log"), "a") as log:
            self.process = subprocess.Popen([self.binary, "hub", "--config", self.config], stdout=log, stderr=log)

    def ready(self):
        try:
            _direct.open(f"http://{self.metrics}/readyz", timeout=1).close()
        except OSError as error:
            getattr(error, "close", lambda: None)()
            return False
        return True

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)


class Region:
    def __init__(self, binary, folder, size, settings=""):
        self.binary, self.folder, self.admin = binary, folder, folder / "admin" / "us"
        self._run("init", "--dir", folder, "--local", "us", "--hubs", str(size))
        self.hubs = [Hub(binary, listed) for listed in json.loads((folder / "hubs.json").read_text())]
        for hub in self.hubs:
            hub.config.write_text(hub.config.read_text() + settings)

    def start(self):
        for hub in self.hubs:
            hub.start()
        until(lambda: all(hub.ready() for hub in self.hubs))
        return self

    def stop(self):
        for hub in self.hubs:
            hub.stop()

    def cli(self, *args):
        return self._run(*args, "--creds", self.admin)

    def issue(self, *flags):
        """Return the folder of a new identity, which is named after it."""
        folder = self.folder / f"agent{next(_numbers)}"
        self.cli("auth", "issue", folder.name, "--out", folder, *flags)
        return folder

    def _run(self, *args):
        done = subprocess.run([self.binary, *args], capture_output=True, text=True, timeout=2 * PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
