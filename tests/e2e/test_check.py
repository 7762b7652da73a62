"""agent check: every fault in one pass, with no root and no step run."""

import shutil
from xml.etree import ElementTree

import pytest

from support.site import ROOT, run

FAULTY = """
    c::prot: 80
    c::count: many
    class_definitions:
      c:
        parameters:
          port: {type: Integer, default: 1}
          count: {type: Integer}
        include: [helpre]
        steps:
          - file: {title: @OUT@/a, contnet: a, notify: "Exec[typo]"}
          - exce: {title: typo, command: "true"}
          - exec: {title: syntax, command: "if true; then"}
          - exec: {title: tries, command: "true", tries: many}
          - exec: {title: one, command: "true", require: "Exec[two]"}
          - exec: {title: two, command: "true", require: "Exec[one]"}
      helper: {steps: []}
    """


def messages(report, kind):
    return "\n".join(finding["message"] for finding in report[kind])


def test_all_faults_are_found_in_one_pass(site):
    site.write("hieradata/global.yaml", FAULTY)
    report = site.json("check", "--class", "c", status=1)
    for part in ("did you mean 'port'", "expects an Integer", "did you mean 'helper'", "did you mean 'content'",
                 "did you mean 'exec'", "syntax error", "tries", "cycle"):
        assert part in messages(report, "errors")
    assert len(report["errors"]) == 8, messages(report, "errors")
    assert {1, 10, 11, 12, 13} <= {error["line"] for error in report["errors"]}
    assert not report["ok"] and report["classes"][0]["status"] == "failed"
    assert site.run("check", "--all", status=1).stderr.count("did you mean 'content'") == 1


def test_steps_that_this_host_leaves_out_are_checked_too(site):
    site.define("c", {"exec": {"title": "a", "command": "if true; then", "tries": "many"}, "when": False},
                {"file": {"title": "/%{item}", "mode": "999", "content": "%{item}"}, "for_each": []},
                {"exec": {"title": "b", "command": "no-such-program", "cwd": "%{facts.elsewhere}"}, "when": False},
                {"exec": {"title": "c", "command": "print(1)", "shell": "%{facts.elsewhere}"}, "when": False})
    report = site.json("check", "--class", "c", status=1)
    assert len(report["errors"]) == 3 and report["warnings"] == []
    for part in ("Exec[a]: 'command': shell syntax error", "'tries' must be", "invalid mode '999'"):
        assert part in messages(report, "errors")
    site.apply("c")


def test_all_takes_the_library_classes_that_have_data(site):
    site.write("hieradata/system.yaml", "agent::dns::nameserver: [192.0.2.53]\nagent::ntp::ntpd::servers: [a]\n")
    assert {item["name"]: item["status"] for item in site.json("check", "--all")["classes"]} == {
        "agent::dns": "skipped", "agent::ntp::ntpd": "ok"}


def test_no_step_or_guard_runs_and_no_state_is_made(site):
    touch = f"touch {site.out}/ran"
    site.define("c", {"exec": {"title": "a", "command": touch, "unless": touch}})
    done = site.run("check", "--class", "c")
    assert done.stderr == "" and "0 errors, 0 warnings" in done.stdout
    assert list(site.out.iterdir()) == [] and not (site.root / "state").exists()
    site.run("check", status=64)


def test_warnings_do_not_fail(site):
    site.write("hieradata/system.yaml", "cpus: 0,1\nmode: 0644\ntime: 1:30\nfine: '0644'\nfine: [yes, 12, 1.5]\n")
    site.write("hieradata/secure_system.yaml", "pin: 01234567\n", 0o600)
    site.write("hieradata/global.yaml", """
        class_definitions:
          c:
            parameters: {url: {default: x}}
            steps:
              - file: {title: @OUT@/a, mode: 0644}
              - exec: {title: a, command: "echo %{url} %{http_code}"}
              - exec: {title: b, command: 'echo "$url"'}
              - exec: {title: c, command: 'echo "$url"', environment: {url: "%{url}"}}
              - exec: {title: e, command: [sh, -ec, "echo %{url}"]}
              - exec: {title: d, command: no-such-program --help}
              - exec:
                  title: f
                  command:
                    umask 077
                    touch a
        """)
    report = site.json("check", "--class", "c")
    text = messages(report, "warnings")
    for part in ("'0,1'", "'0644'", "'1:30'", "duplicate key", "'%{url}'", "'$url'", "no-such-program", "as code",
                 "'command: |'"):
        assert part in text
    assert all(warning["file"].endswith(".yaml") and warning["line"] for warning in report["warnings"])
    assert report["ok"] and len(report["warnings"]) == 10 and "1234567" not in text and "342391" not in text


def test_all_tells_which_classes_run_natively(site):
    site.define("from_yaml", include="m")
    site.write("modules/m/manifests/init.pp", "class m { notify { 'a': } }")
    site.write("modules/m/manifests/objects.pp", "class m::objects { $type = Object[{}] }")
    site.write("modules/m/manifests/fails.pp", "class m::fails { fail('never') }")
    site.write("modules/m/manifests/needs.pp", "class m::needs ($value) {}")
    site.write("modules/m/manifests/broken.pp", "define m::broken {")
    report = site.json("check", "--all", "--junit", site.out / "junit.xml", status=1)
    statuses = {item["name"]: item["status"] for item in report["classes"]}
    assert statuses == {"from_yaml": "ok", "m": "ok", "m::objects": "unsupported", "m::fails": "failed",
                        "m::needs": "skipped"}
    assert any(error["file"].endswith("broken.pp") for error in report["errors"])
    cases = ElementTree.parse(site.out / "junit.xml").iter("testcase")
    assert {case.get("name") for case in cases if case.find("failure") is not None} == {
        "class files", "m::objects", "m::fails"}


def test_all_resolves_a_modules_fact_once_and_each_class_gets_its_own_value(site):
    site.write("modules/m/lib/facter/costly.rb",
               f"Facter.add(:costly) {{ setcode {{ File.write('{site.out}/runs', 'x', mode: 'a') && ['a'] }} }}")
    for name in "ab":
        site.write(f"modules/m/manifests/{name}.pp", f"""class m::{name} {{
            assert_type(Enum[a], inline_template('<%= @costly.pop %>'))
            assert_type(Array[String, 1], $facts.keys.filter |$key| {{ $key == costly }}) }}""")
    site.run("check", "--all")
    assert (site.out / "runs").read_text() == "x"


def test_every_broken_file_and_key_is_reported(site):
    site.write("hieradata/system.yaml", "a: [\n")
    site.write("hieradata/static.yaml", "a:\n\tb: 1\n")
    assert len(site.json("check", "--all", status=1)["errors"]) == 2
    site.write("hieradata/system.yaml", "a: \"%{lookup('a')}\"\n")
    site.write("hieradata/static.yaml", "")
    assert "recursive lookup" in site.run("check", "--all", status=1).stderr


def test_all_reads_the_files_of_other_hosts(site):
    site.write("hieradata/worker-3.yaml", "a: [\n")
    site.write("hieradata/worker.yaml", "class_definitions: {c: {}}\n")
    site.write("hieradata/system.yml", "a: 1\n")
    report = site.json("check", "--all", status=1)
    assert [error["file"] for error in report["errors"]] == [str(site.hieradata / "worker-3.yaml")]
    assert [each["name"] for each in report["classes"]] == ["c"] and "system.yml" in messages(report, "warnings")


def test_the_sample_site_is_clean(site):
    report = site.json("check", "--all", "--hieradata", ROOT / "hieradata")
    statuses = {item["name"]: item["status"] for item in report["classes"]}
    assert statuses["platform::kubernetes::master::change_apiserver_parameters"] == "ok"
    assert report["errors"] == [] and report["warnings"] == []


@pytest.mark.root
@pytest.mark.once
def test_it_needs_no_root(site, folder):
    shutil.copy(site.agent, folder)
    shutil.copytree(ROOT / "manifests", folder / "manifests")
    site.define("c", {"exec": {"title": "a", "command": "true", "user": "root"}},
                {"file": {"title": "/root/private/file", "content": "a", "owner": "root"}})
    done = run(folder / "agent", "check", "--all", "--hieradata", site.hieradata, cwd=folder, user=65534, group=65534,
               extra_groups=[], env={"HOME": "/nonexistent"})
    assert "ok          c\n" in done.stdout
