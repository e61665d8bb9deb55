"""Drives `kerneldb serve` over its pipes, as any program would."""

import json
import subprocess
from pathlib import Path

from importing import json_lines
from runner_support import KERNEL, write_script

TINY_REQUEST = {
    "op": "mean-reduction",
    "set": {"batch_size": 2, "dim1": 64, "dim2": 40},
    "protocol": "kernelbench",
}


def kernel(before=""):
    """The members of a request for a right kernel, which first runs the code `before`."""
    text = KERNEL.replace('#include "extra.h"', "#include <stdlib.h>").replace("BEFORE", before)
    return {
        "source": text.replace("x = call", "x = (float*)call").replace(
            "out = call", "out = (float*)call"
        ),
        "language": "cc",
    }


def serve(kerneldb, requests, *flags):
    """`requests` maps ids to members. Returns the replies by id."""
    text = json_lines({"id": name} | members for name, members in requests.items())
    replies = [json.loads(x) for x in kerneldb("serve", *flags, stdin=text).stdout.splitlines()]
    assert sorted(reply["id"] for reply in replies) == sorted(requests)
    return {reply["id"]: reply for reply in replies}


def results(kerneldb, requests, *flags):
    """The same, where each request has one result."""
    replies = serve(kerneldb, requests, *flags)
    assert [x for x in replies.values() if len(x.get("results", [])) != 1] == []
    return {name: reply["results"][0] for name, reply in replies.items()}


class Server:
    """One that is asked a request at a time."""

    def __init__(self, kerneldb, *flags):
        self.process = kerneldb.start("serve", *flags, stdin=subprocess.PIPE, stderr=None)

    def send(self, members):
        self.process.stdin.write(json_lines([{"id": 0} | members]))
        self.process.stdin.flush()

    def ask(self, members):
        self.send(members)
        return json.loads(self.process.stdout.readline())

    def result(self, members):
        reply = self.ask(members)
        assert len(reply.get("results", [])) == 1, reply
        return reply["results"][0]

    def __enter__(self):
        return self

    def __exit__(self, kind, *details):
        if kind:
            self.process.kill()
        self.process.communicate()


class CountingCompiler:
    """Stands as $CXX, and counts the calls that build something."""

    def __init__(self, kerneldb):
        self.log = kerneldb.folder / "compilations"
        self.log.touch()
        count = f'case " $* " in *" -o "*) echo "$*" >>"{self.log}" ;; esac'
        kerneldb.env["CXX"] = write_script(kerneldb.folder / "bin/c++", f'{count}\nexec c++ "$@"')
        kerneldb.env["XDG_CACHE_HOME"] = str(kerneldb.folder / "cache")
        self.cache = Path(kerneldb.env["XDG_CACHE_HOME"], "kerneldb/builds")

    def has_run(self):
        """Since this was last asked."""
        calls = self.log.read_text()
        self.log.write_text("")
        return calls != ""
