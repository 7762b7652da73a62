"""Fixtures for every test. A test that uses `build`, `agent` or `site` runs once for each --flavour."""

import collections
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from _pytest.reports import TestReport  # pytest 6 has it nowhere else.
from xdist.scheduler import LoadScopeScheduling

sys.dont_write_bytecode = True
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.path.insert(0, str(Path(__file__).parent))
pytest.register_assert_rewrite("support")

from support import checkout, machine  # noqa: E402
from support.needs import lacking  # noqa: E402
from support.site import BUILDS, ROOT, THROWAWAY_HOST, WITH_SYSTEMD, Site  # noqa: E402

GROUP_MARK = " in the group "

os.umask(0o022)
# Apart from every status that the agent itself exits with.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def pytest_addoption(parser):
    parser.addoption("--flavour", action="append", choices=BUILDS, help="the build to test; release by default")


def pytest_configure(config):
    """Workers start later, and inherit all this."""
    if hasattr(config, "workerinput"):
        return
    config.checkout_before = checkout.snapshot(ROOT)
    folder = Path(tempfile.mkdtemp(prefix="agent-session-")).resolve()
    folder.chmod(0o755)
    config.add_cleanup(lambda: shutil.rmtree(folder))
    if not machine.isolate(folder):
        print("Without the right to mount, the tests see this machine's /etc/puppet and /etc/platform, if it has any.")


def pytest_generate_tests(metafunc):
    if "build" in metafunc.fixturenames:
        flavours = metafunc.config.getoption("flavour") or ["release"]
        if metafunc.definition.get_closest_marker("once"):
            flavours = ["release"]
        # Most of such a test's time goes to other programs, so to run it again is the first thing to save.
        again = [pytest.mark.slow] if {"throwaway_host", "broker"} & set(metafunc.fixturenames) else []
        builds = [pytest.param(name, marks=[] if name == "release" else again) for name in flavours]
        metafunc.parametrize("build", builds, indirect=True)


def pytest_collection_modifyitems(config, items):
    """A group takes minutes, so it starts first. The scheduler sees only names, so they get the group's."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))
    for item in items:
        if hasattr(config, "workerinput") and (group := item.get_closest_marker("xdist_group")):
            item._nodeid += GROUP_MARK + group.args[0]


class GroupScheduling(LoadScopeScheduling):
    """Runs the tests of a group on one worker. Debian 11's xdist has no `--dist loadgroup` to do so."""

    def _split_scope(self, nodeid):
        return nodeid.rpartition(GROUP_MARK)[2]


def pytest_xdist_make_scheduler(config, log):
    return GroupScheduling(config, log)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        lacking("needs root")


def pytest_sessionfinish(session):
    """A change to the checkout counts as one more failure."""
    before = getattr(session.config, "checkout_before", None)
    if before and (changed := checkout.changes(before, checkout.snapshot(ROOT))):
        message = f"the checkout changed while the tests ran: {' '.join(changed)}"
        session.config.hook.pytest_runtest_logreport(report=TestReport(
            "the checkout", ("", None, "the checkout"), {}, "failed", message, "teardown"))
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        count = collections.Counter({name: len(reports) for name, reports in reporter.stats.items()})
        skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed{skipped}")


@pytest.fixture
def build(request):
    """The folder of the build under test."""
    return BUILDS[request.param]


@pytest.fixture
def agent(build):
    return build / "agent"


@pytest.fixture
def folder():
    """A temporary folder that other users can enter, with a path short enough for a socket."""
    path = Path(tempfile.mkdtemp(prefix="agent-")).resolve()
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def site(folder, agent):
    return Site(folder, agent)


@pytest.fixture(scope="session")
def throwaway_host():
    """The command that makes a throwaway host. Skips the test where none can be made."""
    if os.geteuid() != 0:
        lacking("a throwaway host needs root")
    trial = subprocess.run([THROWAWAY_HOST, "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        lacking(f"cannot make a throwaway host here: {trial.stderr.strip()}")
    return THROWAWAY_HOST


@pytest.fixture
def throwaway(site, throwaway_host):
    """Site.throwaway of the `site` fixture."""
    return site.throwaway


@pytest.fixture(scope="session")
def systemd(throwaway_host):
    """Skips the test where systemd cannot boot on a throwaway host."""
    trial = subprocess.run([THROWAWAY_HOST, WITH_SYSTEMD, "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        lacking(f"cannot boot systemd here: {trial.stderr.strip()}")
