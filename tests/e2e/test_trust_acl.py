"""Each kind of entry in an input's access list is judged by whom it lets write."""

import os

import pytest

from support.site import run

pytestmark = pytest.mark.root
STRANGER = 4001


@pytest.mark.parametrize("group, acl, refusal", [
    (0, f"u:0:rw,u:{STRANGER}:r,g:{STRANGER}:r", None),
    (STRANGER, "u:0:rw,g::r", None),
    (0, f"u:0:rw,u:{STRANGER}:w", f"lets {STRANGER} write"),
    (0, f"g:{STRANGER}:rw", f"writable by the group {STRANGER}"),
    (STRANGER, "u:0:rw,g::rw", f"writable by the group {STRANGER}"),
])
def test_only_a_stranger_who_may_write_is_refused(site, group, acl, refusal):
    site.write("modules/mod/manifests/init.pp", "class mod { file { '@OUT@/made': content => 'a' } }")
    path = site.modules / "mod/manifests/init.pp"
    os.chown(path, 0, group)
    run("setfacl", "-m", acl, path)
    done = site.apply("mod", status=1 if refusal else 0, env={"SUDO_UID": ""})
    assert (refusal or "") in done.stderr
    assert (site.out / "made").exists() == (not refusal)
