"""Records each test's result. Loaded as an entry point, which pytest does
without if PYTHONPATH is changed; a plugin asked for by name would be an error."""

import json
import os
import sys

VARIABLE = "FLYWHEEL_TEST_RECORDS"


def pytest_configure(config):
    # Keep out of the header's list of plugins.
    listed = getattr(config.pluginmanager, "_plugin_distinfo", [])
    listed[:] = [p for p in listed if getattr(p[0], "__name__", "") != __name__]
    # Taken away, so that xdist's workers and a pytest that a test starts are silent.
    path = os.environ.pop(VARIABLE, None)
    if not path:
        return
    if "flywheel_site" in sys.modules:
        sys.modules["flywheel_site"].step_aside()
    try:
        config.pluginmanager.register(Recorder(config, path))
    except OSError:
        pass


class Recorder:
    def __init__(self, config, path):
        self.path = path
        self.root = os.path.realpath(str(getattr(config, "rootpath", None) or config.rootdir))
        # Bound now: tests mock open, os and json.
        self.file = open(path, "ab", buffering=0)
        self.encode = json.JSONEncoder().encode
        self.pid = os.getpid()

    def record(self, op, nodeid, run=False):
        file, _, name = nodeid.partition("::")
        entry = {"op": op, "suite": self.root + "/" + file, "name": name[:1000]}
        if run:
            entry["run"] = "%d %s" % (self.pid, nodeid[:2000])
        try:
            self.file.write((self.encode(entry) + "\n").encode())
        except (OSError, ValueError):
            pass

    def pytest_collectreport(self, report):
        if report.failed:
            self.record("fail", report.nodeid.partition("::")[0])

    def pytest_deselected(self, items):
        for item in items:
            self.record("skip", getattr(item, "nodeid", ""))

    def pytest_runtest_logstart(self, nodeid):
        self.record("start", nodeid, run=True)

    def pytest_runtest_logreport(self, report):
        if report.failed or report.outcome == "rerun":
            self.record("fail", report.nodeid)
        elif report.skipped or hasattr(report, "wasxfail"):
            self.record("skip", report.nodeid)
        elif report.when == "call":
            self.record("pass", report.nodeid)

    def pytest_runtest_logfinish(self, nodeid):
        self.record("", nodeid, run=True)

    def pytest_unconfigure(self):
        self.file.close()
        os.environ[VARIABLE] = self.path
