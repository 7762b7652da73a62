"""A package or a directory that several YAML classes declare."""

import random
from pathlib import Path

import pytest

from support.applies import on_host
from support.daemon import Daemon
from support.site import run

SUPPORT = Path(__file__).parents[1] / "support"


def folder(site, name, **attributes):
    return {"file": {"title": f"{site.out}/{name}", "ensure": "directory", **attributes}}


def say(site, word, **attributes):
    return {"exec": {"title": word, "command": f"echo {word} >>{site.out}/log", **attributes}}


def apply(site, *names, status=0, options=()):
    """Gives each step's status by the last part of its title, in the order of the run."""
    report = site.json("apply", *(f"--class={name}" for name in names), *options, status=status)
    titles = [step["resource"].partition("[")[2][:-1].rpartition("/")[2] for step in report["steps"]]
    assert len(set(titles)) == len(titles)
    return dict(zip(titles, (step["status"] for step in report["steps"])))


def test_it_is_one_step_between_the_steps_of_both(site):
    site.define("a", say(site, "a1"), folder(site, "d", mode="750", notify="Exec[a2]", tag="red"),
                say(site, "a2", refreshonly=True))
    same = folder(site, "data", path=f"{site.out}//d/", mode="0750", recurse=False, notify=["Exec[b2]"], tag="blue")
    site.define("b", say(site, "b1"), same, say(site, "b2", refreshonly=True))
    site.define("c", say(site, "c1", refreshonly=True, subscribe=f"File[{site.out}/data]"))
    site.define("e", say(site, "e1", refreshonly=True, subscribe="Class[b]"))
    assert list(apply(site, "c", "a", "b")) == ["a1", "b1", "d", "c1", "a2", "b2"]
    assert (site.out / "log").read_text().split() == ["a1", "b1", "c1", "a2", "b2"]
    assert sorted(step["class"] for step in site.json("why", site.out / "d")["steps"]) == ["a", "b"]
    (site.out / "d").rmdir()
    site.define("b", folder(site, "d", tag="blue"))
    assert apply(site, "a", "b", "e")["e1"] == "changed"
    for tag in ("red", "blue", "a", "b"):
        (site.out / "d").rmdir()
        assert apply(site, "a", "b", options=["--tags", tag])["d"] == "changed"


def test_its_failure_is_that_of_each_class(site):
    site.define("a", folder(site, "absent/d"), say(site, "a2"))
    site.define("b", folder(site, "absent/d"), say(site, "b2"))
    site.define("c", say(site, "c1"))
    assert apply(site, "a", "b", "c", status=1) == {"d": "failed", "a2": "skipped", "b2": "skipped", "c1": "changed"}
    with Daemon(site) as daemon:
        daemon.request("a", "b", "c", config_uuid="first")
        assert sorted(row["class"] for row in daemon.status()["owed"]) == ["a", "b"]
        (site.out / "absent").mkdir()
        site.apply("b")
        assert [row["class"] for row in daemon.status()["owed"]] == ["a"]


def test_a_class_stays_in_place_whichever_others_run_with_it(site):
    site.define("a", folder(site, "d", mode="0750"))
    site.define("b", folder(site, "d", tag="blue"), say(site, "b2"))
    with Daemon(site) as daemon:
        assert daemon.request("b", config_uuid="first")["state"] == "applied"
        site.apply("a", "--class", "b")
        assert (site.out / "d").stat().st_mode & 0o777 == 0o750
        assert daemon.status()["owed"] == []


def test_a_class_claims_only_what_it_asks_for(site):
    site.define("a", folder(site, "d", mode="0750"))
    site.define("b", folder(site, "d"))
    site.apply("a", "--class", "b")
    (site.out / "d").chmod(0o777)
    drift = site.run("drift", status=2).output
    assert " in a)" in drift and " in b)" not in drift
    site.define("a", folder(site, "d", mode="0700"))
    site.apply("a")
    site.run("drift")


@pytest.mark.parametrize("changed, other", ["ab", "ba"])
def test_a_run_of_one_class_that_breaks_the_others_wish_takes_that_out_of_place(site, changed, other):
    site.define("a", folder(site, "d", mode="0750"))
    site.define("b", folder(site, "d", mode="0750"))
    with Daemon(site) as daemon:
        assert daemon.request("a", "b", config_uuid="first")["state"] == "applied"
        (site.out / "d").chmod(0o777)
        site.apply(changed)
        assert daemon.status()["owed"] == []
        site.apply("a", "--class", "b")
        site.define(changed, folder(site, "d", mode="0700"))
        site.apply(changed)
        assert other in [row["class"] for row in daemon.status()["owed"]]


@pytest.mark.once
def test_thousands_of_instances_share_in_little_memory(site):
    site.write("hieradata/global.yaml", f"""
        type_definitions:
          note:
            steps:
              - notify: {{ title: "%{{title}}" }}
              - file: {{ title: @OUT@/d, ensure: directory, tag: notes }}
        class_definitions:
          c: {{ steps: [note: {{ title: {[f"n{number}" for number in range(5000)]} }}] }}
        """)
    run("prlimit", f"--data={500 << 20}", site.agent, "compile", "--config", site.config, "--class", "c")


def test_to_roll_it_back_takes_each_class_out_of_place(site):
    site.define("a", folder(site, "d", mode="0750"))
    site.define("b", folder(site, "d", mode="0750"))
    site.define("broken", {"exec": {"title": "fail", "command": "false"}})
    with Daemon(site) as daemon:
        assert daemon.request("a", "b", config_uuid="first")["state"] == "applied"
        for options in ([], ["--class", "broken", "--rollback-on-failure"]):
            (site.out / "d").chmod(0o700)
            site.apply("a", "--class", "b", *options, status=1 if options else 0)
            if not options:
                assert site.json("rollback")["classes"] == ["a", "b"]
            assert {"a", "b"} <= {row["class"] for row in daemon.status()["owed"]}
            site.apply("a", "--class", "b")
            assert not {"a", "b"} & {row["class"] for row in daemon.status()["owed"]}


def test_classes_may_order_things_differently(site):
    site.define("a", folder(site, "x"), folder(site, "y"), say(site, "a3"))
    site.define("b", say(site, "b0"), folder(site, "y"), folder(site, "x"), say(site, "b3"))
    site.define("outer", say(site, "o1"), folder(site, "x"), include="a")
    site.define("early", {"class": {"title": "late", "require": "Exec[e2]"}}, folder(site, "x"), say(site, "e2"))
    site.define("late", folder(site, "x"), say(site, "l2"))
    assert list(apply(site, "a", "b")) == ["b0", "x", "y", "a3", "b3"]
    assert list(apply(site, "outer")) == ["x", "y", "a3", "o1"]
    assert list(apply(site, "early")) == ["x", "e2", "l2"]
    site.apply_code("include outer, b  Class['b'] -> Class['a']", status=2)


def test_in_random_classes_each_step_follows_those_before_it_and_nothing_is_a_cycle(site):
    chance, wanted = random.Random(17), {}
    for number in range(60):
        group = number // 4
        names = [f"{group}-{name}" for name in chance.sample("vwxyz", 3)] + [f"own{number}-{n}" for n in range(2)]
        chance.shuffle(names)
        wanted[f"c{number}"] = names
        includes = [f"c{other}" for other in range(group * 4, number) if chance.random() < 0.3]
        site.classes[f"c{number}"] = {"steps": [folder(site, name) for name in names], "include": includes}
    site.define("all", include=chance.sample(list(wanted), len(wanted)))
    order = list(apply(site, "all"))
    assert set(order) == {name for names in wanted.values() for name in names}
    for names in wanted.values():
        for place, name in enumerate(names):
            if name.startswith("own"):
                assert all(order.index(earlier) < order.index(name) for earlier in names[:place])


def test_instances_share_with_each_other_and_with_their_class(site):
    site.write("hieradata/global.yaml", """
        type_definitions:
          note:
            steps:
              - file: { title: @OUT@/notes, ensure: directory }
              - file: { title: "@OUT@/notes/%{title}", content: x }
        class_definitions:
          c:
            steps:
              - note: { title: [a, b] }
              - file: { title: @OUT@/notes, ensure: directory, mode: 700 }
        """)
    assert list(apply(site, "c")) == ["notes", "a", "b"]
    assert (site.out / "notes").stat().st_mode & 0o777 == 0o700
    assert len(site.json("why", site.out / "notes")["steps"]) == 1


def declare(site, *steps):
    site.write("hieradata/global.yaml",
               "class_definitions:\n" + "".join(f"  c{n}: {{steps: [{step}]}}\n" for n, step in enumerate(steps)))
    return [f"--class=c{n}" for n in range(len(steps))]


@pytest.mark.parametrize("first, second, attribute", [
    ("package: {title: p}", "package: {title: p, ensure: absent}", "ensure"),
    ("package: {title: p, ensure: latest}", "package: {title: q, name: p, ensure: installed}", "ensure"),
    ("package: {title: p}", "package: {title: p, name: q}", "name"),
    ("package: {title: p}", "package: {title: p, install_options: [-y]}", "install_options"),
    ("package: {title: p, noop: true}", "package: {title: p}", "noop"),
    ("{package: {title: p}, sandbox: strict}", "{package: {title: p}, sandbox: unconfined}", "sandbox"),
    ("file: {title: /d, ensure: directory, mode: 755}", "file: {title: /d/, ensure: directory, mode: 750}", "mode"),
    ("file: {title: /d, ensure: directory}", "file: {title: /d, ensure: directory, recurse: true}", "recurse"),
    ("file: {title: /d, ensure: directory}", "file: {title: /d, ensure: absent}", "ensure"),
])
def test_a_disagreement_names_both_places_and_the_attribute(site, first, second, attribute):
    [error] = site.json("check", *declare(site, first, second), status=1)["errors"]
    assert error["line"] == 3 and "global.yaml:2:" in error["message"]
    assert f"disagree on '{attribute}'" in error["message"]


@pytest.mark.parametrize("attribute, step", [
    ("when", """{package: {title: p}, when: "$registered['r']['status'] == 0"}"""),
    ("ensure", "package: {title: p, ensure: '%{registered.r.stdout}'}")])
def test_what_is_known_only_during_the_run_cannot_agree(site, attribute, step):
    steps = ["exec: {title: ask, command: 'true', register: r}, " + step, "package: {title: p}"]
    for order in (steps, steps[::-1]):
        assert f"disagree on '{attribute}'" in site.run("check", *declare(site, *order), status=1).output


def test_what_is_no_sharing_is_a_duplicate(site):
    package, file = "package: {title: p}", "file: {title: /f, content: x}"
    for steps in ([file, file], [f"{package}, {package}"], [package, f"{package}, {package}"]):
        assert "is already declared" in site.run("compile", *declare(site, *steps), status=1).stderr
    beside_manifest = site.run("compile", *declare(site, package), "-e", "package { p: }", status=1)
    assert "is already declared" in beside_manifest.stderr
    modes = [f"file: {{title: /d, ensure: directory, mode: {mode}}}" for mode in ("null", 700, 755)]
    assert "global.yaml:3:" in site.run("compile", *declare(site, *modes), status=1).stderr


@pytest.mark.once
def test_a_package_is_installed_once_and_its_failure_stops_both(site, throwaway_host):
    def packages(*names):
        return [{"package": {"title": name}} for name in names]

    site.write("packages", "one 1\ntwo 1\nthree 1\nfour 1\nfive 1\n")
    site.define("a", *packages("one", "two"))
    site.define("b", {"package": {"title": "first", "name": "one", "ensure": "installed"}}, *packages("three"))
    site.define("c", *packages("missing", "four"))
    site.define("d", *packages("four", "five"))
    on_host(site, f"""
        python3 -B {SUPPORT}/debs.py <packages
        agent apply --class a --class b
        is "$(grep -c ^Start-Date /var/log/apt/history.log)" 1
        fails agent apply --class c --class d
        is "$(dpkg-query -W -f '${{Package}} ')" 'dpkg one three two '
    """)
