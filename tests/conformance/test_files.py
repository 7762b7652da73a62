"""The file types beside real Puppet: from the same start, both must leave the same trees, and change or fail in
the same cases. All cases go into one manifest, since each start of Puppet costs seconds."""

import re
import shutil
from pathlib import Path

import pytest

from support.puppet import RELEASE
from support.ruby import use_debian_modules
from support.site import BUILDS, Site
from support.trees import snapshot

PLAYGROUND = "/srv/cases"
# Its second run removes what its first one made, under Puppet too.
UNSETTLED = {"tidy-spares-what-the-run-makes"}
if RELEASE == "5.5":
    # Debian 11's inifile does not wait for its directory, so these need a second run.
    UNSETTLED |= {"autorequire", "ini-before-its-directory"}


def read_cases():
    text = Path(__file__).with_name("file_cases.txt").read_text()
    cases = {}
    for name, body in re.findall(r"^== (\S+)\n((?:(?!== ).*\n)*)", text, re.MULTILINE):
        lines = body.splitlines()
        cases[name] = ("\n".join(line[2:] for line in lines if line.startswith("$ ")),
                       "\n".join(line for line in lines if not line.startswith("$ ")))
    if RELEASE == "5.5":
        del cases["too-many-files"]  # It has no `max_files`.
    return cases


CASES = read_cases()
pytestmark = pytest.mark.xdist_group("file-conformance")


def class_of(name):
    return "case_" + name.replace("-", "_")


def events(log, name):
    """Whether the log tells of a change, and of a failure, in the case."""
    lines = [line for line in log.splitlines() if f"/Stage[main]/{class_of(name).capitalize()}/" in line]
    return {"failed": any(line.startswith("Error") for line in lines),
            "changed": any(re.match(r"Notice: (?!.*(has failures|Not removing))", line) for line in lines)}


def without_layout(tree):
    """Puppet writes a hosts file anew, under a header. The agent keeps the lines that it does not own."""
    if "hosts" in tree:
        *meta, text, attributes = tree["hosts"]
        lines = [line.split() for line in text.splitlines() if not line.startswith(b"# HEADER")]
        tree["hosts"] = (*meta, lines, attributes)
    return tree


@pytest.fixture(scope="module")
def results(tmp_path_factory, throwaway_host):
    if not shutil.which("puppet"):
        pytest.skip("Puppet is not installed")
    site = Site(tmp_path_factory.mktemp("files"), BUILDS["release"] / "agent")
    site.write("modules/sample/files/note", "from a module\n")
    use_debian_modules(site, "stdlib", "concat", "inifile", "host_core")
    site.write("setup", "".join(f"mkdir {PLAYGROUND}/{name}; cd {PLAYGROUND}/{name}\n{setup}\n"
                                for name, (setup, _) in CASES.items()).encode())
    site.write("site.pp", "".join(f"class {class_of(name)} {{\n$d = '{PLAYGROUND}/{name}'\n{code}\n}}\n"
                                  f"include {class_of(name)}\n" for name, (_, code) in CASES.items()).encode())
    site.throwaway(f"""
        start() {{ rm -rf {PLAYGROUND}; mkdir {PLAYGROUND}; bash -e setup; }}
        start
        puppet apply --color=false --modulepath modules site.pp &>puppet.log
        cp -a {PLAYGROUND} puppet
        start
        agent apply site.pp &>agent.log || true
        cp -a {PLAYGROUND} agent
        agent apply site.pp &>again.log || true
    """, timeout=600)
    return site.root


@pytest.mark.parametrize("name", CASES)
def test_case(results, name):
    logs = {tool: (results / f"{tool}.log").read_text() for tool in ("puppet", "agent", "again")}
    assert "Applied catalog" in logs["puppet"], logs["puppet"]
    assert "Applied catalog" in logs["agent"], logs["agent"]
    assert without_layout(snapshot(results / "agent" / name)) == without_layout(snapshot(results / "puppet" / name))
    assert events(logs["agent"], name) == events(logs["puppet"], name)
    assert events(logs["again"], name)["changed"] == (name in UNSETTLED)
