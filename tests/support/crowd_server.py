"""Studies and real rating servers for the tests. They listen on loopback, on a free port."""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

from sceneproof.cli.entry import main


def tune(*arguments):
    return main(["tune", *map(str, arguments)])


def new_study(folder, *options):
    assert tune("new", folder, "--seed", 1, *(options or ["--swimmer"])) == 0
    return folder


class Server:
    def __init__(self, study, *options, port=0):
        command = [sys.executable, "-m", "sceneproof", "tune", "serve", study, "--port", port, *options]
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        self.said = ""
        for line in self.process.stdout:
            self.said += line
            if line.startswith("Rate at "):
                self.link = line.split()[-1]
                self.port = urlsplit(self.link).port
                return
        raise RuntimeError(self.said)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.process.returncode is None:
            self.process.kill()
            self.said += self.process.communicate()[0]

    def ask(self, path, body=None, **headers):
        """The status, and the answer: parsed if it is JSON."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            sent = json.dumps(body) if isinstance(body, dict | list) else body
            names = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, sent, names)
            response = connection.getresponse()
            content = response.read()
            return response.status, json.loads(content) if "json" in response.getheader(
                "Content-Type"
            ) else content
        finally:
            connection.close()

    def candidate(self, medium="desktop"):
        status, candidate = self.ask(f"/api/candidate?medium={medium}")
        assert status == 200, candidate
        return candidate

    def rate(self, candidate, rating, medium="desktop", **headers):
        return self.ask(
            "/api/ratings", {"candidate": candidate, "rating": rating, "medium": medium}, **headers
        )
