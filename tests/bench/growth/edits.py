"""Many steps that edit one file: when it is right already, and when each of them changes it."""

import ctypes
import functools
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

from growth import applying, row
from measure import Contender


def lines(pattern, head=""):
    """A text with one line for each step, whose number is {0}."""
    return lambda count: head + "".join(pattern.format(number) + "\n" for number in range(count))


def as_json(value):
    return lambda count: json.dumps({"top": {"first": 0, **{f"key{n}": value for n in range(count) if value}}},
                                    indent=2) + "\n"


@dataclass(frozen=True)
class Edits:
    """`step` is declared once for each $i, and edits $edited."""
    step: str
    before: Callable[[int], str]
    after: Callable[[int], str]
    path: Optional[str] = None
    once: str = ""


LINE = "file_line { \"l${i}\": path => $edited, line => \"key${i} = new\", %s }"
INI = "ini_setting { \"s${i}\": path => $edited, %s, value => new }"
DATA = "%s_setting { \"s${i}\": path => $edited, key => \"top.key${i}\", value => new }"
HOST = "host { \"web${i}\": target => $edited, ip => '192.0.2.1', host_aliases => \"alias${i}\" }"
EMPTY, OLD, NEW = (lambda count: ""), lines("key{0} = old"), lines("key{0} = new")
HOSTS = lines("192.0.2.1\tweb{0}\talias{0}")
YAML_HEAD = "top:\n  first: 0\n"

# By name: the types that it stands for, and the work.
WORK = {
    "file_line": (("file_line",), Edits(LINE % "", EMPTY, NEW)),
    "file_line-match": (("file_line",), Edits(LINE % 'match => "^#?\\\\s*key${i}\\\\s*="', OLD, NEW)),
    "file_line-absent": (("file_line",), Edits(LINE % "ensure => absent", lines("key{0} = new\n# {0}"),
                                               lines("# {0}"))),
    "file_line-after": (("file_line",), Edits(LINE % 'after => "^# key${i}:"', lines("# key{0}:"),
                                              lines("# key{0}:\nkey{0} = new"))),
    "ini_setting": (("ini_setting",), Edits(INI % 'section => main, setting => "key${i}"',
                                            lines("#key{0} = old", "[main]\n"),
                                            lines("#key{0} = old\nkey{0} = new", "[main]\n"))),
    "ini_setting-sections": (("ini_setting",), Edits(INI % 'section => "part${i}", setting => key',
                                                     lines("[part{0}]\nkey = old"), lines("[part{0}]\nkey = new"))),
    "host": (("host",), Edits(HOST, EMPTY, HOSTS)),
    "host-purge": (("host", "resources"), Edits(HOST, lambda count: lines("192.0.2.2 old{0}")(count) + HOSTS(count),
                                                HOSTS, "/etc/hosts", "resources { host: purge => true }")),
    "sshkey": (("sshkey",), Edits("sshkey { \"web${i}\": target => $edited, type => ssh-rsa, key => 'AAAB' }",
                                  lines("web{0} ssh-rsa AAAA"), lines("web{0} ssh-rsa AAAB"))),
    "ssh_authorized_key": (("ssh_authorized_key",), Edits(
        "ssh_authorized_key { \"key${i}\": target => $edited, user => root, type => ssh-rsa, key => 'AAAA' }",
        EMPTY, lines("ssh-rsa AAAA key{0}"))),
    "yaml_setting": (("yaml_setting",), Edits(DATA % "yaml", lines("  key{0}: old", YAML_HEAD),
                                              lines("  key{0}: new", YAML_HEAD))),
    "json_setting": (("json_setting",), Edits(DATA % "json", as_json(None), as_json("new"))),
    "mount": (("mount",), Edits(
        "mount { \"/mnt/${i}\": ensure => present, target => $edited, device => none, fstype => tmpfs }",
        EMPTY, lines("none\t/mnt/{0}\ttmpfs\tdefaults\t0\t0"))),
    "concat_fragment": (("concat_file", "concat_fragment"), Edits(
        "concat_fragment { \"f${i}\": target => $edited, order => $i, content => \"key${i} = new\\n\" }", OLD, NEW,
        once="concat_file { $edited: }")),
}
# As most sites have them: with other steps between the edits.
BETWEEN = Edits(LINE % 'match => "^key${i} ="' + """
    exec { "/bin/false ${i}": unless => '/bin/true' } file { "${edited}.${i}": ensure => absent }""", OLD, NEW)


def lay_out(site, count, work):
    path = Path(work.path or site.out / "edited")
    code = f"$edited = '{path}'\n{work.once}\nInteger[0, {count - 1}].each |$i| {{ {work.step} }}\n"
    return path, site.write("site.pp", code.encode())


def editing(site, count, work, is_right=False, options=()):
    path, manifest = lay_out(site, count, work)
    after = work.after(count)
    before = after if is_right else work.before(count)

    def prepare():
        if not path.exists() or path.read_text() != before:
            path.write_text(before)

    def check():
        assert path.read_text() == (before if "--noop" in options else after)
    return applying(site, manifest, *options, prepare=prepare, check=check)


def drifting(site, count, work):
    """`agent drift` exits 0 only if every claim holds."""
    editing(site, count, work).run()
    return Contender("", [site.agent, "drift", "--config", site.config], rounds=5)


for name, (types, edits) in WORK.items():
    row(f"{name}-changed", 300, types=types)(functools.partial(editing, work=edits))
    row(f"{name}-right", 300, types=types)(functools.partial(editing, work=edits, is_right=True))
row("file_line-between", 300)(functools.partial(editing, work=BETWEEN, is_right=True))
for name in ("file_line-match", "ini_setting", "yaml_setting"):
    row(f"{name}-dry", 300)(functools.partial(editing, work=WORK[name][1], options=("--noop",)))
for name in ("file_line", "ini_setting", "host", "yaml_setting"):
    row(f"{name}-drift", 300)(functools.partial(drifting, work=WORK[name][1]))


@row("concat", 300, types=("concat", "concat::fragment"))
def concat_steps(site, count):
    path = site.out / "joined"
    site.define("top", {"concat": {"title": path, "order": "numeric"}},
                *({"concat::fragment": {"title": f"f{n}", "target": path, "order": str(n),
                                        "content": f"key{n} = new\n"}} for n in range(count)))

    def check():
        assert path.read_text() == NEW(count)
    return applying(site, "--class", "top", prepare=lambda: path.write_text(""), check=check)


@row("mount-mounted", 300, types=("mount",))
def mounted(site, count):
    """Each is listed and mounted already. The other size's mounts are not in the table meanwhile."""
    path, folder = site.out / "fstab", site.out / "mounts"
    points = [folder / str(number) for number in range(count)]
    path.write_text("".join(f"none {point} tmpfs defaults 0 0\n" for point in points))
    manifest = site.write("site.pp", f"""Integer[0, {count - 1}].each |$i| {{ mount {{ "{folder}/${{i}}":
        ensure => mounted, target => '{path}', device => none, fstype => tmpfs }} }}""")
    libc = ctypes.CDLL(None)

    def prepare():
        for point in (folder, *points):
            point.mkdir(exist_ok=True)
            assert libc.mount(b"none", bytes(point), b"tmpfs", 0, None) == 0

    def check():
        assert all(point.is_mount() for point in points)
        subprocess.run(["umount", "--lazy", folder], check=True)
    return applying(site, manifest, "--detailed-exitcodes", prepare=prepare, check=check, rounds=3)


def jobs(site, count, is_right):
    table = lines("# Puppet Name: job{0}\n@daily /bin/job {0}")(count)
    manifest = site.write("site.pp", f"""Integer[0, {count - 1}].each |$i| {{
        cron {{ "job${{i}}": special => daily, command => "/bin/job ${{i}}" }} }}""")

    def prepare():
        subprocess.run(["crontab", "-"], input=table if is_right else "", text=True, check=True)

    def check():
        assert subprocess.check_output(["crontab", "-l"], text=True) == table
    return applying(site, manifest, prepare=prepare, check=check, rounds=3)


row("cron-right", 300, types=("cron",))(functools.partial(jobs, is_right=True))
row("cron-changed", 100, types=("cron",))(functools.partial(jobs, is_right=False))


TREE = Edits("augeas { \"a${i}\": incl => $edited, lens => 'Simplevars.lns', changes => \"set key${i} new\" }",
             OLD, NEW)
for name, is_right in {"changed": False, "right": True}.items():
    row(f"augeas-{name}", 30, types=("augeas",))(functools.partial(editing, work=TREE, is_right=is_right))
