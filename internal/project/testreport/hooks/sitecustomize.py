"""Runs as each Python starts. It records unittest's results, and in a copy of
the work tree it leads editable installs to the copy."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False  # importing typing would slow every Python's start
if TYPE_CHECKING:
    from typing import Any


def in_copy(path: str) -> str:
    """Returns the copy's counterpart of a path into the real work tree."""
    copy, *originals = os.environ["FLYWHEEL_COPY"].split("\n")
    real = os.path.realpath(path) + "/"
    # An environment's own libraries stay where the interpreter found them.
    if os.path.isabs(path) and "/lib/python3." not in real and not real.startswith(copy + "/"):
        for root in originals:
            if real.startswith(root + "/"):
                return copy + real[len(root) : -1]
    return path


class Redirected:
    """Stands in for the finder that an editable install has added."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self.finder, name)

    def find_spec(self, *args: object) -> ModuleSpec | None:
        spec: ModuleSpec | None = self.finder.find_spec(*args)
        if spec is None or spec.origin is None or not spec.origin.endswith(".py") or in_copy(spec.origin) == spec.origin:
            return spec
        origin = in_copy(spec.origin)
        return spec_from_file_location(spec.name, origin) if os.path.exists(origin) else None


def enter_copy() -> bool:
    """Reports whether anything had to be led to the copy."""
    before = [*sys.path, *sys.meta_path]
    sys.path[:] = [in_copy(entry) for entry in sys.path]
    sys.meta_path[:] = [Redirected(f) if "editable" in getattr(f, "__module__", "") else f for f in sys.meta_path]
    return before != [*sys.path, *sys.meta_path]


def step_aside() -> None:
    """Gives the tests the PYTHONPATH that they would have without Flywheel,
    unless the programs that they start must be led to the copy too."""
    if LEADS_TO_COPY:
        return
    rest = [entry for entry in os.environ.pop("PYTHONPATH", "").split(":") if entry != HERE]
    if any(rest):
        os.environ["PYTHONPATH"] = ":".join(rest)


class UnittestWatch:
    """Waits for unittest's import, so that other programs do not pay for it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == "unittest.case" and "unittest.result" in sys.modules:
            load("flywheel_unittest", [HERE]).watch(sys.modules["unittest.result"].TestResult, step_aside)
        return None


def load(name: str, path: list[str]) -> Any:
    spec = PathFinder.find_spec(name, path)
    if spec is None or spec.loader is None:
        return None
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


HERE = os.path.dirname(__file__)
LEADS_TO_COPY = "FLYWHEEL_COPY" in os.environ and enter_copy()
sys.modules["flywheel_site"] = sys.modules[__name__]
if "FLYWHEEL_TEST_RECORDS" in os.environ:
    sys.meta_path.insert(0, UnittestWatch())
# This file has taken the place of the installation's own, if there is one.
load("sitecustomize", sys.path[sys.path.index(HERE) + 1 :])
