"""The client of `kerneldb serve`."""

import contextlib
import json
import logging
import os
import socket
import subprocess
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

from kerneldb.program import Error, StrPath, command_line, environment
from kerneldb.results import Result

LOOKAHEAD = 256  # The requests that `map` keeps queued: enough for many devices and compilers.
OPERATION = ("op", "problem", "problems")

logger = logging.getLogger("kerneldb")
logger.addHandler(logging.NullHandler())


def plain(value: Any) -> object:
    """Returns what JSON can hold of a path, or of one of NumPy's or PyTorch's numbers or arrays."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a request cannot hold a {type(value).__name__}")


class Evaluator:
    """Keeps one server running, until it is closed. Any thread may use it.

    Its options, and those of each request, are the flags of `kerneldb run`, with `_` for `-`. Those
    given here are the defaults, and a request's None takes one away. Every request gives a list of
    results, one for each implementation and size. Warnings go to the logger "kerneldb".
    """

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        device: str | None = None,
        jobs: int | None = None,
        threads: int | None = None,
        **defaults: Any,
    ) -> None:
        self._defaults = defaults
        self._lines = 0  # How many have been sent. A request's id is the number of its line.
        self._pending: dict[int, Future[list[Result]]] | None = {}  # None once it has ended.
        self._pending_lock, self._writing_lock = threading.Lock(), threading.Lock()
        flags: dict[str, object] = {"db": db, "device": device, "jobs": jobs, "threads": threads}
        # A pipe would not end while a fork of this process, such as a data loader, held it.
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._server = subprocess.Popen(
                command_line("serve", flags),
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                env=environment(),
                start_new_session=True,  # Ctrl-C is for the caller, who may want to go on.
            )
        self._reader = threading.Thread(target=self._read_replies, daemon=True)
        self._reader.start()

    def submit(self, source: str | None = None, **options: Any) -> Future[list[Result]]:
        """Queues a request, and returns at once. `source` is Python, unless `language` is given."""
        if not isinstance(source, str | None):
            raise TypeError("source is the text of a kernel; give a file as module= or kernel=")
        request = dict(self._defaults)
        if any(name in options for name in OPERATION):
            # A default level that was given with a default problem describes that problem alone.
            # And a built-in operation, which `op` names, would be refused if it had a level.
            if options.get("op") or any(request.get(name) for name in OPERATION):
                request.pop("level", None)
            request = {name: x for name, x in request.items() if name not in OPERATION}
        request |= options
        if source is not None:
            request = {"language": "py"} | request | {"source": source}
        elif "language" not in options:
            request.pop("language", None)
        future: Future[list[Result]] = Future()
        future.set_running_or_notify_cancel()
        with self._writing_lock:
            request["id"] = number = self._lines + 1
            line = json.dumps(request, default=plain, allow_nan=False, ensure_ascii=False)
            with self._pending_lock:
                if self._pending is None:
                    raise self._ended()
                self._pending[number], self._lines = future, number
            with contextlib.suppress(OSError):  # If the server has ended, the reader fails it.
                self._requests.sendall(line.encode(errors="replace") + b"\n")
        return future

    def evaluate(self, source: str | None = None, **options: Any) -> list[Result]:
        """Waits for the results of one request. Raises an Error if it cannot be carried out."""
        return self.submit(source, **options).result()

    def map(
        self, candidates: Iterable[str | Mapping[str, Any]], **options: Any
    ) -> Iterator[list[Result]]:
        """Yields the results of each, in order, until one raises an Error. A candidate is its
        source, or its own options."""
        waiting: deque[Future[list[Result]]] = deque()
        for each in candidates:
            own = {"source": each} if isinstance(each, str) else dict(each)
            waiting.append(self.submit(**options | own))
            if len(waiting) == LOOKAHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def close(self, wait: bool = True) -> None:
        """Ends the server, once it has answered all that was submitted unless `wait` is False."""
        if not wait:
            self._server.terminate()
        with self._writing_lock, contextlib.suppress(OSError), self._requests:
            self._requests.shutdown(socket.SHUT_WR)
        self._reader.join()

    def __enter__(self) -> "Evaluator":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self.close(wait=kind is None)

    def _ended(self) -> Error:
        status = self._server.returncode
        if status == 0:
            return Error("request", "the evaluator has been closed")
        reason = f"kerneldb serve ended with status {status}; standard error may say why"
        return Error("request" if status == 2 else "machine", reason)

    def _read_replies(self) -> None:
        assert self._server.stdout is not None
        with self._server.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):  # A server that is killed may leave half of one.
                    self._settle(json.loads(line))
        self._server.wait()
        with self._pending_lock:
            unanswered, self._pending = self._pending or {}, None
        for future in unanswered.values():
            future.set_exception(self._ended())

    def _settle(self, reply: dict[str, Any]) -> None:
        assert self._pending is not None
        with self._pending_lock:
            future = self._pending.pop(reply["id"] or reply["line"])
        for warning in reply.get("warnings", []):
            logger.warning("%s", warning)
        if "error" in reply:
            future.set_exception(Error(**reply["error"]))
        else:
            future.set_result(reply["results"])
