"""Version 0.1, built from this project's history."""

import fcntl
import os
from pathlib import Path

import pytest

from support.site import ROOT, run

COMMIT = "0a33233473058e303d09a5c4469a4212c4c9334b"
SOURCES = ("Makefile", "mk", "agent", "manifests")
FOLDER = ROOT / "build/released"


def released_agent():
    """Builds it at first use. Skips the test, in CI too, where that cannot be done."""
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("version 0.1 builds on Debian 12 only")
    if run("git", "cat-file", "-e", COMMIT, cwd=ROOT, status=None).returncode != 0:
        pytest.skip(f"this checkout's history lacks version 0.1, commit {COMMIT[:7]}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / "built").exists():
            run("git", "archive", "--output", FOLDER / "source.tar", COMMIT, *SOURCES, cwd=ROOT)
            run("tar", "--extract", "--no-same-permissions", "--file", "source.tar", cwd=FOLDER)
            # The variables of the make that runs the tests are not for this one.
            run("env", "-i", f"PATH={os.environ['PATH']}", "make", "--always-make", f"-j{len(os.sched_getaffinity(0))}",
                "CFLAGS=-O0 -w", "all", cwd=FOLDER, timeout=300)
            (FOLDER / "built").touch()
    return FOLDER / "build/agent"
