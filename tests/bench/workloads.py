"""The same work, written for the agent (YAML and .pp), Puppet, CFEngine and the shell."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from measure import Contender
from support import debs


@dataclass
class Work:
    files: int = 0
    commands: int = 0
    already_right: bool = False
    shell: str = ""  # Of the YAML steps. By default they get bash.


def content(number):
    return f"setting{number} = on\n"


class Bench:
    """Lays one piece of work out in a site's folder."""

    def __init__(self, site, work):
        self.site, self.work = site, work
        self.files = {site.out / f"file{number}": content(number) for number in range(work.files)}
        self.marks = [site.out / f"mark{number}" for number in range(work.commands)]

    def prepare(self):
        if self.work.already_right and os.listdir(self.site.out):
            return
        shutil.rmtree(self.site.out)
        self.site.out.mkdir()
        os.sync()

    def check(self):
        for path, text in self.files.items():
            assert path.read_text() == text and path.stat().st_mode & 0o777 == 0o640, path
        for path in self.marks:
            assert path.stat().st_mode & 0o777 == 0o600, path

    def contender(self, name, *command, **options):
        return Contender(name, command, self.prepare, self.check, **options)

    def agent_yaml(self, *flags, name="agent, YAML", **options):
        shell = {"shell": self.work.shell} if self.work.shell else {}
        self.site.define(
            "bench", *({"file": {"title": path, "content": text, "mode": "0640"}} for path, text in self.files.items()),
            *({"exec": {"title": path.name, "command": f"umask 077; touch {path}", **shell}} for path in self.marks))
        return self.contender(name, self.site.agent, "apply", "--config", self.site.config, "--class", "bench",
                              *flags, **options)

    def manifest(self):
        return self.site.write("bench.pp", "".join([
            *(f"file {{ '{path}': content => '{text}', mode => '0640' }}\n" for path, text in self.files.items()),
            *(f"exec {{ 'umask 077; touch {path}': provider => shell }}\n" for path in self.marks)]))

    def agent_pp(self, **options):
        # A site with manifests has no use for the hieradata that defines the YAML class.
        no_data = self.site.root / "no-data"
        no_data.mkdir(exist_ok=True)
        return self.contender("agent, .pp", self.site.agent, "apply", "--config", self.site.config, "--hieradata",
                              no_data, self.manifest(), **options)

    def puppet(self):
        # Puppet would load the facts of every installed module. Like the agent, it gets an empty module path.
        return self.contender("Puppet", "puppet", "apply", "--modulepath", self.site.modules, "--vendormoduledir",
                              self.site.modules, self.manifest(), rounds=3)

    def cfengine(self):
        policy = self.site.write("bench.cf", "".join([
            'body common control { bundlesequence => { "bench" }; }\n',
            'body perms private { mode => "0640"; rxdirs => "false"; }\n',
            'body contain shell { useshell => "useshell"; }\n',
            "bundle agent bench {\nfiles:\n",
            *(f'"{path}" create => "true", content => "{text}", perms => private;\n'
              for path, text in self.files.items()),
            "commands:\n",
            *(f'"umask 077; touch {path}" contain => shell;\n' for path in self.marks),
            "}\n"]), 0o600)
        return self.contender("CFEngine", "cf-agent", "--no-lock", "--file", policy)

    def script(self):
        lines = [f"printf '{text}' >{path}\n" for path, text in self.files.items()]
        lines += [f"/bin/sh -c 'umask 077; touch {path}'\n" for path in self.marks]
        if self.work.already_right:
            lines = [f"cat {self.site.out}/* >/dev/null\n"]
        return self.contender("shell script", "/bin/sh", self.site.write("bench.sh", "umask 027\n" + "".join(lines)))

    def everyone(self):
        return [self.agent_yaml(), self.agent_pp(), self.script(), self.cfengine(), self.puppet()]


def package_contenders(site, count):
    """The same new packages in one transaction, and chained by `require`, which gives each its own."""
    names = [f"package{number:03}" for number in range(count)]
    debs.publish((name, "1", {}) for name in names)

    def check():
        listing = subprocess.check_output(["dpkg-query", "-W", "-f", "${Package} ${Status}\n", "package*"], text=True)
        assert listing.splitlines() == [f"{name} install ok installed" for name in names]

    def contender(name, requires):
        manifest = site.write(f"{name}.pp", "".join(f"package {{ '{package}': {attribute} }}\n"
                                                    for package, attribute in zip(names, requires)))
        return Contender(name, [site.agent, "apply", "--config", site.config, manifest], debs.forget_installed, check,
                         rounds=5)
    return (contender("together", [""] * count),
            contender("chained", ["", *(f"require => Package['{name}']" for name in names)]))
