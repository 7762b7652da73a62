"""The agent against Puppet 8 on the widely used modules of Debian 13, which are the newest that come in packages."""

import sys
from pathlib import Path

import pytest

from support.machine import shipped_files
from support.puppet import RELEASE
from support.site import ROOT, run

# Those whose manifest in modules/manifests suits the packaged release too.
COMPARED = """alternatives apache apt archive augeas_core chrony concat corosync cron_core extlib
firewall haproxy host_core inifile java java_ks memcached mount_core mysql ntp postfix postgresql rabbitmq
rsync sshkeys_core stdlib vcsrepo xinetd""".split()


@pytest.mark.once
@pytest.mark.skipif(RELEASE != "8", reason="only Debian 13 has these modules")
def test_catalogs_are_puppets_and_check_accepts_them(agent, throwaway_host, folder):
    lists = [ROOT / f"scripts/packages/{group}.txt" for group in ("test", "modules")]
    for name, module in shipped_files(lists).items():
        if module.is_dir():
            (folder / Path(name).name).symlink_to(module)
    done = run(throwaway_host, "--keep", folder, sys.executable, Path(__file__).with_name("modules_catalogs.py"),
               agent, folder, *COMPARED, env={"PYTHONPATH": ROOT / "tests"}, timeout=600)
    assert done.stdout.endswith(f"Of {len(COMPARED)} modules: {len(COMPARED)} same\n")
