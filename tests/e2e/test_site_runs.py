"""Runs on a site: one that --site names, and the host's current one."""

import json
import os

import pytest
from support import packs

UUID = "013255f8-5568-4260-92c3-b91acbeeb274"
GREETER = """
    class greeter (String $word = 'default') {
      file { '@OUT@/greeting': content => "${word} from WHERE", notify => Exec['tell'] }
      exec { 'tell': command => '/bin/sh -c "echo WHERE >>@OUT@/told"', refreshonly => true }
    }
"""


@pytest.fixture
def site(site, agent):
    """The host's own data and modules, a plain site and a control repository."""
    site.write("hieradata/global.yaml", "greeter::word: host\nonly_here: host\n")
    site.write("modules/greeter/manifests/init.pp", GREETER.replace("WHERE", "the host"))
    site.write("modules/extra/manifests/init.pp", "class extra {}")
    site.write("modules/broken/manifests/init.pp", "class broken {")

    site.write("plain/hieradata/global.yaml", "greeter::word: global\n")
    site.write("plain/hieradata/controller.yaml", "greeter::word: plain\n")
    site.write("plain/modules/greeter/manifests/init.pp", GREETER.replace("WHERE", "plain"))

    site.write("control/environment.conf", "modulepath = site-modules:$basemodulepath\n")
    site.write("control/hiera.yaml", "{version: 5, hierarchy: [{name: all, path: common.yaml}]}")
    site.write("control/data/common.yaml", "greeter::word: control\n")
    site.write("control/site-modules/greeter/manifests/init.pp", GREETER.replace("WHERE", "control"))
    site.write("control/manifests/site.pp", "node default { include greeter }")
    return site


def greeting(site):
    return (site.out / "greeting").read_text()


def make_current(site, name):
    return packs.make_current(site.root / "state", site.root / name)


@pytest.mark.parametrize("name", ["plain", "control"])
@pytest.mark.parametrize("packed", [False, True])
def test_each_command_reads_the_site(site, name, packed):
    digest = site.run("site", "pack", name, "--output", "pack").stdout.strip()
    option = ("--site", "pack" if packed else name)
    assert site.json("lookup", "greeter::word", *option) == name
    site.run("lookup", "only_here", *option, status=1)
    assert f"{name} from {name}" in site.run("compile", "--class", "greeter", *option).stdout
    assert "greeter" in site.run("check", "--all", *option).stdout
    assert site.json("apply", "--class", "greeter", "--dry-run", *option)["site"] == digest
    assert not (site.root / "state").exists()

    assert site.json("apply", "--class", "greeter", "extra", *option)["site"] == digest
    assert greeting(site) == f"{name} from {name}"
    status = site.json("status")
    assert (status["site"], status["last_run"]["site"]) == (None, digest)
    site.run("rollback", cwd="/")
    assert (site.out / "told").read_text() == f"{name}\n" * 2


def test_with_no_work_named_the_sites_manifests_run(site):
    site.run("site", "pack", "control", "--output", "pack")
    site.run("apply", "--site", "pack")
    assert greeting(site) == "control from control"
    assert "name what to apply" in site.run("apply", "--site", "plain", status=64).stderr


def test_a_site_alone_is_checked_by_its_manifests_or_else_by_its_classes(site):
    assert "greeter" in site.run("check", "--site", "plain").stdout
    site.run("site", "pack", "control", "--output", "pack")
    site.run("check", "--site", "pack")
    site.write("control/manifests/site.pp", "include greter")
    site.write("plain/modules/greeter/manifests/init.pp", "class greeter { include greter }")
    for name in ("plain", "control"):
        assert "greter" in site.run("check", "--site", name, status=1).stderr
    assert "nowhere" in site.run("check", "--site", "nowhere", status=1).stderr


def test_a_packs_main_manifest_is_the_same_manifest_in_each_run(site):
    site.write("control/manifests/site.pp", """
        file { '@OUT@/conf': content => 'new', notify => Exec['reload'] }
        exec { 'reload': command => '/bin/mv @OUT@/ready @OUT@/reloaded', refreshonly => true }
    """)
    site.run("site", "pack", "control", "--output", "pack")
    site.run("apply", "--site", "pack", "--config-uuid", UUID, status=1)
    assert f"{site.root}/pack/manifests".lower() in site.run("status", status=None).stdout
    site.write("out/ready", "")
    site.run("apply", "--site", "pack", "--config-uuid", UUID)
    assert (site.out / "reloaded").exists() and "up to date" in site.run("status").stdout


@pytest.mark.once
def test_a_packs_copy_is_removed_from_an_overlay_too(site, throwaway):
    """On a container's root, files and folders report different devices."""
    name = os.urandom(8).hex()
    site.write(f"plain/{name}", "")
    throwaway(f"""
        agent site pack plain --output pack
        agent site digest pack
        test -z "$(compgen -G '/tmp/manifest-agent-site-*/{name}')"
    """)


def test_a_folder_may_have_a_link_to_data_that_stays_on_the_host(site):
    (site.root / "plain/hieradata/runtime.yaml").symlink_to(site.write("private.yaml", "greeter::word: private\n"))
    report = site.json("apply", "--class", "greeter", "--site", "plain")
    assert greeting(site) == "private from plain"
    assert report["site"] == site.json("site", "digest", "plain")["site"]


def test_what_is_no_site_is_refused(site):
    for arguments, cause in [(["out"], "'out' is not a site"), (["nowhere"], "'nowhere'"), ([""], "empty name"),
                             (["plain", "--hieradata", "hieradata"], "--site excludes --hieradata")]:
        assert cause in site.apply("greeter", "--site", *arguments, status=1).stderr
        assert cause in site.run("lookup", "greeter::word", "--site", *arguments, status=1).stderr
    assert not (site.out / "greeting").exists()


@pytest.mark.root
def test_root_takes_no_pack_that_others_could_have_written(site):
    site.run("site", "pack", "plain", "--output", "pack")
    (site.root / "pack").chmod(0o666)
    assert "pack'" in site.apply("greeter", "--site", "pack", status=1).stderr
    assert not (site.out / "greeting").exists()


def test_a_run_that_names_no_other_data_is_on_the_current_site(site):
    assert site.json("apply", "--class", "greeter")["site"] is None
    digest = make_current(site, "plain")
    assert site.json("lookup", "greeter::word") == "plain"
    assert site.json("apply", "--class", "greeter")["site"] == digest
    assert greeting(site) == "plain from plain"

    assert site.json("apply", "--class", "greeter", "--hieradata", "hieradata")["site"] is None
    assert greeting(site) == "host from the host"
    site.apply("greeter", "--modulepath", "modules")
    assert greeting(site) == "plain from the host"
    site.apply("greeter", "--site", "control")
    assert site.json("status")["site"] == digest and digest in site.run("status").stdout


def test_what_is_owed_on_the_current_site_is_settled_on_the_next_and_on_no_other(site):
    site.write("plain/hieradata/controller.yaml", "greeter::word: [not, text]\n")
    make_current(site, "plain")
    site.apply("greeter", "--config-uuid", UUID, status=1)
    assert "stays owed" in site.apply("greeter", "--site", "control").output
    make_current(site, "control")
    site.apply("greeter")
    assert site.json("status")["config_applied"] == UUID


def test_a_current_site_that_was_edited_fails_by_name(site):
    make_current(site, "plain")
    site.write("state/sites/current/hieradata/controller.yaml", "greeter::word: edits\n")
    for arguments in [["--dry-run"], []]:
        report = site.json("apply", "--class", "greeter", *arguments, status=1)
        assert "'hieradata/controller.yaml' has changed" in report["error"]["message"] and report["site"] is None
    assert site.json("status")["last_run"]["state"] == "failed" and not (site.out / "greeting").exists()


def test_an_entry_manifest_in_the_current_site_is_each_sites_own(site):
    site.configure(paths={"entry_manifest": site.root / "state/sites/current/manifests/entry.pp"})
    for name in ("plain", "control"):
        site.write(f"{name}/manifests/entry.pp", f"notice('entry of {name}') lookup('classes').include")
    make_current(site, "plain")
    assert "entry of plain" in site.apply("greeter", "--dry-run").stdout
    assert "entry of control" in site.apply("greeter", "--dry-run", "--site", "control").stdout


@pytest.mark.once
def test_puppet_as_the_fallback_and_a_rehearsal_read_the_site_too(site, throwaway):
    site.configure(puppet_fallback=True)
    site.write("modules/legacy/manifests/init.pp", "class legacy { file { '/etc/passwd': audit => 'mode' } }")
    site.run("site", "pack", "plain", "--output", "pack")
    digest = make_current(site, "control")
    throwaway("""
        agent apply --class greeter legacy --site pack
        cp out/greeting out/first
        agent apply --class greeter legacy --json >out/report
        agent apply --class greeter --site pack --rehearse >out/rehearsal
    """)
    assert (site.out / "first").read_text() == "plain from plain" and greeting(site) == "control from control"
    report = json.loads((site.out / "report").read_text())
    assert (report["by_puppet"], report["site"]) == (True, digest)
    assert "+plain from plain" in (site.out / "rehearsal").read_text()
