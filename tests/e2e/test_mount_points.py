"""Sources such as puppet:///MOUNT/PATH, whose folders fileserver.conf names."""

import pytest


def apply(site, conf, source, **options):
    site.write("facts.json", '{"hostname": "web", "domain": "example.test"}')
    code = f"file {{ '{site.out}/first': content => '' }} -> file {{ '{site.out}/copy': source => {source} }}"
    return site.run("apply", "-e", code, "--facts", "facts.json", "--fileserverconfig",
                    site.write("fileserver.conf", conf), **options)


def test_a_source_comes_from_the_folder_of_its_mount_point(site):
    shares = site.write("shares/web/example.test/web.example.test/5%/key", "k").parents[4]
    conf = f"\ufeff# Shares\r\n[modules]\r\n allow *\r\n[keys]\r\n  path {shares}/%h/%d/%H/5%% # its own"
    apply(site, conf, "['puppet:///keys/missing', 'puppet:///keys/key']")
    assert (site.out / "copy").read_text() == "k"


@pytest.mark.parametrize("conf, source, complaint", [
    ("[keys]\npath /srv\n", "other/a", "is not supported, and"),
    ("[keys]\npath /srv\n", "keys/../etc/passwd", "leaves the files of the mount point 'keys'"),
    ("[keys]\npath = /srv\n", "keys/a", "fileserver.conf:2: 'path' needs an absolute path"),
    ("[keys]\n[keys]\n", "keys/a", "fileserver.conf:2: 'keys' is defined twice"),
    ("path /srv\n", "keys/a", "fileserver.conf:1: expected [NAME]"),
])
def test_a_fault_stops_the_run_before_any_change(site, conf, source, complaint):
    assert complaint in apply(site, conf, f"'puppet:///{source}'", status=1).stderr
    assert not (site.out / "first").exists()


def test_check_reports_an_unknown_mount_point_once(site):
    code = f"file {{ '{site.out}/copy': source => 'puppet:///other/a' }}"
    done = site.run("check", "-e", code, "--fileserverconfig", site.write("fileserver.conf", ""), status=1)
    assert "1 error, 0 warnings" in done.stdout
