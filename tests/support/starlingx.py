"""StarlingX's manifests, laid out from a checkout of stx-puppet, with the made-up site's data."""

import dataclasses
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.catalogs import DEBIAN_MODULES, Compilers, Job, require_throwaway_host
from support.site import ROOT

DATA = ROOT / "tests/conformance/starlingx"
COMMITS = {"current": "011acaa57910d6c9213a1f2d8a524a685dca764b", "2022": "6d0a4d472d5bec0ae3f361a2bea58429f87f0cd9"}
API_SERVER_CLASS = "platform::kubernetes::master::change_apiserver_parameters"


@dataclasses.dataclass
class Tree:
    """A named tree or any commit, in `root`: modules/, manifests/, bin/, hiera.yaml and a staged hieradata/."""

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
            source = "src" if Path(folder, "puppet-manifests/src").is_dir() else "debian/bullseye/src"
            main = Path(folder, "puppet-manifests", source)
            for part in ("modules", "manifests", "bin"):
                shutil.copytree(main / part, root / part)
            for manifests in Path(folder).glob(f"modules/*/{source}/*/manifests"):
                shutil.copytree(manifests.parent, root / "modules" / manifests.parent.name, dirs_exist_ok=True)

            config = next(path for path in (main / "etc/hiera_v5.yaml", main / "etc/hiera.yaml") if path.exists())
            (root / "hiera.yaml").write_text(re.sub(r"datadir: .*", "datadir: hieradata", config.read_text()))
            shutil.copytree(DATA / "hieradata", root / "hieradata")
            (root / "hieradata/controller-0.yaml").rename(root / "hieradata/host.yaml")
            shutil.copy(main / "hieradata/global.yaml", root / "hieradata")
            shutil.copy(main / "hieradata/controller.yaml", root / "hieradata/personality.yaml")
        return cls(name, root)

    @property
    def classes(self):
        return (DATA / f"classes-{self.name}.txt").read_text().split()

    @property
    def compilers(self):
        return Compilers([self.root / "modules", DEBIAN_MODULES], strict_variables=True)

    def job(self, *classes):
        """Compiles runtime.pp as for a request that names these classes."""
        name = ",".join(classes) or "base"
        folder = self.root / "requests" / name.replace("::", ".")
        shutil.copytree(self.root / "hieradata", folder / "hieradata", dirs_exist_ok=True)
        (folder / "hieradata/runtime.yaml").write_text(f"classes: {list(classes)}\n")
        return Job(name, self.root / "manifests/runtime.pp", Path(shutil.copy(self.root / "hiera.yaml", folder)))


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
