"""The script behind `make demo`."""

import os
import re
import shutil

import pytest

from support.site import ROOT, run

NOBODY = 65534


def check_demo(done, temporary):
    raised, cleared = done.stdout.split("the alarm is cleared")
    assert "250.001" in raised and "250.001" not in cleared
    assert "--oidc-issuer-url=https://login.example.org/dex" in raised
    modes = re.findall(r"^(\d+) /.*$", raised, re.MULTILINE)
    assert len(modes) >= 3 and set(modes) == {"600"}
    assert list(temporary.iterdir()) == []


def test_the_demo_raises_and_clears_the_alarm_and_leaves_nothing(agent, folder):
    check_demo(run(ROOT / "scripts/demo", agent, env={"TMPDIR": str(folder)}), folder)


@pytest.mark.root
@pytest.mark.once
def test_the_demo_needs_no_privilege(build, folder):
    checkout, temporary = folder / "checkout", folder / "tmp"
    for part in ("scripts", "hieradata", "manifests", "tests/support/stand-ins"):
        shutil.copytree(ROOT / part, checkout / part)
    for program in build.glob("agent*"):
        shutil.copy(program, checkout)
    temporary.mkdir()
    os.chown(temporary, NOBODY, NOBODY)
    done = run(checkout / "scripts/demo", checkout / "agent", cwd=folder, user=NOBODY, group=NOBODY, extra_groups=[],
               env={"TMPDIR": str(temporary), "HOME": str(temporary), "PATH": "/usr/bin:/bin"})
    check_demo(done, temporary)
