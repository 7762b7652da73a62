"""SSH keys, as ssh-keygen reads them."""

import base64
import hashlib
import pwd
import shutil
from pathlib import Path

from common import lines_of, manifest, save, some, some_of, tool

TYPE = "ssh-ed25519"


def new_key(rng):
    return base64.b64encode(b"\0\0\0\x0b" + TYPE.encode() + b"\0\0\0\x20" + rng.randbytes(32)).decode()


def fingerprint(key):
    return "SHA256:" + base64.b64encode(hashlib.sha256(base64.b64decode(key)).digest()).decode().rstrip("=")


def authorized_key(rng):
    if "ann" not in (entry.pw_name for entry in pwd.getpwall()):
        tool("useradd", "-m", "ann")
    path, names = Path("/home/ann/.ssh/authorized_keys"), ["ann@laptop", "ann at work", "backup"]
    shutil.rmtree(path.parent, ignore_errors=True)
    old = {name: new_key(rng) for name in some(rng, names + ["theirs"], 0.6)}
    before = [rng.choice(["", "no-pty ", 'command="echo a, b" ']) + f"{TYPE} {key} {name}" for name, key in old.items()]
    before += some(rng, ["", f"# {TYPE} {new_key(rng)} backup"], 0.3)
    rng.shuffle(before)
    if before:
        path.parent.mkdir()
        save(rng, path, before)
        tool("chown", "-R", "ann:", path.parent)
    keys = {name: {"type": rng.choice([TYPE, "ed25519"]),
                   "key": rng.choice([new_key(rng), old.get(name, new_key(rng))]),
                   **some_of(rng, {"options": [["no-pty"], ['from="192.0.2.1,192.0.2.2"', "restrict"]]})}
            if rng.random() < 0.7 else {"ensure": "absent"} for name in some(rng, names, 0.8)}
    purges = rng.random() < 0.2
    yield manifest(rng, [("ssh_authorized_key", name, {"user": "ann", **key}) for name, key in keys.items()] +
                   [("user", "ann", {"purge_ssh_keys": True})] * purges)
    present = {name: key for name, key in keys.items() if "key" in key}
    expected = [key["key"] for key in present.values()]
    expected += [key for name, key in old.items() if name not in keys and not purges]
    listed = tool("ssh-keygen", "-lf", path, status=None).splitlines()
    assert sorted(line.split()[1] for line in listed if "SHA256" in line) == sorted(map(fingerprint, expected))
    after = lines_of(path) if path.exists() else []
    for name, key in present.items():
        assert f"{','.join(key.get('options', []))} {TYPE} {key['key']} {name}".strip() in after
        assert path.owner() == "ann"
    assert all(line in after for line in before if line[:1] in "#" or not purges and not line.endswith(tuple(keys)))


def sshkey(rng):
    path, names = Path("/etc/ssh/ssh_known_hosts"), ["git.example", "db.example", "[alt.example]:2222"]
    old = {name: (new_key(rng), some(rng, [f"old{number}.example"]))
           for number, name in enumerate(names) if rng.random() < 0.6}
    theirs = some(rng, ["", "# a remark", f"@cert-authority *.test {TYPE} {new_key(rng)}"])
    before = theirs + [f"{','.join([name, *aliases])} {TYPE} {key}" for name, (key, aliases) in old.items()]
    rng.shuffle(before)
    save(rng, path, before)
    keys = {name: {"key": new_key(rng), **some_of(rng, {"host_aliases": [[], [f"192.0.2.{names.index(name)}"]]})}
            if rng.random() < 0.7 else {"ensure": "absent"} for name in some(rng, names, 0.8)}
    purges = rng.random() < 0.2
    yield manifest(rng,
                   [("sshkey", name, {"type": rng.choice([TYPE, "ed25519"]), **key}) for name, key in keys.items()] +
                   [("resources", "sshkey", {"purge": True})] * purges)

    def known(name):
        found = tool("ssh-keygen", "-F", name, "-f", path, status=None).splitlines()
        return [line.split()[2] for line in found if TYPE in line]

    for name in names:
        key, old_aliases = old.get(name, (None, []))
        key = keys[name].get("key") if name in keys else None if purges else key
        aliases = keys.get(name, {}).get("host_aliases", old_aliases)
        for each in [name, *aliases, *old_aliases]:
            assert known(each) == ([key] if key and each in [name, *aliases] else []), (each, lines_of(path))
    assert all(line in lines_of(path) for line in theirs)
