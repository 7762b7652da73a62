"""Made-up Debian packages in a local repository. Only for a throwaway host: it replaces apt's and dpkg's state.

As a program, it makes such a host from lines on stdin: NAME[:ARCHITECTURE] VERSION, and then any number of
`; Field: value`. A field in lower case is a file of the control archive, such as `postinst: exit 1`.
"""

import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

REPOSITORY = Path("/repository")
DATABASE = Path("/var/lib/dpkg")
NATIVE = subprocess.run(["dpkg", "--print-architecture"], capture_output=True, text=True, check=True).stdout.strip()
FOREIGN = "i386"
SCRIPTS = ["preinst", "postinst", "prerm", "postrm"]
SCRIPT = """#!/bin/sh
echo "{name} {script} $1" >>/run/scripts
[ ! -e /run/cut-{name}-{script} ] || kill -9 $PPID
[ ! -e /run/fail-{name}-{script} ] || exit 1
{more}
"""


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for folder in sorted({parent for path in files for parent in Path(path).parents}):
            entry = tarfile.TarInfo(f"./{folder}" if folder.name else ".")
            entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry)
        for path, text in files.items():
            entry = tarfile.TarInfo(f"./{path}")
            entry.size, entry.mode = len(text), 0o755 if path in SCRIPTS else 0o644
            tar.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def file_of(name, version):
    return REPOSITORY / f"{name}_{version}.deb".replace(":", "_")


def build(full_name, version, **fields):
    """Returns its entry for the index. Its version is in /opt/NAME/ARCHITECTURE and in /etc/made-up/NAME.ARCHITECTURE.

    Its scripts add a line to /run/scripts. One fails while there is a /run/fail-NAME-SCRIPT, and kills dpkg, as a power
    cut would, while there is a /run/cut-NAME-SCRIPT.
    """
    name, _, architecture = full_name.partition(":")
    architecture = {"": "all", "native": NATIVE}.get(architecture, architecture)
    stanza = {"Package": name, "Version": version, "Architecture": architecture, "Maintainer": "nobody",
              **{key: value for key, value in fields.items() if not key.islower()}, "Description": "made up"}
    control = "".join(f"{key}: {value}\n" for key, value in stanza.items())
    settings = f"etc/made-up/{name}.{architecture}"
    members = {
        "debian-binary": b"2.0\n",
        "control.tar": archive({"control": control, "conffiles": f"/{settings}\n",
                                **{key: f"{value}\n" for key, value in fields.items() if key.islower()},
                                **{key: SCRIPT.format(name=name, script=key, more=fields.get(key, ""))
                                   for key in SCRIPTS}}),
        "data.tar": archive({f"opt/{name}/{architecture}": f"{version}\n", settings: f"{version}\n"})}
    content = b"!<arch>\n" + b"".join(f"{member:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n".encode() + data
                                      for member, data in members.items())
    path = file_of(full_name, version)
    path.write_bytes(content)
    return f"{control}Filename: {path.name}\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n\n"


def empty(folder):
    for path in Path(folder).glob("*"):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def forget_installed():
    for folder in [DATABASE, "/opt"]:
        empty(folder)
    for folder in ["info", "updates", "triggers"]:
        (DATABASE / folder).mkdir()
    # Debian 11's apt tells architectures apart only if dpkg is on record.
    (DATABASE / "status").write_text(f"Package: dpkg\nStatus: install ok installed\nArchitecture: {NATIVE}\n"
                                     "Version: 1.20\nMaintainer: nobody\nDescription: made up\n")
    (DATABASE / "info/dpkg.list").touch()
    (DATABASE / "arch").write_text(f"{NATIVE}\n{FOREIGN}\n")
    for path in [Path("/var/lib/apt/extended_states"), *Path("/etc/made-up").glob("*")]:
        path.unlink(missing_ok=True)


def publish(packages):
    """Leaves nothing installed but dpkg, and these on offer: each a name, a version and further fields."""
    for folder in [DATABASE, "/opt", "/etc/apt", "/var/lib/apt", "/var/cache/apt", "/var/log/apt", REPOSITORY]:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "X-mount.mkdir,mode=0755", "tmpfs", folder], check=True)
    for folder in ["apt.conf.d", "preferences.d", "sources.list.d"]:
        Path("/etc/apt", folder).mkdir()
    forget_installed()
    (REPOSITORY / "Packages").write_text("".join(build(name, version, **fields) for name, version, fields in packages))
    Path("/etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{REPOSITORY} ./\n")
    subprocess.run(["apt-get", "-qq", "update"], check=True)


def parse(text):
    for line in filter(str.strip, text.splitlines()):
        package, *fields = line.split("; ")
        yield (*package.split(), dict(field.split(": ", 1) for field in fields))


if __name__ == "__main__":
    publish(parse(sys.stdin.read()))
