"""Many folders and deep ones, with few descriptors."""

import os

import pytest

from support.site import run
from support.trees import snapshot

pytestmark = pytest.mark.once


def apply(site, code, *prefix, status=2):
    return run(*prefix, site.agent, "apply", "--detailed-exitcodes", "--config", site.config,
               site.write("site.pp", code), status=status)


@pytest.mark.parametrize("limit, count", [(256, 150), (40, 12)])
def test_a_batch_lands_before_the_descriptors_run_out(site, limit, count):
    def each(body, status=2):
        apply(site, f"Integer[1, {count}].each |$n| {{ {body} }}", "prlimit", f"--nofile={limit}", status=status)

    each("file { \"@OUT@/$n\": ensure => directory }")
    each("file { \"@OUT@/$n/file\": content => \"a\\n\"; \"@OUT@/$n/link\": ensure => link, target => file }")
    each("file_line { \"l$n\": path => \"@OUT@/$n/file\", line => b }")
    each("file { \"@OUT@/$n/file\": mode => '0600' }")
    for number in range(1, count + 1):
        link = site.out / str(number) / "link"
        assert link.read_text() == "a\nb\n" and link.stat().st_mode & 0o777 == 0o600
    each("file { \"@OUT@/$n\": ensure => absent, force => true }")
    assert not os.listdir(site.out)


@pytest.mark.parametrize("kernel", [[], ["strace", "-o", "/dev/null", "-e", "inject=openat2:error=ENOSYS"]],
                         ids=["with openat2", "without"])
def test_a_folder_may_be_deeper_than_there_are_descriptors(site, kernel):
    depth = 20 if kernel else 110
    last = site.write("source/" + "d/" * depth + "file", "first")
    prefix = [*kernel, "prlimit", "--nofile=100"]
    copy = f"file {{ '@OUT@/copy': source => '{site.root}/source', recurse => true }}"
    apply(site, copy, *prefix)
    apply(site, copy, *prefix, status=0)
    last.write_text("second")
    apply(site, copy, *prefix)
    assert (site.out / "copy" / last.relative_to(site.root / "source")).read_text() == "second"
    apply(site, "file { '@OUT@/copy': ensure => absent, force => true }", *prefix)
    assert not snapshot(site.out)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a link to another user")
def test_a_planted_link_is_seen_in_the_middle_of_a_deep_path(site):
    deep = "d/" * 30
    (site.root / "private" / deep).mkdir(parents=True)
    (site.out / deep).mkdir(parents=True)
    (site.out / deep / "link").symlink_to(site.root / "private")
    os.lchown(site.out / deep / "link", 65534, 65534)
    done = apply(site, f"file {{ '@OUT@/{deep}link/{deep}file': content => x }}", status=4)
    assert "will not follow the link" in done.output and not os.listdir(site.root / "private" / deep)


@pytest.mark.parametrize("replacement", [
    "file { '@OUT@/old': ensure => link, target => new, force => true }",
    "exec { 'mv @OUT@/old @OUT@/moved; ln -s new @OUT@/old': provider => shell }",
], ids=["in the batch", "by a command"])
def test_a_deep_path_follows_a_folder_that_became_a_link(site, replacement):
    deep = "d/" * 20
    site.write(f"out/old/{deep}source", "old")
    other = site.write(f"out/new/{deep}source", "new")
    apply(site, f"""
        file {{ '@OUT@/old/{deep}source': content => old }}
        -> {replacement} -> file {{ '@OUT@/old/{deep}copy': source => '@OUT@/old/{deep}source' }}""")
    assert other.with_name("copy").read_text() == "new"
