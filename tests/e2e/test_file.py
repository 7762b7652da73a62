"""The `file` type, where it does more than Puppet or must be safe. tests/conformance has the rest."""

import os
import pwd
import re

import pytest

from support.site import run
from support.trees import describe, mode_of, snapshot

NOBODY = pwd.getpwnam("nobody").pw_uid


def file(path, **attributes):
    return {"file": {"title": str(path), **attributes}}


def apply(site, *steps, arguments=(), **options):
    site.define("demo", *steps)
    return site.apply("demo", *arguments, **options)


def home_of_nobody(site):
    home = site.out / "home"
    home.mkdir()
    os.chown(home, NOBODY, -1)
    return home


def plant(link, target):
    link.symlink_to(target)
    os.lchown(link, NOBODY, -1)


def test_second_run_leaves_the_inodes_alone(site):
    steps = [file(site.out / "d", ensure="directory", mode="0750"), file(site.out / "d/a", content="x", mode="0640"),
             file(site.out / "d/b", ensure="link", target="a")]
    apply(site, *steps)
    before = [(path.lstat().st_ino, path.lstat().st_ctime_ns) for path in sorted(site.out.rglob("*"))]
    apply(site, *steps, arguments=["--fail-on-change"])
    assert [(path.lstat().st_ino, path.lstat().st_ctime_ns) for path in sorted(site.out.rglob("*"))] == before
    assert len(before) == 3


def test_a_step_that_cannot_have_its_effect_says_so(site):
    link = site.out / "link"
    link.symlink_to(site.config)
    assert "set ensure to file" in apply(site, file(link, ensure="present", content="x"), status=1).stderr
    assert "has no mode" in apply(site, file(link, mode="0600")).stderr
    assert "does not exist" in apply(site, file(site.out / "a", mode="0600", content=None)).stderr


def test_umask_does_not_matter(site):
    apply(site, file(site.out / "d", ensure="directory"), file(site.out / "a", content="x"), umask=0o077)
    assert (mode_of(site.out / "d"), mode_of(site.out / "a")) == ("0755", "0644")


def test_dry_run_shows_diffs_that_build_on_each_other(site):
    old = site.write("out/old", "one\ntwo\n")
    new = site.out / "new"
    before = snapshot(site.out)
    output = apply(site, file(old, content="one\n2\n"), file(new, content="a\n"),
                   {"file_line": {"title": "b", "path": new, "line": "b"}}, arguments=["--dry-run"]).stdout
    assert f"--- {old}\n+++ {old}\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n" in output
    assert f"--- /dev/null\n+++ {new}\n@@ -0,0 +1 @@\n+a\n" in output
    assert "@@ -1 +1,2 @@\n a\n+b\n" in output
    assert snapshot(site.out) == before


def test_no_diff_or_checksum_of_a_file_that_holds_a_secret(site):
    site.write("hieradata/secure_system.yaml", "password: correct-horse\n")
    padding = "".join(f"line {number}\n" for number in range(20))
    path = site.write("out/a", f"correct-horse\n{padding}old\n")
    output = apply(site, file(path, content="%{lookup('password')}\n" + padding + "new\n"),
                   arguments=["--show_diff"]).output
    assert path.read_text() == f"correct-horse\n{padding}new\n"
    assert "redacted" in output and not re.search("correct-horse|line 19|sha256", output)


def test_show_diff_false(site):
    output = apply(site, file(site.out / "a", content="private\n", show_diff=False), arguments=["--dry-run"]).output
    assert "private" not in output and "would be created" in output


@pytest.mark.parametrize("attributes, message", [
    ({"ensure": "directroy"}, "expected file, directory"),
    ({"ensure": "link"}, "needs a target"),
    ({"ensure": "file", "target": "/etc/passwd"}, "ensure must be link or absent"),
    ({"ensure": "directory", "content": "x"}, "cannot have content"),
    ({"content": "x", "source": "/etc/passwd"}, "only one of"),
    ({"mode": "0888"}, "invalid mode"),
    ({"mode": "u+q"}, "invalid mode"),
    ({"source": "relative"}, "cannot find the source 'relative'"),
    ({"source": "puppet://127.0.0.1/modules/a/x"}, "not supported"),
    ({"content": "x", "staging_location": "/tmp"}, "'staging_location' is not supported"),
    ({"recurse": "remote"}, "needs a source"),
])
def test_refused_before_any_change(site, attributes, message):
    error = apply(site, file(site.out / "first", content="x"), file(site.out / "a", **attributes), status=1).stderr
    assert message in error and "global.yaml:" in error
    assert snapshot(site.out) == {}


def test_the_root_directory_is_never_removed(site):
    for attributes in ("ensure => absent", "recurse => true, purge => true"):
        assert "root directory" in site.run("check", "-e", f"file {{ '//': {attributes} }}", status=1).stderr


def test_a_source_of_another_kind_fails_a_step(site):
    (site.out / "link").symlink_to(site.write("out/real", "text").name)
    copy = {"ensure": "file", "source": site.out / "link"}
    assert "set links to follow" in apply(site, file(site.out / "a", **copy), status=1).stderr
    apply(site, file(site.out / "a", links="follow", **copy))
    assert not (site.out / "a").is_symlink() and (site.out / "a").read_text() == "text"


def test_check_warns_of_a_source_that_no_module_has(site):
    site.write("modules/m/files/here", "")
    site.define("demo", *(file(site.out / name, source=f"puppet:///modules/m/{name}") for name in ("here", "gone")))
    [warning] = site.json("check", "--class", "demo")["warnings"]
    assert "m/gone" in warning["message"]


def test_a_step_removes_a_file_that_it_may_not_replace(site):
    apply(site, file(site.write("out/a", "old"), ensure="absent", replace=False))
    assert snapshot(site.out) == {}


def test_directory_is_never_reported_removed_without_force(site):
    (site.out / "d").mkdir()
    assert "set force to true" in apply(site, file(site.out / "d", ensure="absent"), status=1).stderr
    assert "not removing" in site.apply_code("file { '@OUT@/d': ensure => absent }", status=0).stderr
    assert (site.out / "d").is_dir()


def test_forced_purge_keeps_the_way_to_a_managed_file(site):
    for name in ("d/sub/kept", "d/sub/stale", "d/other/stale"):
        site.write(f"out/{name}", "x")
    apply(site, file(site.out / "d", recurse=True, purge=True, force=True), file(site.out / "d/sub/kept", content="x"))
    assert sorted(snapshot(site.out)) == ["d", "d/sub", "d/sub/kept"]


def test_purge_does_not_go_through_a_link_that_is_replaced(site):
    site.write("out/elsewhere/precious", "x")
    (site.out / "d").symlink_to("elsewhere")
    apply(site, file(site.out / "d", ensure="directory", recurse=True, purge=True, force=True))
    assert sorted(snapshot(site.out)) == ["d", "elsewhere", "elsewhere/precious"]


def test_content_goes_through_a_link_that_is_followed(site):
    target = site.write("out/target", "old", 0o640)
    (site.out / "link").symlink_to("target")
    apply(site, file(site.out / "link", links="follow", content="new"))
    assert (target.read_text(), mode_of(target), describe(site.out / "link")[0]) == ("new", "0640", "l")


def test_links_in_a_circle(site):
    (site.out / "s").mkdir()
    (site.out / "s/self").symlink_to(".")
    (site.out / "loop").symlink_to("loop")
    step = file(site.out / "t", source=site.out / "s", recurse=True, links="follow")
    assert "circle" in apply(site, step, status=1).stderr
    assert "Too many levels" in apply(site, file(site.out / "loop/a", content="x"), status=1).stderr


def test_more_directories_than_descriptors(site):
    for number in range(300):
        site.write(f"out/s/{number}/a", str(number))
    site.define("demo", file(site.out / "t", source=site.out / "s", recurse=True))
    run("prlimit", "--nofile=512", site.agent, "apply", "--config", site.config, "--class", "demo")
    assert snapshot(site.out / "t") == snapshot(site.out / "s")


@pytest.mark.once
def test_large_source_is_not_held_in_memory(site):
    with open(site.out / "s", "wb") as source:
        source.truncate(48 << 20)
    site.define("demo", file(site.out / "t", source=site.out / "s"))
    run("prlimit", f"--data={24 << 20}", site.agent, "apply", "--config", site.config, "--class", "demo")
    assert (site.out / "t").stat().st_size == 48 << 20


@pytest.mark.parametrize("command", ["grep -q ok %", "grep -q ok '%'", 'grep -q ok "%"', ["grep", "-q", "ok", "%"]])
def test_validate_cmd_gets_an_awkward_path_as_text(site, command):
    path = site.write("out/it's $(touch hacked) \"/a", "old")
    apply(site, file(path, content="ok", validate_cmd=command))
    assert path.read_text() == "ok" and not (site.root / "hacked").exists()


def test_validate_cmd_sees_earlier_files_and_can_run_the_new_one(site):
    script = f"#!/bin/sh\ngrep -q x {site.out}/first\n"
    apply(site, file(site.out / "first", content="x"),
          file(site.out / "a", content=script, mode="0755", validate_cmd="%"))
    assert (site.out / "a").read_text() == script


def test_attributes_and_acls_carry_over(site):
    path = site.write("out/a", "old")
    run("setfattr", "-n", "user.note", "-v", "kept", path)
    run("setfacl", "-m", "u:nobody:rw", path)
    plain = site.write("out/plain", "old")
    run("setfacl", "-d", "-m", "u:nobody:rw", site.out)
    before = describe(path)
    apply(site, file(path, content="new"), file(plain, content="new"))
    assert describe(path) == (*before[:4], b"new", before[5])
    assert describe(plain)[5] == {}

    apply(site, file(path, content="newer", mode="0600"))
    assert mode_of(path) == "0600" and "user:nobody:rw-\t#effective:---" in run("getfacl", path).stdout


@pytest.mark.parametrize("acl, mode", [("g::---,o::---", "0700"), ("g::---,o::---,u:nobody:rwx", "0750")])
def test_a_new_directory_is_no_wider_than_the_default_acl(site, acl, mode):
    run("setfacl", "-d", "-m", acl, site.out)
    apply(site, file(site.out / "new", ensure="directory"))
    assert mode_of(site.out / "new") == mode


@pytest.mark.root
@pytest.mark.parametrize("content", [{}, {"content": "new"}])
def test_set_id_bits_with_a_new_owner(site, content):
    declared, undeclared = site.write("out/a", "old", 0o4755), site.write("out/b", "old", 0o6755)
    apply(site, file(declared, owner="nobody", mode="4755", **content), file(undeclared, owner="nobody", **content))
    assert [describe(path)[1:4:2] for path in (declared, undeclared)] == [(NOBODY, "4755"), (NOBODY, "0755")]


@pytest.mark.root
def test_planted_link_cannot_redirect_a_write(site):
    home, victim = home_of_nobody(site), site.write("out/etc/shadow", "secret\n", 0o600)
    (site.out / "shared").mkdir()
    (site.out / "shared").chmod(0o1777)
    plant(home / "conf", victim.parent)
    plant(home / "rc", victim)
    plant(site.out / "shared/conf", "../etc")
    plant(site.out / "left-behind", "etc")
    (home / "renamed").symlink_to("../etc")
    before = snapshot(victim.parent)
    for step in [file(home / "conf/shadow", content="x"), file(home / "conf/new", ensure="directory"),
                 file(home / "conf/shadow", ensure="absent"), file(site.out / "shared/conf/shadow", owner="nobody"),
                 file(home / "rc", links="follow", owner="nobody"), file(home / "copy", source=home / "conf/shadow"),
                 file(site.out / "left-behind/shadow", content="x"), file(home / "renamed/shadow", content="x"),
                 {"file_line": {"title": "x", "path": home / "rc", "line": "x"}}]:
        assert "will not follow the link" in apply(site, step, status=1).stderr
    apply(site, file(home, recurse=True, owner="nobody", mode="0777"), file(home / "rc", content="own"))
    assert snapshot(victim.parent) == before and describe(home / "rc")[0] == "-"


@pytest.mark.root
def test_roots_links_and_links_to_ones_own_are_followed(site):
    home = home_of_nobody(site)
    (site.out / "etc").mkdir()
    (home / "release").mkdir()
    os.chown(home / "release", NOBODY, -1)
    plant(home / "current", "release")
    plant(site.out / "given", "home/release")
    (site.out / "roots").symlink_to("etc")
    paths = (home / "current/a", site.out / "given/b", site.out / "roots/c")
    apply(site, *(file(path, content="x") for path in paths))
    assert {"home/release/a", "home/release/b", "etc/c"} <= set(snapshot(site.out))


@pytest.mark.once
def test_full_disk_and_mount_points(site, throwaway):
    site.define("grow", file("/srv/small/a", content="new\n" * 30000))
    site.define("remove", file("/srv/tree", ensure="absent", force=True))
    site.define("bound", file("/srv/bound", content="new"))
    site.define("first", file("/srv/first", content="new"))
    output = throwaway("""
        mkdir -p /srv/small /srv/tree/mounted /srv/data
        mount -t tmpfs -o size=64k tmpfs /srv/small
        echo old | tee /srv/small/a /srv/data/a /srv/bound /srv/first
        agent apply --class grow && exit 1
        [[ $(ls -A /srv/small) == a && $(</srv/small/a) == old ]]

        mount --bind /srv/data /srv/tree/mounted
        agent apply --class remove && exit 1
        mount --bind /srv/data/a /srv/bound
        agent apply --class bound && exit 1
        [[ $(</srv/data/a) == old ]]

        mkdir -p state/journal
        mount -t tmpfs -o size=4k tmpfs state/journal
        cat /dev/zero >state/journal/filler || true
        agent apply --class first && exit 1
        [[ $(</srv/first) == old ]]
    """).stderr
    assert "cannot replace '/srv/small/a': write failed: No space left on device" in output
    assert "cannot remove '/srv/tree/mounted': it is a mount point" in output
    assert "cannot replace '/srv/bound' in one step" in output
    assert "cannot add to the journal" in output
