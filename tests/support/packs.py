"""Sites' listings and packs, made without the agent."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile


def digest(data):
    return hashlib.blake2b(data, digest_size=32).hexdigest()


def listing(folder):
    """The text whose digest is the site's."""
    text = b"manifest-agent site 1\n"
    for name, path in sorted((os.fsencode(path.relative_to(folder)), path) for path in folder.rglob("*")):
        if path.is_symlink():
            text += b"l %s\0%s\0" % (name, os.fsencode(os.readlink(path)))
        elif path.is_dir():
            text += b"d %s\0" % name
        else:
            content, kind = path.read_bytes(), b"x" if path.stat().st_mode & 0o100 else b"f"
            text += b"%s %s\0%d\0%s\0" % (kind, name, len(content), digest(content).encode())
    return text


def entry(name, content=b"", **fields):
    """One header with its content. The fields are those of tarfile.TarInfo, and may lie."""
    info = tarfile.TarInfo(name)
    for key, value in {"size": len(content), **fields}.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE)


def archive(*entries):
    return b"".join(entries) + bytes(2 * tarfile.BLOCKSIZE)


def zstd(data, *options):
    return subprocess.run(["zstd", "-q", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def names(pack):
    with tarfile.open(fileobj=io.BytesIO(zstd(pack.read_bytes(), "-d"))) as tar:
        return tar.getnames()


def make_current(state, folder):
    """Leaves the state folder as a rollout of this site does, and returns the digest."""
    text = listing(folder)
    store, name = state / "sites", digest(text)
    shutil.copytree(folder, store / name, symlinks=True)
    (store / f"{name}.listing").write_bytes(text)
    (store / "next").symlink_to(name)
    (store / "next").replace(store / "current")
    return name
