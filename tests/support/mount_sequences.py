"""On a throwaway host: random tables, mounts and declarations, judged by findmnt, statvfs and the files in sight.

    mount_sequences.py AGENT CONFIG SEEDS
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

FSTAB = Path("/etc/fstab")
FLAGS = {"ro": os.ST_RDONLY, "nosuid": os.ST_NOSUID, "nodev": os.ST_NODEV, "noexec": os.ST_NOEXEC,
         "noatime": os.ST_NOATIME}
OTHER_LINES = ["# disks", " ", "UUID=1   /data  ext4 defaults 0 2", "/dev/a none swap sw"]
STEPS_PER_SEED = 3


def call(*words, check=True):
    return subprocess.run([str(word) for word in words], check=check, capture_output=True, text=True)


def escaped(text):
    return str(text).replace(" ", r"\040")


class Host:
    def __init__(self, seed, agent):
        self.random, self.agent = random.Random(seed), agent
        self.root = Path(f"/srv/{seed}")
        self.root.mkdir()
        call("mount", "-t", "tmpfs", "-o", "sync", "tmpfs", self.root)
        self.point = self.root / self.random.choice(["point", "mount point"])
        self.sources = [self.root / "one", self.root / "two words"]
        for folder in self.point, *self.sources:
            folder.mkdir()
        (self.root / "link").symlink_to(".")
        self.name = self.random.choice([self.point, self.root / "link" / self.point.name])
        self.others = self.random.sample(OTHER_LINES, self.random.randint(0, len(OTHER_LINES)))

    def entry(self):
        """A device, a type and options."""
        flags = self.random.sample(list(FLAGS), self.random.randint(0, 3))
        if self.random.random() < 0.5:
            return self.random.choice(self.sources), "none", [self.random.choice(["bind", "rbind"]), *flags]
        return "none", self.random.choice(["tmpfs", "ramfs"]), flags or ["defaults"]

    def start(self):
        lines = list(self.others)
        device, kind, options = self.entry()
        if listed := self.random.random() < 0.7:
            lines.insert(self.random.randint(0, len(lines)),
                         f"{escaped(device)} {escaped(self.name)}\t{kind}  {','.join(options)}")
        FSTAB.write_text("\n".join(lines) + self.random.choice(["", "\n"]) * bool(lines))
        if listed and self.random.random() < 0.7:
            call("mount", self.name)
        for _ in range(self.random.choice([0, 0, 1, 2])):
            device, kind, options = self.entry()
            call("mount", "-t", kind, "-o", ",".join(options), device, self.point)

    def mounted(self):
        rows = json.loads(call("findmnt", "--json", "--list", "-o", "TARGET,FSTYPE,FSROOT,MAJ:MIN,VFS-OPTIONS").stdout)
        return sorted((row for row in rows["filesystems"] if row["target"] == str(self.point)), key=str)

    def listed(self):
        rows = call("findmnt", "--fstab", "--json", "-o", "SOURCE,TARGET,FSTYPE,OPTIONS", check=False).stdout
        return [(row["source"], row["fstype"], row["options"])
                for row in json.loads(rows or "{}").get("filesystems", []) if row["target"] == str(self.name)]

    def apply(self, code):
        done = call(*self.agent, "--detailed-exitcodes", "-e", code, check=False)
        print(code, done.stdout, done.stderr, sep="\n")
        return done.returncode

    def check_mounted(self, device, kind, options):
        assert self.mounted()
        if kind == "none":
            assert self.point.samefile(device)
        else:
            assert call("stat", "-f", "-c", "%T", self.point).stdout.strip() == kind
            assert self.point.stat().st_dev != self.root.stat().st_dev
        flags = os.statvfs(self.point).f_flag
        assert all(flags & FLAGS[name] for name in options if name in FLAGS)
        assert bool(flags & os.ST_RDONLY) == ("ro" in options)

    def step(self):
        """Applies one declaration, and tells whether it succeeded."""
        ensure = self.random.choice(["mounted"] * 4 + ["present", "unmounted", "absent"])
        device, kind, options = self.entry()
        if is_broken := ensure == "mounted" and self.random.random() < 0.15:
            device, kind, options = self.random.choice([("none", "no-such-type", ["defaults"]),
                                                        ("none", "tmpfs", ["size=wrong"]),
                                                        (self.root / "absent", "none", ["bind", "nofail"])])
        spell = self.random.choice([str, escaped])
        code = (f"mount {{ '{spell(self.name)}{self.random.choice(['', '/'])}': ensure => {ensure}, "
                f"device => '{spell(device)}', fstype => '{kind}', options => '{','.join(options)}' }}")
        table, mounted, source_flags = FSTAB.read_bytes(), self.mounted(), os.statvfs(self.root).f_flag
        seen = self.point.stat()
        busy = os.open(self.point, os.O_RDONLY) if mounted and self.random.random() < 0.15 else None
        status = self.apply(code)
        if busy is not None:
            os.close(busy)

        assert os.statvfs(self.root).f_flag == source_flags
        assert [line for line in FSTAB.read_text().splitlines() if "point" not in line] == self.others
        if status not in (0, 2):
            assert is_broken or busy is not None
            assert (FSTAB.read_bytes(), self.mounted()) == (table, mounted)
            assert os.path.samestat(seen, self.point.stat())
            return False
        assert not is_broken
        assert self.listed() == ([] if ensure == "absent" else [(str(device), kind, ",".join(options))])
        if ensure == "mounted":
            self.check_mounted(device, kind, options)
        elif ensure == "present":
            assert len(self.mounted()) == len(mounted) and os.path.samestat(seen, self.point.stat())
        else:
            assert not self.mounted()
        table, mounted = FSTAB.read_bytes(), self.mounted()
        assert self.apply(code) == 0 and (FSTAB.read_bytes(), self.mounted()) == (table, mounted)
        return True


def main(agent, config, seeds):
    results = []
    for seed in range(int(seeds)):
        host = Host(seed, [agent, "apply", "--config", config])
        host.start()
        print(f"Seed {seed}", FSTAB.read_text(), host.mounted(), sep="\n")
        results += [host.step() for _ in range(STEPS_PER_SEED)]
        call("umount", "--lazy", host.root)
    print(f"{sum(results)} of {len(results)} succeeded")
    assert sum(results) > 0.7 * len(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
