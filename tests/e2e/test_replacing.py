"""What is in the way of a file, link or directory stays until that is complete."""

import pytest

from support.applies import on_host
from support.site import run
from support.trees import snapshot

DIRECTORY = "file { '@OUT@/directory': force => true, %s }"


@pytest.fixture
def before(site):
    site.write("out/directory/inner/part", "precious")
    site.write("out/file", "precious")
    return snapshot(site.out)


def with_fault(site, fault, *arguments, status):
    return run("strace", "-o", "/dev/null", "-e", f"inject={fault}", site.agent, *arguments, "--config", site.config,
               status=status)


@pytest.mark.parametrize("attributes, cause", [
    ("ensure => file, content => x, validate_cmd => '/bin/false %'", "validate_cmd rejected"),
    ("ensure => file, content => x, validate_cmd => '/bin/false %', backup => '.old'", "validate_cmd rejected"),
    ("ensure => file, source => '@OUT@/missing'", "no such source"),
    ("ensure => file, content => x, owner => 'no-such-user'", "no-such-user"),
    ("ensure => link, target => x, group => 'no-such-group'", "no-such-group"),
    (f"ensure => link, target => {'x' * 5000}", "File name too long"),
], ids=["rejected", "rejected with a backup", "missing source", "unknown owner", "unknown group", "bad target"])
def test_directory_stays_if_its_replacement_fails(site, before, attributes, cause):
    assert cause in site.apply_code(DIRECTORY % attributes, status=4).stderr
    assert snapshot(site.out) == before


@pytest.mark.once
@pytest.mark.parametrize("code, fault", [
    (DIRECTORY % "ensure => file, content => x", "fchmod:error=EIO"),
    (DIRECTORY % "ensure => link, target => x", "symlinkat:error=ENOSPC"),
    ("file { '@OUT@/file': ensure => directory }", "mkdirat:error=ENOSPC"),
    ("file { '@OUT@/file': ensure => directory }", "renameat2:error=EIO"),
], ids=["file", "link", "directory", "swap"])
def test_nothing_is_removed_for_what_cannot_be_made(site, before, code, fault):
    site.apply_code("")  # Making the state takes calls of the same names.
    output = with_fault(site, fault, "apply", site.write("site.pp", code), status=1).stderr
    assert "cannot replace" in output and snapshot(site.out) == before


@pytest.mark.once
@pytest.mark.parametrize("fault", ["renameat2:error=EINVAL", "renameat2:delay_exit=1"], ids=["no swap", "swap"])
def test_kinds_replace_each_other_and_roll_back(site, before, fault):
    for number in range(200):
        site.write(f"out/directory/{number}/part", "many commits")
    before = snapshot(site.out)
    code = DIRECTORY % "ensure => file, content => x, validate_cmd => '/bin/test -e @OUT@/directory/0/part -a -s %'"
    code += "file { '@OUT@/file': ensure => directory } file { '@OUT@/file/inside': content => y }"
    with_fault(site, fault, "apply", site.write("site.pp", code), status=0)
    assert sorted(snapshot(site.out)) == ["directory", "file", "file/inside"]
    assert (site.out / "directory").read_text() == "x"
    with_fault(site, fault, "rollback", status=0)
    assert snapshot(site.out) == before


def test_rejected_content_keeps_the_earlier_backup(site):
    path, backup = site.write("out/a", "second"), site.write("out/a.old", "first")
    code = "file { '@OUT@/a': content => third, backup => '.old', validate_cmd => '/bin/%s %%' }"
    site.apply_code(code % "false", status=4)
    assert (path.read_text(), backup.read_text()) == ("second", "first")
    site.apply_code(code % "true", status=2)
    assert (path.read_text(), backup.read_text()) == ("third", "second")


@pytest.mark.once
def test_rollback_writes_nothing_through_a_link_that_it_could_not_replace(site, before):
    (site.out / "elsewhere/inner").mkdir(parents=True)
    site.apply_code(DIRECTORY % "ensure => link, target => elsewhere", status=2)
    after = snapshot(site.out)
    with_fault(site, "mkdirat:error=ENOSPC:when=1", "rollback", status=1)
    assert snapshot(site.out) == after


def test_directory_stays_on_a_full_disk_and_above_a_mount(site, throwaway):
    on_host(site, """
        replace='file { "/srv/disk/directory": ensure => file, force => true, source => "/srv/source" }'
        mount -t tmpfs -o X-mount.mkdir,size=64k tmpfs /srv/disk
        mkdir -p /srv/disk/directory/mounted state/journal
        echo precious >/srv/disk/directory/a
        head -c 100k /dev/zero >/srv/source
        applies 4 "$replace"
        says "cannot replace '/srv/disk/directory': write failed: No space left on device"

        echo small >/srv/source
        mount -t tmpfs tmpfs /srv/disk/directory/mounted
        applies 4 "$replace"
        says "cannot remove '/srv/disk/directory/mounted': it is a mount point"
        umount /srv/disk/directory/mounted

        mount -t tmpfs -o size=4k tmpfs state/journal
        fails cp /dev/zero state/journal/filler
        applies 4 "$replace"
        says 'cannot add to the journal'
        is "$(ls -A /srv/disk) $(</srv/disk/directory/a)" 'directory precious'
    """)
