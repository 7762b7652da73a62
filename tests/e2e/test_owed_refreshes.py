"""A refresh that a run leaves owed belongs to the change that called for it."""

import contextlib
import hashlib
import sqlite3

import pytest

from support.site import run

CONF = "file { '@OUT@/conf': content => new }\n"
KILL = "exec { kill: command => '/bin/sh -c \"kill -9 $(cat @OUT@/pid)\"' }\n"

# So many pairs of a change and a subscriber that later causes are stored only at the end of the run.
CROWD = """
    class changes { Integer[1, 50].each |$n| { file { "@OUT@/crowd-${n}": content => new } } }
    class subscribers { Integer[1, 50].each |$n| { anchor { "crowd-${n}": } } }
    include changes, subscribers
    Class[changes] ~> Class[subscribers]
"""
CROWDED = pytest.mark.parametrize("crowd", ["", CROWD], ids=["few changes", "many changes"])


def handler(title, *sources, works=True, word=None):
    """A step that notes its refresh in out/refreshed. It subscribes to these files of out/, or to references."""
    command = f"echo {word or title} >> @OUT@/refreshed" if works else "false"
    references = ", ".join(name if "[" in name else f"File['@OUT@/{name}']" for name in sources)
    return (f"exec {{ '{title}': command => '{command}', provider => shell, refreshonly => true,"
            f" subscribe => [{references}] }}\n")


def files(*names):
    return "".join(f"file {{ '@OUT@/{name}': content => new }}\n" for name in names)


def apply(site, code, *arguments, name="site.pp", status=0):
    """Gives the refreshes that this run made. With no name the code is given as -e."""
    site.write("out/refreshed", "")
    source = [site.write(name, code)] if name else ["-e", site.expand(code)]
    site.run("apply", *source, *arguments, status=status)
    return (site.out / "refreshed").read_text().split()


def apply_until_killed(site, code):
    run("sh", "-c", 'echo $$ >out/pid; exec "$@"', "-", site.agent, "apply", "--config", site.config,
        site.write("site.pp", code), cwd=site.root, status=-9)


def query(site, sql, *parameters):
    with contextlib.closing(sqlite3.connect(site.root / "state/state.db")) as database, database:
        return database.execute(sql, parameters).fetchall()


def stored(site):
    return query(site, "SELECT * FROM owed_refreshes")


@pytest.mark.parametrize("names", [("web.pp", "db.pp"), ("web/site.pp", "db/site.pp"), (None, None)],
                         ids=["files", "one file name", "code"])
@pytest.mark.parametrize("around", ["%s", "class app { %s } include app", "node default { %s }"],
                         ids=["top scope", "class", "node"])
def test_a_namesake_in_another_manifest_neither_makes_nor_settles_it(site, names, around):
    web = around % (CONF + handler("restart", "conf").replace("echo", "test -e @OUT@/ready && echo"))
    assert apply(site, web, name=names[0], status=1) == []
    assert apply(site, around % handler("restart", word="db"), name=names[1]) == []
    site.write("out/ready", "")
    assert apply(site, web, name=names[0]) == ["restart"]
    assert apply(site, web, name=names[0]) == [] and stored(site) == []


def test_a_defined_type_of_a_module_belongs_to_the_manifest_that_declares_it(site):
    site.write("modules/app/manifests/reload.pp", """
        define app::reload ($command) { exec { reload: command => $command, provider => shell, refreshonly => true } }
    """)
    code = "class site { app::reload { it: command => '%s' } %s } include site"
    apply(site, code % ("false", CONF + "~> App::Reload[it]"), name="web.pp", status=1)
    assert apply(site, code % ("echo db >> @OUT@/refreshed", ""), name="db.pp") == []
    assert apply(site, code % ("echo web >> @OUT@/refreshed", ""), name="web.pp") == ["web"]


def test_a_step_of_a_module_is_the_same_whatever_includes_it(site):
    site.write("modules/app/manifests/init.pp", "class app { %s }" % handler("restart", works=False))
    apply(site, "include app " + CONF + "~> Class[app]", name="web.pp", status=1)
    site.write("modules/app/manifests/init.pp", "class app { %s }" % handler("restart"))
    assert apply(site, "include app", name=None) == ["restart"] and stored(site) == []


def test_a_manifest_behind_a_switched_link_is_the_same_manifest(site):
    for version in "12":
        (site.root / version).mkdir()
    (site.root / "current").symlink_to("1")
    apply(site, CONF + handler("a", "conf") + handler("b", "conf", works=False), name="current/site.pp", status=1)
    (site.root / "current").unlink()
    (site.root / "current").symlink_to("2")
    assert apply(site, CONF + handler("a", "conf") + handler("b", "conf"), name="current/site.pp") == ["b"]
    assert stored(site) == []


@pytest.mark.parametrize("name, fixed", [
    ("site.pp", CONF + handler("new", "conf")),
    ("fixed.pp", CONF + handler("new", "conf")),
    (None, CONF + handler("new", "conf")),
    ("site.pp", "class moved { %s } include moved" % (CONF + handler("old", "conf", word="new"))),
    ("site.pp", "class inner { %s } include inner %s ~> Class[inner]" % (handler("new"), CONF)),
    ("site.pp", "file { settings: path => '@OUT@/conf', content => new }" + handler("new", "File[settings]")),
], ids=["renamed", "in another manifest", "in code", "moved", "behind a class", "the file renamed too"])
def test_the_present_subscriber_inherits_it_once(site, name, fixed):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    assert apply(site, fixed, name=name) == ["new"]
    assert apply(site, fixed, name=name) == []


def test_an_heir_that_fails_is_owed_it_and_passes_it_on(site):
    for title in ("first", "second", "second"):
        apply(site, CONF + handler(title, "conf", works=False), status=1)
    assert apply(site, CONF + handler("third", "conf")) == ["third"] and stored(site) == []


@pytest.mark.parametrize("arguments, status", [([], 1), (["--skip_tags", "exec"], 0)], ids=["fails", "not tried"])
def test_a_rename_that_is_reverted_keeps_it(site, arguments, status):
    common = CONF + handler("sibling", "conf")
    assert apply(site, common + handler("old", "conf", works=False), status=1) == ["sibling"]
    apply(site, common + handler("new", "conf", works=False), *arguments, status=status)
    assert apply(site, common + handler("old", "conf")) == ["old"] and stored(site) == []


def test_every_heir_is_owed_it_before_the_first_step(site):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    heirs = CONF + handler("a", "conf") + handler("b", "conf")
    apply_until_killed(site, KILL + "-> " + heirs)
    assert apply(site, handler("a") + handler("b")) == ["a", "b"] and stored(site) == []


def test_an_heir_that_is_left_out_stays_owed(site):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    assert apply(site, CONF + handler("new", "conf"), "--skip_tags", "exec") == []
    assert apply(site, CONF + handler("new", "conf")) == ["new"]


def test_a_dry_run_shows_the_heir_and_stores_nothing(site):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    before = stored(site)
    done = site.run("apply", "--noop", site.write("site.pp", CONF + handler("new", "conf")))
    assert "Exec[new]: Would have triggered 'refresh'" in done.stdout and stored(site) == before


@CROWDED
def test_siblings_that_were_refreshed_are_no_heirs(site, crowd):
    common = crowd + files("first", "second") + handler("sibling", "first", "second")
    assert apply(site, common + handler("old", "first", "second", works=False), status=1) == ["sibling"]
    assert apply(site, common + handler("new", "first", "second")) == ["new"] and stored(site) == []


@CROWDED
def test_each_change_that_called_for_it_has_its_heirs(site, crowd):
    common = crowd + files("a", "b", "same")
    site.write("out/same", "new")
    apply(site, common + handler("old", "a", "b", "same", works=False), status=1)
    assert apply(site, common + "".join(handler(f"of-{name}", name) for name in ("a", "b", "same"))) == ["of-a", "of-b"]


def test_each_change_has_its_heirs_after_a_kill(site):
    apply_until_killed(site, files("a", "b") + KILL + "-> " + handler("old", "a", "b"))
    assert apply(site, files("a", "b") + handler("of-a", "a") + handler("of-b", "b")) == ["of-a", "of-b"]


@CROWDED
def test_a_change_that_did_not_happen_has_no_heirs(site, crowd):
    change = crowd + "exec { change: command => '/bin/false', unless => '/usr/bin/test -e @OUT@/ready' }" + CONF
    apply(site, change + handler("old", "Exec[change]", "conf"), status=1)
    site.write("out/ready", "")
    assert apply(site, change + handler("of-exec", "Exec[change]") + handler("of-file", "conf")) == ["of-file"]
    assert stored(site) == []


def test_a_later_change_that_fails_does_not_take_it_back(site):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    rejected = "file { '@OUT@/conf': content => newer, validate_cmd => '/bin/false %' }"
    assert apply(site, rejected + handler("old", "conf"), status=1) == []
    assert apply(site, CONF + handler("new", "conf")) == ["new"]


def test_commands_of_one_title_are_different_causes(site):
    change = "exec { update: command => '/usr/bin/touch @OUT@/%s', creates => '@OUT@/%s' }\n"
    site.write("out/db", "")
    apply(site, change % ("web", "web") + handler("restart", "Exec[update]", works=False), name="web.pp", status=1)
    assert apply(site, change % ("db", "db") + handler("restart", "Exec[update]"), name="db.pp") == []


SETTING = "ini_setting { it: path => '@OUT@/conf', setting => port, %s }"
LINE = "file_line { it: path => '@OUT@/conf', %s }"


def subscribed(change, title, **options):
    return change + " ~> " + handler(title, **options)


@pytest.mark.parametrize("web, db", [
    (SETTING % "section => web, value => 1", SETTING % "section => db, value => 1"),
    (LINE % "line => web", LINE % "line => db"),
    (LINE % "line => 'web 1', match => '^web'", LINE % "line => 'db 1', match => '^db'"),
    tuple(f"host {{ it: name => {name}, ip => '192.0.2.1', target => '@OUT@/conf' }}" for name in ("web", "db")),
], ids=["section", "line", "match", "name"])
def test_namesakes_that_manage_different_things_are_different_causes(site, web, db):
    site.write("out/conf", "")
    assert apply(site, subscribed(db, "restart"), name="db.pp") == ["restart"]
    apply(site, subscribed(web, "restart", works=False), name="web.pp", status=1)
    assert apply(site, subscribed(db, "restart"), name="db.pp") == []
    assert apply(site, subscribed(web, "reload"), name="web.pp") == ["reload"] and stored(site) == []


@pytest.mark.parametrize("name, first, fixed, text", [
    (None, SETTING % "value => 1", SETTING % "value => 2", "port = 2\n"),
    (None, LINE % "line => 'a 1', match => '^a'", LINE % "line => 'a 2', match => '^a'", "a 2\n"),
    ("site.pp", LINE % "line => 'a 1'", LINE % "line => 'a 1', match => '^a'", "a 1\n"),
], ids=["value", "line", "anything in its own manifest"])
def test_a_cause_that_was_corrected_is_the_same_cause(site, name, first, fixed, text):
    site.write("out/conf", "")
    apply(site, subscribed(first, "old", works=False), name=name, status=1)
    site.write("out/conf", text)
    assert apply(site, subscribed(fixed, "new"), name=name) == ["new"]


def test_an_heir_elsewhere_does_not_settle_it_for_its_own_manifest(site):
    apply(site, CONF + handler("old", "conf", works=False), name="web.pp", status=1)
    assert apply(site, CONF + handler("other", "conf"), name="other.pp") == ["other"]
    assert apply(site, CONF + handler("new", "conf"), name="web.pp") == ["new"] and stored(site) == []


def test_code_that_is_never_run_again_does_not_refresh_for_ever(site):
    apply(site, CONF + handler("restart", "conf", works=False), name=None, status=1)
    assert [apply(site, CONF + handler("restart", "conf") + f"# {edit}", name=None) for edit in range(3)] == [
        ["restart"], [], []]


def test_a_refresh_of_an_earlier_change_does_not_count_for_a_later_one(site):
    apply(site, CONF + handler("old", "conf", works=False), name="gone.pp", status=1)
    assert apply(site, CONF + handler("restart", "conf")) == ["restart"]
    newer = CONF.replace("new", "newer")
    apply(site, newer + handler("typo", "conf", works=False), status=1)
    assert apply(site, newer + handler("restart", "conf")) == ["restart"]


def test_it_waits_while_its_change_has_no_subscriber(site):
    apply(site, CONF + handler("old", "conf", works=False), status=1)
    assert apply(site, CONF + handler("unrelated")) == []
    assert apply(site, CONF + handler("new", "conf")) == ["new"]


def test_one_that_was_stored_without_a_cause_is_made_once(site):
    apply(site, CONF)
    digest = hashlib.blake2b(b"/Stage[main]/Main/Exec[restart]", digest_size=32).digest()
    query(site, "INSERT INTO refreshes VALUES (?)", digest)
    apply(site, handler("restart", works=False), status=1)
    assert apply(site, handler("restart") + handler("other")) == ["restart"]
    assert query(site, "SELECT * FROM refreshes") == []


def test_only_digests_are_stored(site):
    apply(site, CONF + handler("restart", "conf", works=False), status=1)
    assert [[len(digest) for digest in row[:3]] for row in stored(site)] == [[32, 32, 32]]


@pytest.mark.once
def test_a_thousand_changes_cost_no_more_durable_commits_than_one(site):
    def syncs(count):
        code = f"class many {{ {files(*(f'{count}-{number}' for number in range(count)))} }} include many\n"
        run("strace", "-f", "-o", site.root / "trace", "-P", site.root / "state/state.db-wal", "-e",
            "trace=fsync,fdatasync", site.agent, "apply", "--config", site.config,
            site.write("site.pp", code + handler("restart", "Class[many]")))
        return (site.root / "trace").read_text().count("sync(")
    apply(site, CONF)
    few = syncs(1)
    # The larger run fills the log, and each checkpoint syncs it twice.
    assert few > 0 and syncs(1000) - few in (0, 2, 4)
    assert (site.out / "refreshed").read_text() == "restart\n" * 2 and stored(site) == []
