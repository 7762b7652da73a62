"""The public modules that the agent is compared on, and the manifests that use them. See docs/modules.md."""

import sys

import yaml

from support.site import ROOT

DATA = ROOT / "tests/conformance/modules"
HOSTS = yaml.safe_load((DATA / "hosts.yaml").read_text())
NAMES = sorted(path.stem for path in DATA.glob("manifests/*.pp"))
LINES_SHOWN = 12


def manifest_of(name):
    return DATA / f"manifests/{name}.pp"


def require_checkouts(modules, names=()):
    """Ends the program unless the folder has these modules. Without names, it must have all of the list."""
    listed = [line.split()[2] for line in (DATA / "modules.txt").read_text().splitlines() if line[0] != "#"]
    if missing := [name for name in names or listed if not (modules / name).is_dir()]:
        sys.exit(f"{modules} lacks these modules of {DATA / 'modules.txt'}: {' '.join(missing)}")


def report(verdicts, what="modules"):
    """Prints each module's name, word and lines, and returns the exit status. A word in capitals is a failure."""
    words = []
    for name, word, lines in verdicts:
        print(f"{word:15}{name}", *(line[:400] for line in lines[:LINES_SHOWN]), sep="\n    ", flush=True)
        words.append(word)
    print(f"Of {len(words)} {what}: " + ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words))))
    return int(any(map(str.isupper, words)))
