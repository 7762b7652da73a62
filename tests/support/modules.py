"""The public modules that the agent is compared on, and the manifests that use them. See docs/modules.md."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from support.catalogs import require_throwaway_host
from support.site import ROOT, WITH_SYSTEMD, run

DATA = ROOT / "tests/conformance/modules"
HOSTS = yaml.safe_load((DATA / "hosts.yaml").read_text())
NAMES = sorted(path.stem for path in DATA.glob("manifests/*.pp"))
LINES_SHOWN = 12
DEADLINE = 1800


def manifest_of(name):
    return DATA / f"manifests/{name}.pp"


def require_checkouts(modules, names=()):
    """Ends the program unless the folder has these modules. Without names, it must have all of the list."""
    listed = [line.split()[2] for line in (DATA / "modules.txt").read_text().splitlines() if line[0] != "#"]
    if missing := [name for name in names or listed if not (modules / name).is_dir()]:
        sys.exit(f"{modules} lacks these modules of {DATA / 'modules.txt'}: {' '.join(missing)}")


def download(packages, folder):
    """Fills the folder with these packages, and all that they need and this machine lacks."""
    done, wanted = folder / "downloaded", " ".join(packages)
    if not done.exists() or done.read_text() != wanted:
        (folder / "partial").mkdir(parents=True, exist_ok=True)
        run("apt-get", "install", "--yes", "--download-only", "--reinstall", "--no-install-recommends",
            "-o", "Debug::NoLocking=1", "-o", f"Dir::Cache::Archives={folder}", *packages, timeout=DEADLINE)
        done.write_text(wanted)
    return folder


def is_booted():
    return b"container=throwaway" in Path("/proc/1/environ").read_bytes().split(b"\0")


def boot(host, archive):
    """Prepares a throwaway host like one of hosts.yaml, with the downloaded packages on offer. Then it starts this
    program again under systemd."""
    require_throwaway_host()
    run(ROOT / "tests/support/local-archive", archive, timeout=DEADLINE)
    # The index of manuals takes longer to build than most packages to install.
    Path("/var/lib/man-db/auto-update").unlink(missing_ok=True)
    units = os.environ["UNITS"] = tempfile.mkdtemp()
    run("sh", "-c", host.get("setup", ""), timeout=DEADLINE)
    # with-systemd removes the machine's units, and apt does not bring back those of a package that is installed.
    files = run("dpkg-query", "--listfiles", *host["packages"], status=None).stdout
    for unit in re.findall(r"^(?:/usr)?/lib/systemd/system/[^/]+\.(?:service|timer)$", files, re.MULTILINE):
        shutil.copy(unit, units, follow_symlinks=False)
    os.execv(WITH_SYSTEMD, [WITH_SYSTEMD, sys.executable, *sys.argv])


def report(verdicts, what="modules"):
    """Prints each module's name, word and lines, and returns the exit status. A word in capitals is a failure."""
    words = []
    for name, word, lines in verdicts:
        print(f"{word:15}{name}", *(line[:400] for line in lines[:LINES_SHOWN]), sep="\n    ", flush=True)
        words.append(word)
    print(f"Of {len(words)} {what}: " + ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words))))
    return int(any(map(str.isupper, words)))
