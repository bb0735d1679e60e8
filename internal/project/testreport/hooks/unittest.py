"""Records unittest's results. Every runner that is built on it reports to a
TestResult, so the methods of that class are listened in on."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

OUTCOMES = {
    "addSuccess": "pass",
    "addError": "fail",
    "addFailure": "fail",
    "addUnexpectedSuccess": "fail",
    "addSkip": "skip",
    "addExpectedFailure": "skip",
}

# Bound now: tests mock these.
encode, getpid, write = json.JSONEncoder().encode, os.getpid, os.write


def file_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return os.path.realpath(file) if file else module


def identify(test: Any) -> tuple[str, str]:
    """Returns a test's suite and name. What fails outside any test has no name."""
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    kind = type(test)
    if kind.__name__ == "_ErrorHolder":  # as in "setUpClass (tests.test_a.Sums)"
        owner = test.id().partition("(")[2].rstrip(")")
        return file_of(owner if owner in sys.modules else owner.rpartition(".")[0]), ""
    if kind.__module__ == "unittest.loader":  # a module that did not load
        module = test._testMethodName
        pattern = r'File "([^"]*/' + re.escape(module.replace(".", "/")) + r'(?:/__init__)?\.py)"'
        file = re.search(pattern, str(getattr(test, "_exception", "")))
        return os.path.realpath(file.group(1)) if file else module, ""
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    if test.id().startswith(prefix):
        return file_of(kind.__module__), kind.__qualname__ + "::" + test.id()[len(prefix) :]
    return kind.__module__, test.id()  # a doctest, for one


class Recorder:
    def __init__(self, step_aside: Callable[[], None]) -> None:
        self.step_aside = step_aside
        self.file: int | None = None
        # The test under way, its result, and its suite and name.
        self.test: object = None
        self.result: object = None
        self.names = ("", "")

    def hear(self, event: str, result: object, test: object, *details: object) -> None:
        if self.file is None:
            # Taken away, so that a runner that a test starts is silent. Pytest has done the same.
            self.file = os.open(os.environ.pop("FLYWHEEL_TEST_RECORDS"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            self.step_aside()
        if self.test is not None and result is not self.result:
            return  # a test is running tests of its own
        names = self.names if test is self.test else identify(test)
        if event == "startTest":
            self.test, self.result, self.names = test, result, names
            self.record("start", names, run=str(getpid()))
        elif event == "stopTest":
            self.test = None
            self.record("", names, run=str(getpid()))
        elif event == "addSubTest":
            if details[1] is not None:
                self.record("fail", names)
        elif names[1] or OUTCOMES[event] == "fail":
            self.record(OUTCOMES[event], names)

    def record(self, op: str, names: tuple[str, str], run: str = "") -> None:
        line = encode({"op": op, "suite": names[0], "name": names[1][:1000], "run": run}) + "\n"
        if self.file is not None:
            write(self.file, line.encode())


def watch(result_class: type, step_aside: Callable[[], None]) -> None:
    recorder = Recorder(step_aside)

    def listen(event: str) -> None:
        real = getattr(result_class, event)

        def method(*args: object, **named: object) -> object:
            with suppress(Exception):  # a fault in here must not reach the tests
                recorder.hear(event, *args, *named.values())
            return real(*args, **named)

        setattr(result_class, event, method)

    for event in ["startTest", "stopTest", "addSubTest", *OUTCOMES]:
        listen(event)
