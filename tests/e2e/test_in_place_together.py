"""Classes whose result depends on other classes, on the manifest around them, or on more than their data files."""

import pytest

from support.daemon import Daemon


@pytest.fixture
def daemon(site):
    site.write("hieradata/system.yaml", "unread: 1")
    with Daemon(site) as running:
        yield running


def classes(site, **bodies):
    for name, body in bodies.items():
        site.write(f"modules/{name}/manifests/init.pp", f"class {name} {body}")


def owed(daemon):
    return [row["class"] for row in daemon.status()["owed"]]


def request(daemon, *names, uuid="first"):
    return daemon.request(*names, config_uuid=uuid)["state"]


def read(site, name="file"):
    return (site.out / name).read_text()


PAIRS = {
    "a fragment": ("concat_file { '@OUT@/file': } concat_fragment { a: target => '@OUT@/file', content => a }",
                   "concat_fragment { b: target => '@OUT@/file', content => b }"),
    "a collector": ("file { '@OUT@/file': content => a }", "File <| |> { content => ab }"),
}


@pytest.fixture(params=PAIRS)
def pair(request, site):
    """Together they write `ab`, and `a` alone writes `a`."""
    first, second = PAIRS[request.param]
    classes(site, a=f"{{ {first} exec {{ '/usr/bin/test ! -e @OUT@/broken': }} }}", b=f"{{ {second} }}")


def test_a_part_of_a_request_is_not_the_request(site, daemon, pair):
    site.write("out/broken", "")
    assert request(daemon, "a", "b") == "failed"
    (site.out / "broken").unlink()
    for _ in range(2):
        site.apply("a")
        assert (read(site), owed(daemon)) == ("a", ["a"])
        site.apply("a", "--class", "b")
        assert (read(site), owed(daemon)) == ("ab", [])


def test_a_repeat_runs_after_a_request_for_a_part_of_it(site, daemon, pair):
    assert request(daemon, "a", "b") == request(daemon, "a", uuid="second") == request(daemon, "a", "b") == "applied"
    assert read(site) == "ab"


def test_a_part_of_a_request_that_stands_alone_settles_that_part(site, daemon):
    classes(site, a="{ exec { '/usr/bin/test -e @OUT@/fixed': } }", b="{ notify { b: } }")
    request(daemon, "a", "b")
    site.write("out/fixed", "")
    site.apply("a")
    assert owed(daemon) == []


def test_a_class_that_differs_in_each_compile_can_be_applied_with_others(site, daemon):
    classes(site, a="{ file { '@OUT@/file': content => generate('/bin/cat', '/proc/sys/kernel/random/uuid') } }",
            b="{ notify { b: } }")
    request(daemon, "a")
    site.apply("a", "--class", "b")
    assert owed(daemon) == []


@pytest.mark.parametrize("trial", ["class { base: text => trial }", "file { '@OUT@/top': content => trial }"])
def test_a_request_answers_for_what_the_entry_manifest_brings_along(site, trial):
    site.write("hieradata/system.yaml", "unread: 1")
    classes(site, base="($text = real) { file { '@OUT@/file': content => \"${text}\" } }", b="{}", c="{}")
    site.configure(paths={"entry_manifest": site.write("entry.pp", "include base file { '@OUT@/top': content => x }")})
    with Daemon(site) as daemon:
        request(daemon, "b")
        site.apply("c")
        assert owed(daemon) == []
        site.run("apply", "-e", site.expand(trial))
        assert owed(daemon) == ["b"]
        assert (request(daemon, "b"), read(site), read(site, "top"), owed(daemon)) == ("applied", "real", "x", [])


def test_a_repeat_runs_once_a_file_that_was_looked_for_is_there(site, daemon):
    classes(site, a="{ file { '@OUT@/file': content => String(find_file('@OUT@/marker') =~ String) } }")
    for expected in ("false", "true"):
        assert (request(daemon, "a"), read(site)) == ("applied", expected)
        site.write("out/marker", "")


def test_a_repeat_runs_once_a_data_file_is_masked(site, daemon):
    classes(site, a="($text = masked) { file { '@OUT@/file': content => $text } }")
    path = site.write("hieradata/controller.yaml", "a::text: set")
    request(daemon, "a")
    path.unlink()
    path.symlink_to("/dev/null")
    assert (request(daemon, "a"), read(site)) == ("applied", "masked")


def test_a_request_may_change_the_hosts_files_that_it_has_read(site, daemon):
    site.write("out/conf", "old")
    classes(site, a="""{
        file { '@OUT@/backup': source => '@OUT@/conf', replace => false }
        -> file { '@OUT@/conf': content => "after ${file('@OUT@/conf')}" } }""")
    assert (request(daemon, "a"), read(site, "conf")) == ("applied", "after old")


def test_an_external_fact_that_a_class_of_the_request_fetches(site, daemon):
    site.write("modules/a/facts.d/role.txt", "role=old")
    classes(site, a="{ file { '@OUT@/file': content => $facts['role'] } }",
            fetch=f"{{ file {{ '{site.modules}/a/facts.d/role.txt': content => 'role=new' }} }}")
    assert [request(daemon, "fetch", "a") for _ in range(2)] == ["failed", "applied"]
    assert read(site) == "new"


def test_a_trial_that_puppet_makes_takes_its_classes_out_of_place(site, throwaway):
    site.write("hieradata/system.yaml", "unread: 1")
    site.configure(puppet_fallback=True)
    classes(site, a="($text = real) { file { '@OUT@/file': content => $text } }")
    throwaway("""
        agent apply --class a --config-uuid first
        agent apply -e "class { a: text => trial } file { '/etc/passwd': audit => mode }"
    """)
    assert read(site) == "trial" and [row["class"] for row in site.json("status")["owed"]] == ["a"]
