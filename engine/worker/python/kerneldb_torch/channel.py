"""The worker's side of the protocol, which engine/worker/client.h describes."""

import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from kerneldb_torch.diagnostics import OwnFiles, print_error

Message = dict[str, Any]

REQUESTS, REPLIES = 3, 4
SCRIPT = os.environ.get("KERNELDB_SCRIPT")  # See engine/worker/script.h.
LONGEST_MESSAGE = 1500
MOST_DIAGNOSTICS = 20


class Refusal(Exception):
    """Ends a request with a status of its own, and no traceback."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def explain(error: BaseException) -> str:
    """The error, with the innermost line of the user's code that led to it."""
    text = f"{type(error).__name__}: {str(error).strip()}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") in ("kerneldb_problem", "kerneldb_module"):
            return f"{os.path.basename(frame.f_code.co_filename)}, line {line}: {text}"
    return text


def writable(text: str) -> str:
    return text[:LONGEST_MESSAGE].encode(errors="replace").decode()


def failure(error: BaseException, own: OwnFiles) -> Message:
    if isinstance(error, Refusal):
        status, text = error.status, str(error)
        error = error.__cause__ or error
    else:
        print_error(error)
        text = explain(error)
        exhausted = any(words in text for words in ("MemoryError", "can't allocate memory"))
        status = "out_of_memory" if exhausted else "error"
    found = own.diagnose(error)[:MOST_DIAGNOSTICS]
    if found:
        text = str(found[0])
    elif own.names and status in ("error", "compile_error"):
        found = own.without_frame(text)
    return {
        "status": status,
        "message": writable(text),
        "diagnostics": [each._replace(message=writable(each.message))._asdict() for each in found],
    }


def idle(request: Message) -> Message:
    time.sleep(request["ms"] / 1000)
    return {}


def follow_script(handlers: Mapping[str, Callable[[Message], Message]], own: OwnFiles) -> NoReturn:
    with open(f"{SCRIPT}/requests", "rb") as requests, open(f"{SCRIPT}/replies", "w") as replies:
        for request in map(json.loads, requests):
            try:
                reply = {"status": "ok", **handlers[request["do"]](request)}
            except Exception as error:
                reply = failure(error, own)
            reply |= {"id": request["id"], "do": request["do"]}
            print(json.dumps(reply), file=replies, flush=True)
            if reply["status"] not in ("ok", "unsupported"):
                sys.exit(1)
    sys.exit(0)


def serve(handlers: Mapping[str, Callable[[Message], Message]], own: OwnFiles) -> NoReturn:
    # Bound now, so that a module which replaces one of them still gets its verdict.
    loads, dumps, write, kill = json.loads, json.dumps, os.write, os.kill
    os.set_inheritable(REQUESTS, False)
    os.set_inheritable(REPLIES, False)
    with open(REQUESTS, encoding="utf-8") as requests:
        for line in requests:
            request = loads(line)
            try:
                reply = {"status": "ok", **handlers[request["do"]](request)}
            except BaseException as error:
                reply = failure(error, own)
            reply["id"] = request["id"]
            write(REPLIES, dumps(reply).encode() + b"\n")
            kill(0, signal.SIGSTOP)
    os._exit(1)
