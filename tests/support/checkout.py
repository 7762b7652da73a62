"""Tells whether the tests have written into the checkout."""

import os
from pathlib import Path

# Make and git write to these.
LEFT_OUT = {"build", ".git"}


def snapshot(root):
    """When each file and folder last changed. A folder's time also tells of a file that came and went."""
    times = {}
    for folder, folders, files in os.walk(root):
        if Path(folder) == root:
            folders[:], files = set(folders) - LEFT_OUT, set(files) - LEFT_OUT
        for path in [folder, *(os.path.join(folder, name) for name in files)]:
            times[os.path.relpath(path, root)] = os.lstat(path).st_ctime_ns
    return times


def changes(before, after):
    return sorted({name for name, _ in before.items() ^ after.items()})
