"""Applies random declarations to random states of dpkg, and looks at the result. Only for a throwaway host.

Its arguments are the first seed, the number of seeds, and the command that applies.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

from support import debs

VERSIONS = ["1.0-1", "1.0-2", "2.0-1"]
# What each `ensure` accepts.
ACCEPTED = {"present": VERSIONS, "latest": ["2.0-1"], "1.0-1": ["1.0-1"], "1.0*": VERSIONS[:2],
            ">1.0-1 <3": VERSIONS[1:], ("1.0-2", "2.0-1"): VERSIONS[1:], "absent": [], "purged": []}
LIBRARY = {"Multi-Arch": "same"}
# By the name that is declared: the package, and its fields. "a1.2" is a regular expression that finds "a112".
PACKAGES = {"a1.2": ("a1.2:all", {}), "a112": ("a112:all", {"triggers": "interest /opt/a1.2"}), "g++": ("g++:all", {}),
            "tool:native": (f"tool:{debs.NATIVE}", {}), "game": (f"game:{debs.FOREIGN}", {}),
            "lib": (f"lib:{debs.NATIVE}", LIBRARY), "virtual": ("provider:all", {"Provides": "virtual"})}
PARTNERS = {"left": "right", "right": "left"}
BYSTANDER = f"other-lib:{debs.FOREIGN}"


def offers():
    for version in VERSIONS:
        yield from ((package, version, fields) for package, fields in PACKAGES.values())
        yield from ((f"{name}:all", version, {"Depends": f"{partner} (= {version})"})
                    for name, partner in PARTNERS.items())
    yield from ((name, VERSIONS[0], LIBRARY) for name in [BYSTANDER, "other-lib:native"])


def dpkg(*arguments, flag="none", text=None):
    Path("/run", flag).touch()
    subprocess.run(["dpkg", "--force-confnew", *map(str, arguments)], input=text, capture_output=True, text=True)
    Path("/run", flag).unlink()


def spoil(dice, package):
    """Takes dpkg itself into one of its states."""
    name, file = package.split(":")[0], debs.file_of(package, dice.choice(VERSIONS))
    if dice.random() < 0.6:
        dpkg("--no-triggers", "-i", debs.file_of(package, dice.choice(VERSIONS)))
    dice.choice([lambda: None] * 5 + [
        lambda: dpkg("-r", package), lambda: dpkg("--unpack", file),
        lambda: dpkg("-i", file, flag=f"cut-{name}-preinst"), lambda: dpkg("-i", file, flag=f"cut-{name}-postinst"),
        lambda: dpkg("-i", file, flag=f"fail-{name}-postinst"), lambda: dpkg("-r", package, flag=f"cut-{name}-prerm"),
        lambda: dpkg("-r", package, flag=f"fail-{name}-postrm")])()
    if dice.random() < 0.12:
        dpkg("--set-selections", text=f"{package} hold\n")


def probe():
    """By package: whether it is held, its state, and the version of its files."""
    listing = subprocess.run(["dpkg-query", "-W", "-f", "${Package}:${Architecture} ${Status}\n"],
                             capture_output=True, text=True, check=True).stdout
    found = {}
    for package, selection, flag, state in map(str.split, listing.splitlines()):
        file = Path("/opt", *package.split(":"))
        found[package] = (selection == "hold", state if flag == "ok" else flag,
                          file.read_text().strip() if file.exists() else None)
    return found


def declare(dice):
    """By name: the package, `ensure` and `mark`."""
    steps = {}
    for name in dice.sample(sorted(PACKAGES), dice.randint(2, len(PACKAGES))):
        ensure = dice.choice(list(ACCEPTED))
        steps[name] = (PACKAGES[name][0], ensure, dice.choice([None, None, "none", ACCEPTED[ensure] and "hold"]))
    if dice.random() < 0.5:
        version = dice.choice(["1.0-1", "latest"])
        steps.update({name: (f"{name}:all", version, None) for name in PARTNERS})
    if dice.random() < 0.5:
        steps["other-lib"] = (f"other-lib:{debs.NATIVE}", dice.choice(["present", "purged"]), None)
    if dice.random() < 0.15:
        steps[dice.choice(["a1.", "tool+"])] = (None, "present", None)
    return dict(dice.sample(sorted(steps.items()), len(steps)))


def manifest(steps):
    return "".join(f"package {{ '{name}': ensure => {list(ensure) if isinstance(ensure, tuple) else repr(ensure)}"
                   f"{f', mark => {mark}' if mark else ''}"
                   f"{', allow_virtual => true' if name == 'virtual' and not ACCEPTED[ensure] else ''} }}\n"
                   for name, (_, ensure, mark) in steps.items())


def is_as_declared(step, before, after):
    package, ensure, mark = step
    nothing = (False, "not-installed", None)
    held, state, version = after.get(package, nothing)
    if ACCEPTED[ensure]:
        return state == "installed" and version in ACCEPTED[ensure] and held == (
            mark == "hold" if mark else before.get(package, nothing)[0])
    if package == "provider:all" and state == "reinstreq":
        # dpkg learns what a package provides only once it is unpacked.
        return version is None
    return version is None and state in ["not-installed", *["config-files"] * (ensure == "absent")]


def try_seed(seed, command):
    """Returns whether the run succeeded."""
    dice = random.Random(seed)
    debs.forget_installed()
    dpkg("-i", debs.file_of(BYSTANDER, VERSIONS[0]),
         *(debs.file_of(f"{name}:all", VERSIONS[seed % 3]) for name in PARTNERS if seed % 2))
    for package, _ in dice.sample(list(PACKAGES.values()), len(PACKAGES)):
        spoil(dice, package)
    steps, before = declare(dice), probe()
    command = [*command, "--detailed-exitcodes", "-e", manifest(steps)]
    first = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    after = probe()
    story = f"seed {seed}\n{manifest(steps)}before: {before}\nafter: {after}\n{first.stdout}"

    failed = set(re.findall(r"^Error: .*?Package\[(.*?)\]: ", first.stdout, flags=re.M))
    assert first.returncode in ([4, 6] if failed else [0, 2]), story
    for name, step in steps.items():
        package, _, mark = step
        if name in failed:
            assert not package or (not mark and before.get(package, [False])[0]), f"{name} failed for nothing: {story}"
        else:
            assert is_as_declared(step, before, after), f"{name} is not as declared: {story}"
    declared = {package: mark for package, _, mark in steps.values()}
    assert set(after) <= {*before, *declared}, f"something else was installed: {story}"
    for package, (held, state, version) in before.items():
        if (package not in declared and state in ["installed", "config-files"]) or (held and not declared.get(package)):
            assert package in after and after[package][::2] == (held, version), f"{package} was changed: {story}"
    if not failed:
        Path("/run/scripts").write_text("")
        second = subprocess.run(command, capture_output=True, text=True)
        assert (second.returncode, probe(), Path("/run/scripts").read_text()) == (0, after, ""), story + second.stdout
    return not failed


def main(first, count, *command):
    debs.publish(offers())
    results = [try_seed(seed, command) for seed in range(int(first), int(first) + int(count))]
    print(f"{sum(results)} of {len(results)} runs succeeded")
    assert sum(results) > len(results) / 2


if __name__ == "__main__":
    main(*sys.argv[1:])
