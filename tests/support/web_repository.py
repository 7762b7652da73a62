"""A control repository in git, for a fleet of make-believe web servers."""

import collections
import random
import shutil
import textwrap

from support.site import run

FILES = {
    "environment.conf": "modulepath = site-modules:$basemodulepath\n",
    "hiera.yaml": """
        version: 5
        hierarchy:
          - { name: common, path: common.yaml }
    """,
    "site-modules/web/templates/web.conf.epp": "port = <%= $web::port %>\n",
    "site-modules/web/manifests/init.pp": """
        class web(String $hosts, String $port) {
          $out = "${hosts}/${trusted['certname']}/out"
          file { "${out}/pages": ensure => directory, source => 'puppet:///modules/web/pages', recurse => true }
          -> file { "${out}/web.conf": content => epp('web/web.conf.epp') }
          ~> exec { 'restart':
            provider    => shell,
            cwd         => $out,
            command     => '/bin/cat web.conf >>starts',
            refreshonly => true,
          }
        }
    """,
    "site-modules/web/manifests/answers.pp": """
        class web::answers {
          exec { 'ask the server':
            provider => shell,
            path     => '/usr/bin:/bin',
            cwd      => "${lookup('web::hosts')}/${trusted['certname']}/out",
            command  => 'set -- $(tail -n 1 starts); case $3 in *[!0-9]*) echo "no such port: $3"; exit 7; esac',
          }
        }
    """,
}

Commit = collections.namedtuple("Commit", "id digest port files")


class WebRepository:
    """The class `web` writes pages and web.conf into a host's out/ folder. A "restart" adds web.conf's line to
    out/starts. `web::answers` fails unless the last start was with a port that is a number."""

    def __init__(self, fleet):
        self.fleet, self.path = fleet, fleet.folder / "control"
        for name, text in FILES.items():
            self.write(name, textwrap.dedent(text).lstrip().encode())
        self.git("init")

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def git(self, *arguments):
        return run("git", "-c", "user.name=Operator", "-c", "user.email=operator@example.org", *arguments,
                   cwd=self.path).stdout.strip()

    def commit(self, port, pages=("index",), ballast=0):
        """Each page names the port. `ballast` is a number of new bytes that do not compress."""
        shutil.rmtree(self.path / "site-modules/web/files", ignore_errors=True)
        files = {f"pages/{page}.html": f"{page}, on port {port}\n" for page in pages}
        for name, text in files.items():
            self.write(f"site-modules/web/files/{name}", text.encode())
        self.write("site-modules/web/files/ballast", random.Random(port).randbytes(ballast))
        self.write("data/common.yaml", f"web::hosts: {self.fleet.folder}\nweb::port: '{port}'\n".encode())
        self.git("add", "--all")
        self.git("commit", "--message", f"Listen on port {port}")
        return Commit(id=self.git("rev-parse", "HEAD"), port=port, files={**files, "web.conf": f"port = {port}\n"},
                      digest=self.fleet.operator.json("site", "digest", self.path)["site"])

    def options(self):
        """Those of `agent fanout` that roll out what is checked out."""
        return "--site", self.path, "--class", "web", "--config-uuid", self.git("rev-parse", "HEAD")


def files_on(host):
    """What `web` manages there, as in Commit.files."""
    out = host.site.out
    return {str(path.relative_to(out)): path.read_text() for path in [*out.glob("web.conf"), *out.glob("pages/*.html")]}


def starts_on(host):
    """The ports with which its server was started, in order."""
    path = host.site.out / "starts"
    return [line.split()[-1] for line in path.read_text().splitlines()] if path.exists() else []
