"""A run as root refuses input that an untrusted user could have written, and names the file and the remedy."""

import os
import struct

import pytest

pytestmark = pytest.mark.root
STRANGER = 4001
NO_SUDO = {"SUDO_UID": ""}


@pytest.fixture(autouse=True)
def classes(site):
    site.write("modules/mod/manifests/init.pp", "class mod { file { '@OUT@/made': content => epp('mod/a.epp') } }")
    site.write("modules/mod/templates/a.epp", "text")
    site.define("outer", include=["mod"])


def check_refused(site, *parts):
    error = site.apply("outer", status=1, env=NO_SUDO).stderr
    assert all(str(part) in error for part in parts), error
    assert not (site.out / "made").exists()


@pytest.mark.parametrize("name", ["agent.conf", "hieradata", "hieradata/global.yaml", "modules/mod",
                                  "modules/mod/manifests/init.pp", "modules/mod/templates/a.epp", "."])
def test_each_input_and_each_folder_above_it_is_judged(site, name):
    path = (site.root / name).resolve()
    mode = path.stat().st_mode
    path.chmod(mode | 0o002)
    check_refused(site, f"'{path}' is writable by everyone", "chmod o-w")
    path.chmod(mode | 0o020)
    os.chown(path, 0, STRANGER)
    check_refused(site, f"'{path}' is writable by the group", "chmod g-w")
    os.chown(path, STRANGER, 0)
    check_refused(site, f"'{path}' is owned by {STRANGER}", "chown")
    site.apply("outer", env={"SUDO_UID": str(STRANGER)})


@pytest.mark.parametrize("name", ["files", "files/tree", "files/tree/below/file"])
def test_a_modules_files_are_judged(site, name):
    site.write("modules/mod/manifests/init.pp",
               "class mod { file { '@OUT@/made': source => 'puppet:///modules/mod/tree', recurse => true } }")
    (site.write("modules/mod/files/tree/below/file", "text").parent / "link").symlink_to("/dev/null")
    os.chown(site.modules / "mod" / name, STRANGER, 0)
    check_refused(site, f"mod/{name}' is owned by {STRANGER}")
    site.apply("outer", env={"SUDO_UID": str(STRANGER)})


def test_agent_conf_lists_owners_and_groups_but_cannot_vouch_for_itself(site):
    os.chown(site.hieradata, STRANGER, STRANGER)
    site.hieradata.chmod(0o775)
    site.configure(trust={"owners": [str(STRANGER)], "groups": [str(STRANGER)]})
    os.chown(site.config, STRANGER, 0)
    check_refused(site, site.config)
    os.chown(site.config, 0, 0)
    site.apply("outer", env=NO_SUDO)


def test_links_are_followed_and_a_sticky_folder_protects_only_what_is_trusted(site):
    shared, data = site.root / "shared", site.hieradata / "global.yaml"
    shared.mkdir()
    data.rename(shared / "real.yaml")
    (shared / "link.yaml").symlink_to("real.yaml")
    data.symlink_to("../shared/link.yaml")
    shared.chmod(0o777)
    check_refused(site, f"'{shared}' is writable by everyone")
    shared.chmod(0o1777)
    os.lchown(shared / "link.yaml", STRANGER, STRANGER)
    check_refused(site, f"'{shared}/link.yaml' is owned by")
    os.lchown(shared / "link.yaml", 0, 0)
    site.apply("outer", env=NO_SUDO)


def test_an_access_list_is_judged(site):
    entries = [(0x01, 6, -1), (0x02, 6, STRANGER), (0x04, 4, -1), (0x10, 6, -1), (0x20, 4, -1)]
    try:
        os.setxattr(site.hieradata / "global.yaml", "system.posix_acl_access",
                    struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))
    except OSError as error:
        pytest.skip(f"the temporary folder has no access lists: {error}")
    check_refused(site, f"lets {STRANGER} write", "setfacl -b")


def test_the_state_folder_is_judged(site):
    (site.root / "state").mkdir()
    os.chown(site.root / "state", STRANGER, STRANGER)
    check_refused(site, site.root / "state")
