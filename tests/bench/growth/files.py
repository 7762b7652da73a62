"""Files, folders and links: many of them, and in trees that are wide or deep."""

import functools
import hashlib
import os
import subprocess

from growth import applying, row


def remove(*paths):
    subprocess.run(["rm", "-rf", *paths], check=True)


def listing(top, form="%P %y %s %l"):
    found = subprocess.run(["find", top, "-mindepth", "1", "!", "-type", "d", "-printf", form + "\n",
                            "-o", "-printf", "%P\n"], capture_output=True, check=True)
    return sorted(found.stdout.splitlines())


def make_tree(top, count, shape):
    """`count` folders with a file in each: side by side, or each in the one before."""
    top.mkdir()
    folder = str(top)
    for number in range(count):
        folder = f"{folder}/d" if shape == "deep" else f"{top}/d{number}"
        os.mkdir(folder)
        with open(f"{folder}/f", "w") as file:
            file.write(f"{number}\n")


def manifest(site, code):
    return site.write("site.pp", code)


def many_new(site, count, attributes, is_right):
    top = site.out / "top"
    code = "".join(f"file {{ '{top}/n{number}': {attributes} }}\n" for number in range(count))

    def prepare():
        remove(top)
        top.mkdir()

    def check():
        assert len(os.listdir(top)) == count and all(map(is_right, top.iterdir()))
    return applying(site, manifest(site, code), prepare=prepare, check=check)


for name, attributes, is_right in [
    ("new-files", "content => 'text'", lambda path: path.read_text() == "text"),
    ("new-folders", "ensure => directory", lambda path: path.is_dir()),
    ("new-links", "ensure => link, target => '/etc'", lambda path: os.readlink(path) == "/etc"),
]:
    row(name, 500, types=("file",))(functools.partial(many_new, attributes=attributes, is_right=is_right))


def copy(site, count, shape, is_new):
    source, top = site.root / "source", site.out / "top"
    make_tree(source, count, shape)
    expected = listing(source)

    def check():
        assert listing(top) == expected
    return applying(site, manifest(site, f"file {{ '{top}': source => '{source}', recurse => true }}\n"),
                    prepare=lambda: is_new and remove(top), check=check)


def modes(site, count, shape):
    top = site.out / "top"
    make_tree(top, count, shape)

    def check():
        assert not subprocess.run(["find", top, "-perm", "/o=rwx"], capture_output=True, check=True).stdout
    return applying(site, manifest(site, f"file {{ '{top}': mode => '0640', recurse => true }}\n"),
                    prepare=lambda: subprocess.run(["chmod", "-R", "o+r", top], check=True), check=check, rounds=3)


def emptying(site, count, shape, code):
    top = site.out / "top"

    def prepare():
        remove(top)
        make_tree(top, count, shape)

    def check():
        assert not top.exists() or not os.listdir(top)
    return applying(site, manifest(site, code), prepare=prepare, check=check, rounds=3)


for shape, small in {"wide": 300, "deep": 100}.items():
    row(f"{shape}-copy-new", small, types=("file",))(functools.partial(copy, shape=shape, is_new=True))
    row(f"{shape}-copy-right", small, types=("file",))(functools.partial(copy, shape=shape, is_new=False))
    row(f"{shape}-modes", small, types=("file",))(functools.partial(modes, shape=shape))
    for name, kind, attributes in [
        ("purge", "file", "ensure => directory, recurse => true, purge => true, force => true"),
        ("removal", "file", "ensure => absent, force => true"),
        ("tidy", "tidy", "recurse => true, rmdirs => true"),
    ]:
        code = f"{kind} {{ '@OUT@/top': {attributes} }}\n"
        row(f"{shape}-{name}", small, types=(kind,))(functools.partial(emptying, shape=shape, code=code))


@row("filebucket", 100, types=("filebucket",))
def backups(site, count):
    bucket, files = site.root / "bucket", [site.out / f"f{number}" for number in range(count)]
    code = f"filebucket {{ 'kept': path => '{bucket}' }}\n" + "".join(
        f"file {{ '{file}': content => 'new', backup => 'kept' }}\n" for file in files)

    def prepare():
        remove(bucket)
        for file in files:
            file.write_text(file.name)

    def check():
        kept = {path.parent.name for path in bucket.rglob("contents")}
        assert kept == {hashlib.sha256(file.name.encode()).hexdigest() for file in files}
        assert all(file.read_text() == "new" for file in files)
    return applying(site, manifest(site, code), prepare=prepare, check=check, rounds=3)


@row("secrets", 500)
def secrets(site, count):
    """Each step has a Sensitive value of its own, and logs a line in which it must be masked."""
    code = "".join(f"$s{number} = Sensitive('pass-{number * 7919:08x}-word')\n"
                   f"notify {{ 'n{number}': message => \"is ${{s{number}.unwrap}} here\" }}\n"
                   for number in range(count))

    def check():
        logs = "".join(path.read_text() for path in (site.root / "log").rglob("*") if path.is_file())
        assert "-word" not in logs and logs.count(" here") >= count
    return applying(site, manifest(site, code), prepare=lambda: remove(site.root / "log"), check=check)
