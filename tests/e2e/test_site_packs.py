"""`agent site`: a site's digest, its pack, and what neither takes."""

import glob
import os
import random
import subprocess
import tarfile

import pytest
from support import packs
from support.packs import entry
from support.site import run, wait_until

TOKEN = "ENC[PKCS7," + "QUJD" * 30 + "]"


@pytest.fixture
def checkout(site):
    site.write("repo/hieradata/global.yaml", "word: one\n")
    site.write("repo/modules/m/files/tool", "#!/bin/sh\n", mode=0o755)
    site.write("repo/modules/m/files/blob", random.Random(1).getrandbits(8 * 300_000).to_bytes(300_000, "big"))
    site.write("repo/modules/m/files/grüße\nand " + "long" * 40, "")
    site.write("repo/modules/m-n/" + os.fsdecode(b"latin\xe9"), "x")
    (site.root / "repo/empty").mkdir()
    (site.root / "repo/modules/m/files/link").symlink_to("../../../hieradata/global.yaml")
    return site.root / "repo"


def digest(site, path, **options):
    return site.run("site", "digest", path, **options).stdout.strip()


def pack(site, path, *arguments, **options):
    return site.run("site", "pack", path, "--output", "site.tar.zst", *arguments, **options)


def test_the_digest_follows_names_contents_and_the_executable_bit_alone(site, checkout):
    first = digest(site, checkout)
    assert first == packs.digest(packs.listing(checkout))
    data = checkout / "hieradata/global.yaml"
    os.utime(data, (1, 1))
    data.chmod(0o600)
    site.write("repo/.git/HEAD", "x")
    site.write("repo/modules/m/.git", "gitdir: elsewhere")
    assert digest(site, "repo/") == first

    seen = {first}
    for change in (lambda: data.chmod(0o700), lambda: data.write_text("word: two\n"),
                   lambda: data.rename(data.with_name("other.yaml")), (checkout / "empty").rmdir):
        change()
        seen.add(digest(site, checkout))
    assert len(seen) == 5


def test_a_pack_is_the_same_each_time_and_tar_reads_it(site, checkout):
    output = site.root / "site.tar.zst"
    report = site.json("site", "pack", checkout, "--output", output)
    assert report == {"site": digest(site, checkout), "files": 5, "bytes": 300_021}
    first = output.read_bytes()
    os.utime(checkout / "hieradata/global.yaml", (1, 1))
    pack(site, checkout, env={"LC_ALL": "C", "TZ": "Asia/Tokyo"})
    assert output.read_bytes() == first and digest(site, output) == report["site"]
    run("tar", "--zstd", "-xf", output, "-C", site.out)
    assert packs.listing(site.out) == packs.listing(checkout)


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_an_archive_that_tar_made_is_the_same_site(site, checkout, form):
    os.link(checkout / "modules/m/files/tool", checkout / "same-tool")
    site.write("repo/.git/HEAD", "x")
    run("tar", "--zstd", f"--format={form}", "-cf", site.root / "own", "-C", checkout, ".", env={"LC_ALL": "C.UTF-8"})
    assert digest(site, "own") == digest(site, checkout)


def test_a_pack_that_is_cut_off_or_altered_is_refused(site, checkout):
    pack(site, checkout)
    whole = (site.root / "site.tar.zst").read_bytes()
    middle = len(whole) // 2
    for content, cause in [(whole[:middle], "cut off"), (whole[:-1], "cut off"), (b"", "empty"),
                           (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:], "damaged"),
                           (whole + b"and more", "damaged"), (b"word: one\n", "not compressed with zstd"),
                           (packs.zstd(b"word: one\n" * 200), "no tar archive"),
                           (packs.zstd(entry("first", b"x")), "tar archive is cut off")]:
        done = site.run("site", "digest", site.write("bad", content), status=1)
        assert cause in done.stderr and not done.stdout


def test_a_new_pack_follows_the_umask(site, checkout):
    before = os.umask(0o027)
    try:
        pack(site, checkout)
    finally:
        os.umask(before)
    assert (site.root / "site.tar.zst").stat().st_mode & 0o777 == 0o640


def test_the_copy_that_a_killed_command_left_is_removed_and_one_in_use_is_not(site, agent):
    name = os.urandom(8).hex()
    whole = site.write("pack", packs.zstd(packs.archive(entry("other"))))

    def copies():
        return [folder for folder in glob.glob("/tmp/manifest-agent-site-*") if os.path.exists(f"{folder}/{name}")]

    with subprocess.Popen([agent, "site", "digest", "/dev/stdin"], stdin=subprocess.PIPE) as reader:
        reader.stdin.write(packs.zstd(entry(name, b"x")))
        reader.stdin.flush()
        wait_until(copies)
        digest(site, whole)
        assert copies()
        reader.kill()
    # Another command may be removing it already.
    digest(site, whole)
    wait_until(lambda: not copies())


def test_an_archive_writes_nothing_outside_and_stays_within_the_limits(site):
    victim = site.write("out/victim", "as it was")

    def link(name, target, kind=tarfile.SYMTYPE):
        return entry(name, type=kind, linkname=str(target))

    for entries, cause in [
        ([entry(f"../..{site.out}/new", b"x")], "holds '..'"),
        ([entry(f"a/../../..{victim}", b"x")], "holds '..'"),
        ([entry(str(victim), b"x")], "is absolute"),
        ([link("a", site.out), entry("a/victim", b"x")], "'a', which is not a folder"),
        ([link("a", victim), entry("a", b"x")], "'a' is in it twice"),
        ([entry("a", b"x"), entry("./a", b"y")], "'a' is in it twice"),
        ([link("a", victim, tarfile.LNKTYPE)], "no earlier file of the site"),
        ([link("a", victim)], "leads outside"),
        ([link("d/up", ".."), link("b", "d/up/..")], "the link 'b' to 'd/up/..' leads outside"),
        ([link("a", "b"), link("b", "a")], "circle"),
        ([entry("pipe", type=tarfile.FIFOTYPE)], "'pipe' is a pipe, socket or device"),
        ([entry("huge", size=2**31 + 1)], "limit of 2048 MiB"),
        ([entry("d/" * 64 + "f")], "limit of 64 folders"),
        ([entry(("d" * 200 + "/") * 6 + "f")], "limit of 1024 bytes"),
    ]:
        bad = site.write("bad", packs.zstd(packs.archive(*entries)))
        assert cause in site.run("site", "digest", bad, status=1).stderr
    assert list(site.out.iterdir()) == [victim] and victim.read_text() == "as it was"


def test_a_folder_that_cannot_travel_is_refused_and_the_old_pack_stays(site, checkout):
    old, odd = site.write("site.tar.zst", "old"), checkout / "odd"
    for make, cause in [(lambda: odd.symlink_to("../agent.conf"), "'odd' to '../agent.conf' leads outside"),
                        (lambda: os.mkfifo(odd), "'odd' is a pipe"),
                        (lambda: run("truncate", "--size=3G", odd), "limit of 2048 MiB")]:
        make()
        assert cause in pack(site, checkout, status=1).stderr
        odd.unlink()
    assert "inside the site" in pack(site, ".", cwd=checkout, status=1).stderr
    assert "'nowhere'" in pack(site, "nowhere", status=1).stderr
    assert "needs --output" in site.run("site", "pack", checkout, status=64).stderr
    assert old.read_text() == "old"


def test_plain_secrets_are_packed_only_on_demand(site, checkout):
    site.write("repo/modules/m/manifests/secure_boot.pp", "class m::secure_boot {}")
    site.write("repo/hieradata/secure_static.yaml", "# Nothing yet.\n")
    encrypted = (f"a: {TOKEN}\nb:\n  - c: >\n      {TOKEN[:60]}\n      {TOKEN[60:]}\n"
                 "lookup_options: {b: {merge: deep}}")
    site.write("repo/hieradata/secure_system.yaml", b"\xef\xbb\xbf" + encrypted.replace("\n", "\r\n").encode())
    pack(site, checkout)

    for name, content in [("hieradata/secure_x.yaml", f"a: {TOKEN}\nb: [{{c: hunter22}}]\n"),
                          ("hieradata/secure_x.yaml", f"a: hunter22\na: {TOKEN}\n"),
                          ("hieradata/secure_x.yaml", f"a: {TOKEN}\n---\nb: hunter22\n"),
                          ("hieradata/secure_x.yaml", "a: [hunter22"),
                          ("modules/m/files/secure_token", "hunter22"),
                          ("private_key.pkcs7.pem", "hunter22")]:
        path = site.write(f"repo/{name}", content)
        said = pack(site, checkout, status=1).stderr
        assert f"'{name}'" in said and "--allow-plain-secrets" in said and "hunter22" not in said
        path.unlink()

    site.write("repo/hieradata/secure_x.yaml", "a: 1234")
    pack(site, checkout, "--allow-plain-secrets")
    assert "hieradata/secure_x.yaml" in packs.names(site.root / "site.tar.zst")
    assert (site.root / "site.tar.zst").stat().st_mode & 0o777 == 0o600
    assert "line 1" in pack(site, "site.tar.zst", status=1).stderr
