"""StarlingX's manifests, laid out from a checkout of stx-puppet, with the made-up site's data.

The flavour is that of the running Debian: trixie on 13, and otherwise bullseye. The variable MODULES may name a
folder with the third-party modules that StarlingX ships for that flavour. Without it, Debian's stand in.
"""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from support.catalogs import CERTNAME, DEBIAN_MODULES, FACTS, Compilers, Job, require_throwaway_host
from support.site import ROOT

DATA = ROOT / "tests/conformance/starlingx"
OVERLAYS = DATA / "overlays"
DEBIAN = int(Path("/etc/debian_version").read_text().split(".")[0])
FLAVOUR = "trixie" if DEBIAN >= 13 else "bullseye"
SHIPPED_MODULES = os.environ.get("MODULES")
COMMITS = {"current": "011acaa57910d6c9213a1f2d8a524a685dca764b", "2022": "6d0a4d472d5bec0ae3f361a2bea58429f87f0cd9"}
API_SERVER_CLASS = "platform::kubernetes::master::change_apiserver_parameters"
# The conductor's levels that each manifest gets. Any other gets these and the host's.
LEVELS = ["secure_static", "static", "system", "secure_system"]
EARLY_LEVELS = {"ansible_bootstrap": LEVELS[:2], "upgrade": LEVELS[:3], "restore": LEVELS}


@dataclasses.dataclass(frozen=True)
class Run:
    """One call of the apply script."""

    name: str
    manifest: str = "runtime"
    host: str = "controller-0"
    subfunctions: str = "controller,worker"
    classes: str = ""

    @classmethod
    def listed(cls):
        return [cls(*line.split()) for line in (DATA / "runs.txt").read_text().splitlines() if line[0] != "#"]

    @classmethod
    def named(cls, name):
        """A listed run, or else a request to controller-0 for the class of that name."""
        return next((run for run in cls.listed() if run.name == name), cls(name, classes=name))

    @property
    def personality(self):
        return self.subfunctions.split(",")[0]

    @property
    def runtime_data(self):
        """The text of the script's fifth argument, if it has one."""
        if self.manifest == "runtime":
            return f"classes: [{self.classes}]\n".replace(",", ", ")
        overlay = OVERLAYS / f"{self.manifest}.yaml"
        return overlay.read_text() if overlay.exists() else None

    @property
    def subfunction_facts(self):
        """What StarlingX's patched Facter reads from platform.conf."""
        return {"personality": self.personality, "subfunction": self.subfunctions,
                **{f"is_{kind}_subfunction": kind in self.subfunctions
                   for kind in ("controller", "worker", "storage", "lowlatency")}}

    def facts(self):
        facts = json.loads(FACTS.read_text().replace("controller-0", self.host))
        overlays = yaml.safe_load((OVERLAYS / "facts.yaml").read_text())
        for key in ("all", f"debian-{DEBIAN}", self.host, self.manifest):
            for name, value in overlays.get(key, {}).items():
                facts[name] = facts[name] | value if isinstance(value, dict) else value
        return facts | self.subfunction_facts | {"clientcert": CERTNAME}

    def write_site(self, folder):
        """The conductor's folder. Overlays are appended as text, since of two equal keys the later counts."""
        shutil.copytree(DATA / "hieradata", folder, dirs_exist_ok=True)
        overlays = [OVERLAYS / f"{name}.yaml" for name in [self.host, *["standard"] * ("," not in self.subfunctions)]]
        parts = [folder / "controller-0.yaml", *filter(Path.exists, overlays)]
        (folder / f"{self.host}.yaml").write_text("".join(part.read_text() for part in parts))


@dataclasses.dataclass
class Tree:
    """A named tree or any commit, in `root`: modules/, manifests/, bin/, hiera.yaml and its own hieradata/.
    With MODULES, shipped/ holds those."""

    name: str
    root: Path

    @classmethod
    def lay_out(cls, checkout, name, root):
        with tempfile.TemporaryDirectory() as folder:
            commit = COMMITS.get(name, name)
            archive = subprocess.run(["git", "-c", "safe.directory=*", "-C", checkout, "archive", commit, "modules",
                                      "puppet-manifests"], stdout=subprocess.PIPE, check=True)
            subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
            # Newer commits keep a copy of each package for each Debian release.
            source = "src" if Path(folder, "puppet-manifests/src").is_dir() else f"debian/{FLAVOUR}/src"
            main = Path(folder, "puppet-manifests", source)
            for part in ("modules", "manifests", "bin", "hieradata"):
                shutil.copytree(main / part, root / part)
            for manifests in Path(folder).glob(f"modules/*/{source}/*/manifests"):
                shutil.copytree(manifests.parent, root / "modules" / manifests.parent.name, dirs_exist_ok=True)

            config = next(path for path in (main / "etc/hiera_v5.yaml", main / "etc/hiera.yaml") if path.exists())
            (root / "hiera.yaml").write_text(re.sub(r"datadir: .*", "datadir: hieradata", config.read_text()))
        if SHIPPED_MODULES:
            shutil.copytree(SHIPPED_MODULES, root / "shipped", ignore_dangling_symlinks=True,
                            ignore=shutil.ignore_patterns(".git", "spec"))
            for module in DEBIAN_MODULES.glob("*_core"):
                shutil.copytree(module, root / "shipped" / module.name, dirs_exist_ok=True)
        # As a package would have them.
        subprocess.run(["chmod", "-R", "go-w", root], check=True)
        return cls(name, root)

    @property
    def runs(self):
        """A request for each listed class, and what the shipped modules add to that."""
        classes = (DATA / f"classes-{self.name}.txt").read_text().split()
        return [*(Run.listed() if SHIPPED_MODULES and self.name == "current" else []),
                *(Run(name, classes=name) for name in classes)]

    def compilers(self, run):
        """Equal for runs that have the same facts."""
        facts = self.root / f"facts-{run.manifest}-{run.host}-{run.subfunctions}.json"
        if not facts.exists():
            facts.write_text(json.dumps(run.facts()))
        others = self.root / "shipped" if SHIPPED_MODULES else DEBIAN_MODULES
        return Compilers([self.root / "modules", others], strict_variables=True, facts=facts)

    def job(self, run):
        """Stages the run's data as the apply script does."""
        folder = self.root / "requests" / run.name.replace("::", ".")
        site, staged = folder / "site", folder / "hieradata"
        run.write_site(site)
        staged.mkdir(exist_ok=True)
        for level in EARLY_LEVELS.get(run.manifest, [*LEVELS, run.host]):
            shutil.copy(site / f"{level}.yaml", staged / f"{'host' if level == run.host else level}.yaml")
        shutil.copy(self.root / "hieradata/global.yaml", staged)
        personalities = run.subfunctions.split(",") if run.manifest == "aio" else [run.personality]
        (staged / "personality.yaml").write_text(
            "".join((self.root / f"hieradata/{name}.yaml").read_text() for name in personalities))
        if run.runtime_data:
            (staged / "runtime.yaml").write_text(run.runtime_data)
        return Job(run.name, self.root / f"manifests/{run.manifest}.pp",
                   Path(shutil.copy(self.root / "hiera.yaml", folder)))


def dress_host_for_compiling():
    """Adds what some classes read or run while they compile."""
    require_throwaway_host()
    Path("/etc/kubernetes").mkdir(exist_ok=True)
    Path("/etc/kubernetes/kubelet.conf").write_text(
        "clusters:\n- cluster:\n    server: https://192.168.206.1:6443\n  name: kubernetes\n")
    client = Path("/usr/bin/openstack")
    client.unlink(missing_ok=True)
    client.write_text("#!/bin/sh\necho '# completion'\n")
    client.chmod(0o755)
