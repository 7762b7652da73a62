"""`agent apply` as people and programs call it: usage, output, exit status and reports."""

import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support.site import run


@pytest.fixture
def site(site, agent):
    site.write("out/app.conf", "keep\nold\n")
    site.define("app", {"file": {"title": site.out / "app.conf", "content": "keep\nnew\n"}},
                {"exec": {"title": "mark", "command": f"touch {site.out}/mark", "creates": site.out / "mark"}})
    site.define("broken", {"exec": {"title": "complain", "command": "echo '<last> words'; exit 3"}},
                {"exec": {"title": "after", "command": "true"}})
    return site


@pytest.mark.parametrize("words, complaint", [
    ([], "no command given"),
    (["aply"], "did you mean 'apply'?"),
    (["--config", "a.conf", "status"], "options go after the command"),
    (["apply"], "name what to apply"),
    (["apply", "--clas", "a"], "did you mean '--class'?"),
    (["apply", "--class"], "--class needs a value"),
    (["apply", "--class", "--dry-run"], "--class needs a value"),
    (["apply", "--dry-run=no", "a.pp"], "takes no value"),
    (["apply", "a.pp", "b.pp"], "unexpected argument 'b.pp'"),
    (["apply", "a.pp", "--stand-in", "a=/b"], "--stand-in is for --rehearse"),
])
def test_wrong_usage_exits_64(site, words, complaint):
    # Words that were taken by mistake must not reach this machine's own state.
    done = site.run(*words, status=64) if words[:1] == ["apply"] else run(site.agent, *words, status=64)
    assert complaint in done.stderr and done.stdout == ""


def test_a_class_in_the_place_of_a_manifest_gets_the_remedy(site):
    assert "--class a::b" in site.run("apply", "a::b", status=1).stderr


@pytest.mark.parametrize("ending", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_a_manifests_line_ends_make_no_difference(site, ending):
    code = f"\ufeff# one\nfile {{ '{site.out}/a': content => 'b\nc' }}"
    site.apply_code(code.replace("\n", ending).encode(), status=2)
    assert (site.out / "a").read_bytes() == b"b\nc"


def test_every_command_has_help(agent):
    commands = re.findall(r"^  (\S+)", run(agent, "--help").stdout, re.MULTILINE)
    assert {"apply", "serve", "manifest-apply"} <= set(commands)
    for command in commands:
        assert "--config FILE" in run(agent, command, "--help").stdout


def test_a_dry_run_shows_a_diff_and_leaves_no_trace(site):
    done = site.apply("app", "--dry-run")
    assert "\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n" in done.stdout and f"touch {site.out}/mark" in done.stdout
    assert [path.name for path in site.out.iterdir()] == ["app.conf"]
    assert not (site.root / "state").exists() and not (site.root / "log").exists()


def test_fail_on_change_exits_2_until_the_host_is_right(site):
    site.apply("app", "--noop", "--fail-on-change", status=2)
    site.apply("app")
    site.apply("app", "--noop", "--fail-on-change")


def test_an_error_gives_file_line_step_cause_and_last_output(site):
    done = site.apply("broken", status=1)
    assert re.search(r"global\.yaml:\d+:\d+: .*Exec\[complain\]: .*returned 3", done.stderr)
    assert "<last> words" in done.stderr and "\033" not in done.output


def test_json_is_all_that_stdout_holds(site):
    result = site.json("apply", "--class", "app", "broken", status=1)
    assert result["state"] == "failed" and result["run"] == 1 and result["error"]["file"].endswith("global.yaml")
    assert [step["status"] for step in result["steps"]] == ["changed", "changed", "failed", "skipped"]
    assert result["classes"] == [{"name": "app", "in_place": True}, {"name": "broken", "in_place": False}]
    assert "did you mean 'app'" in site.json("apply", "--class", "apq", status=1)["error"]["message"]


def test_junit_has_a_case_for_each_step(site):
    site.run("apply", "--class", "app,broken", "--junit", "report.xml", status=1)
    suite = ElementTree.parse(site.root / "report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("4", "1", "1")
    assert "<last> words" in suite.find("testcase[@name='Exec[complain]']/failure").text


def test_logdest_takes_the_place_of_the_console(site):
    done = site.apply("app", "--logdest", site.root / "apply.log")
    assert done.output == "" and "Notice: Applied catalog" in (site.root / "apply.log").read_text()


def test_a_reader_that_has_gone_does_not_stop_the_run(site):
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([site.agent, "apply", "--config", site.config, "--class", "app"], stdout=writer, check=True)
    os.close(writer)
    assert (site.out / "mark").exists()


def test_a_terminal_gets_colour_and_live_progress(site):
    site.define("slow", {"exec": {"title": "wait", "command": f"test -e {site.out}/go", "tries": 600,
                                  "try_sleep": 0.1}})
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([site.agent, "apply", "--config", site.config, "--class", "slow"], stdout=theirs,
                          stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        while b"Applied catalog" not in screen:
            screen += os.read(ours, 4096)
            if re.search(rb"\r\033\[K[^\r\n]*Exec\[wait\][^\r\n]*try \d+", screen):
                (site.out / "go").touch()
    os.close(ours)
    assert process.returncode == 0 and b"\033[1mNotice:" in screen


def test_an_entry_manifest_finds_the_classes_and_the_uuid_in_hiera(site):
    uuid = "013255f8-5568-4260-92c3-b91acbeeb274"
    site.configure(paths={"entry_manifest": site.write("entry.pp", """
        lookup('classes').include
        file { '@OUT@/applied': content => lookup('platform::config::params::config_uuid') }
    """)})
    site.apply("app", "--config-uuid", uuid)
    assert (site.out / "applied").read_text() == uuid and (site.out / "mark").exists()


def test_an_entry_manifest_that_ignores_the_classes_cannot_pass_for_them(site):
    site.configure(paths={"entry_manifest": site.write("entry.pp", "")})
    site.apply("broken", status=1)
