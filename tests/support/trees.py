"""Snapshots of directory trees, and seeded random changes to them."""

import os
import stat
from pathlib import Path

OWNERS = [0, 1, 2] if os.geteuid() == 0 else [os.geteuid()]
GROUPS = [0, 1, 2] if os.geteuid() == 0 else [os.getegid()]
NAMES = ["a", "b", "c d", "é", ".e"]
FILE_MODES = [0o600, 0o640, 0o644, 0o755, 0o4755]
DIRECTORY_MODES = [0o700, 0o750, 0o755, 0o1777, 0o2775]


def describe(path):
    """The kind, owner, group, mode, content or target, and extended attributes of one file."""
    status = path.lstat()
    kind = stat.filemode(status.st_mode)[0]
    body = path.read_bytes() if kind == "-" else os.readlink(path) if kind == "l" else None
    names = os.listxattr(path, follow_symlinks=False)
    attributes = {name: os.getxattr(path, name, follow_symlinks=False) for name in names}
    return kind, status.st_uid, status.st_gid, f"{stat.S_IMODE(status.st_mode):04o}", body, attributes


def snapshot(root):
    """Describes all that is below the directory, by relative path."""
    return {str((Path(parent) / name).relative_to(root)): describe(Path(parent) / name)
            for parent, folders, files in os.walk(root) for name in folders + files}


def mode_of(path):
    return describe(path)[3]


def temporary_files(root):
    return [name for name in snapshot(root) if ".agent-tmp-" in name]


def without_temporary_files(tree):
    return {name: entry for name, entry in tree.items() if ".agent-tmp-" not in name}


def grow(random, folder, depth=2):
    """Fills the folder with random files, links and folders."""
    for name in random.sample(NAMES, random.randint(1, len(NAMES))):
        path = folder / name
        kind = random.choice("fffldd" if depth else "fffl")
        if kind == "f":
            path.write_bytes(random.randbytes(random.choice([0, 5, 40000])))
        elif kind == "l":
            path.symlink_to(random.choice(NAMES + ["..", "/nowhere"]))
        else:
            path.mkdir()
            grow(random, path, depth - 1)
        os.lchown(path, random.choice(OWNERS), random.choice(GROUPS))
        if kind != "l":
            path.chmod(random.choice(FILE_MODES if kind == "f" else DIRECTORY_MODES))


def random_steps(random, folder, depth=2):
    """Steps of a YAML class that make random changes below the folder, whatever is there."""
    steps = []
    for name in random.sample(NAMES, random.randint(2, len(NAMES))):
        path = folder / name
        file = {"title": str(path), "force": True}
        kind = random.choice(["file", "file", "link", "absent", "meta"] + ["directory"] * 2 * depth)
        if kind != "meta":
            file["ensure"] = kind
        if kind == "file":
            file["content"] = f"{random.random()}\n" * random.randint(0, 3)
        if kind == "link":
            file["target"] = random.choice(NAMES + [".."])
        if kind in ("directory", "meta") and random.random() < 0.5:
            file.update(recurse=True, purge=random.random() < 0.6)
        if random.random() < 0.6:
            file.update(owner=random.choice(OWNERS), group=random.choice(GROUPS))
        if random.random() < 0.6:
            file["mode"] = random.choice(["0600", "0644", "2750", "g+w", "u=rwX,go="])
        steps.append({"file": file})
        if kind == "directory":
            steps += random_steps(random, path, depth - 1)
    return steps
