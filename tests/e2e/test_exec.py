"""The exec type and the shell provider under it."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support.site import Site, run, wait_until

# Waits until the test is over, or lets it go on.
PAUSE = "until [ -e go ] || [ ! -d $PWD ]; do sleep 0.02; done"


def steps(site, *attributes):
    site.define("demo", *({"exec": {"title": f"step {number}", "cwd": site.out, **step}}
                          for number, step in enumerate(attributes, 1)))


def apply(site, *attributes, arguments=(), **options):
    steps(site, *attributes)
    return site.apply("demo", *arguments, **options)


def start(site, *attributes, **options):
    steps(site, *attributes)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
    return subprocess.Popen([site.agent, "apply", "--config", site.config, "--class", "demo"], **options)


def text(site, name):
    return (site.out / name).read_text()


def made(site):
    return sorted(path.name for path in site.out.iterdir())


def is_running(site, name):
    try:
        return Path(f"/proc/{int(text(site, name))}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_builtins_keywords_and_assignments_work_and_leak_nowhere(site):
    site.apply_code("""
        Exec { cwd => '@OUT@', path => '/usr/bin:/bin' }
        exec { ['umask 077; touch private', 'umask 077', 'cd /', 'export LEAK=1', 'ulimit -n 64', '. /dev/null',
                'A=b printenv A > assigned', 'for x in 1; do touch looped; done', 'f() { touch called; }; f',
                '(touch nested)', '! false', 'touch later', 'env > environment']: }
        """, status=2)
    assert (site.out / "private").stat().st_mode & 0o777 == 0o600
    assert (site.out / "later").stat().st_mode & 0o777 == 0o644
    assert text(site, "assigned") == "b\n" and "LEAK" not in text(site, "environment")
    assert {"looped", "called", "nested"} < set(made(site))


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_plain_guard_does_not_find_its_own_shell(site, ending):
    apply(site, {"command": "touch ran", "shell": "/bin/sh", "unless": f"pgrep -f nobody-{site.root.name}{ending}"})
    assert made(site) == ["ran"]


@pytest.mark.parametrize("attributes, status", [
    ({"command": "false\ntrue"}, 1),
    ({"command": "false | true"}, 1),
    ({"command": "false | true\nfalse\ntrue", "errexit": False}, 0),
    ({"command": "[[ -n $BASH_VERSION ]]"}, 0),
    ({"command": '[ -z "$BASH_VERSION" ]', "shell": "/bin/sh"}, 0),
    ({"command": "false\ntrue", "shell": "/bin/sh"}, 1),
    ({"command": "false", "unless": "false\nfalse | true"}, 0),
    ({"command": "exit 3", "returns": [0, 3]}, 0),
    ({"command": "true", "returns": 3}, 1),
    ({"command": "kill -KILL $$", "returns": [0, 137]}, 1),
    ({"command": "exit 127", "returns": 127}, 1),
])
def test_what_counts_as_success_in_yaml(site, attributes, status):
    apply(site, attributes, status=status)


def test_a_manifest_keeps_sh_without_errexit(site):
    site.apply_code("""exec { 'false; false | [ -z "$BASH_VERSION" ]': path => '/bin' }""", status=2)


@pytest.mark.parametrize("value", ["'; touch x; '", "$(id)", "a  b\n*", "é"])
def test_data_arrives_as_text(site, value):
    site.write("record", '#!/bin/sh\nprintf %s "$1" >argument\n', mode=0o755)
    site.define("demo",
                {"exec": {"title": "a", "cwd": site.out, "command": [site.root / "record", "%{value}"]}},
                {"exec": {"title": "b", "cwd": site.out, "command": 'printf %s "$V" >variable',
                          "environment": {"V": "%{value}"}}},
                parameters={"value": {"type": "String", "default": value}})
    site.apply("demo")
    assert made(site) == ["argument", "variable"]
    assert text(site, "argument") == text(site, "variable") == value


def test_guards_and_refreshes(site):
    site.apply_code("""
        Exec { cwd => '@OUT@', path => '/usr/bin:/bin' }
        exec {
          'touch all-hold': onlyif => ['true', ['test', '-d', '.']], unless => ['false', 'exit 2'];
          'touch no1': onlyif => ['true', 'false'];
          'touch no2': unless => ['false', 'true'];
          'touch no3': creates => ['/absent', '@OUT@'];
          'touch no4': refreshonly => true;
          'touch no5': refreshonly => true, subscribe => Exec['touch all-hold'], unless => 'true';
          'touch no6': refreshonly => true, subscribe => Exec['touch all-hold'], refresh => 'touch refreshed';
        }""", status=2)
    assert made(site) == ["all-hold", "refreshed"]


def test_a_failing_refresh_command_fails_the_step(site):
    site.apply_code("exec { '/bin/true': } ~> exec { '/bin/echo': refreshonly => true, refresh => '/bin/false' }",
                    status=6)


@pytest.mark.parametrize("guard, cause", [
    ("no-such-program", "not found"), ("/etc/passwd", "not executable"), ("kill -TERM $$", "signal 15"),
    ("sleep 100", "timeout"), (["no-such-program"], "could not find command"),
    ("no-such-program | grep x", "Could not find command"), ("! no-such-program", "Could not find command"),
])
def test_a_guard_without_an_answer_fails_the_step(site, guard, cause):
    timeout = 0.05 if cause == "timeout" else 60
    for name in ("unless", "onlyif"):
        assert cause in apply(site, {"command": "touch ran", name: guard, "timeout": timeout}, status=1).stderr
    assert made(site) == []


def test_a_guard_may_allow_for_a_missing_program(site):
    apply(site, {"command": "touch ran", "onlyif": "no-such-program | grep x || true"})
    assert made(site) == ["ran"]


def test_a_guard_that_answers_without_one_of_its_programs_is_warned_of(site):
    done = apply(site, {"command": "touch ran", "unless": 'test "$(no-such-program --version)" = 2'})
    assert "no-such-program: command not found" in done.stderr and made(site) == ["ran"]


@pytest.mark.parametrize("script, note", [
    ("true\n\n# a comment\nfalse\ntrue", "line 4 of the script failed"),
    ("for x in 1; do\n  (exit 3) | true\ndone\n", "line 2 of the script failed"),
    ("set +e; false; set -e\nfalse && true", None),
    ("true\ntrue &&", None),
])
def test_a_script_names_the_line_that_ended_it(site, script, note):
    error = apply(site, {"command": script}, status=1).stderr
    assert note in error if note else "of the script" not in error


def test_a_script_finds_itself_in_no_arguments_or_variable(site):
    apply(site, {"command": f"if pgrep -f nobody-{site.root.name}; then exit 1; fi\nenv >environment"})
    assert "pgrep" not in text(site, "environment")


def test_the_callers_settings_for_bash_do_not_reach_a_step(site):
    settings = {"BASH_ENV": str(site.write("startup", "exit 0\n")), "SHELLOPTS": "errexit"}
    apply(site, {"command": ": >ran", "onlyif": "false; true"}, env=settings)
    assert made(site) == ["ran"]


def test_a_manifests_missing_first_program_is_found_out_in_a_pipeline(site):
    done = site.apply_code("exec { 'touch @OUT@/ran': unless => 'missing | grep x', path => '/bin' }", status=4)
    assert "Could not find command 'missing'" in done.stderr and made(site) == []


def test_tries_stop_at_the_first_success(site):
    done = apply(site, {"command": "echo >>tries; [ $(wc -l <tries) = 3 ]", "tries": 5, "try_sleep": 0.01},
                 {"command": "echo >>never; false", "tries": 2}, status=1)
    assert "after 2 tries" in done.stderr
    assert (text(site, "tries"), text(site, "never")) == ("\n" * 3, "\n" * 2)


def test_an_error_gives_place_step_cause_and_last_output(site):
    error = apply(site, {"command": "seq 1000; echo no quorum >&2; exit 3"}, status=1).stderr
    for part in ("global.yaml:", "Exec[step 1]", "returned 3 instead of one of [0]", "1000", "no quorum"):
        assert part in error
    assert "900" not in error.split("last output")[1]
    quiet = apply(site, {"command": "echo hidden | tr a-z A-Z; false", "logoutput": False}, status=1)
    assert "HIDDEN" not in quiet.output


def time_out_a_tree(site, timeout):
    site.write("stubborn", f"#!/bin/sh\ntrap '' TERM\necho $$ >$1\n{PAUSE}\n", mode=0o755)
    return apply(
        site,
        # This daemon detaches a child of its own while the next step runs.
        {"command": "(until [ -s plain ] || [ ! -d $PWD ]; do sleep 0.02; done; (setsid ../stubborn earlier &)) &"},
        {"command": "../stubborn plain & setsid ../stubborn session & (env -i setsid ../stubborn orphan &)\n"
                    "echo so far; until [ -s earlier -a -s session -a -s orphan ]; do sleep 0.02; done\n"
                    "touch complete; sleep 100",
         "timeout": timeout}, status=1)


def test_a_timeout_ends_the_whole_tree_and_nothing_else(folder, agent):
    # A busy machine needs longer to grow the tree. The first one that is whole at its timeout is judged.
    for timeout in (0.5, 2, 8, 32):
        site = Site(folder / str(timeout), agent)
        done = time_out_a_tree(site, timeout)
        if "complete" in made(site):
            break
    assert "complete" in made(site), done.output
    assert "timeout" in done.stderr and "so far" in done.stderr.split("last output")[1]
    assert [name for name in ("plain", "session", "orphan", "earlier") if is_running(site, name)] == ["earlier"]


def test_a_daemon_survives_prints_and_holds_nothing(site):
    # That the run returns at all shows that nothing holds its stdout.
    apply(site, {"command": f"({PAUSE}; head -c 20000000 /dev/zero; echo more >&2; touch served) &"})
    apply(site, {"command": "true"})
    (site.out / "go").touch()
    wait_until((site.out / "served").exists)


def test_a_daemon_that_never_stops_printing_is_not_waited_for(site):
    apply(site, {"command": "yes & echo $! >pid"})
    assert is_running(site, "pid")
    os.kill(int(text(site, "pid")), signal.SIGKILL)


def test_a_step_inherits_no_descriptor_or_signal_state(site):
    def disturb():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    with open(site.config) as extra:
        done = apply(site, {"command": "ls -m /proc/self/fd", "logoutput": True},
                     {"command": "grep -e SigIgn -e SigBlk /proc/self/status", "logoutput": True},
                     {"command": "cat"}, pass_fds=[extra.fileno()], preexec_fn=disturb)
    assert "returns: 0, 1, 2, 3\n" in done.stdout  # The last is ls's own.
    assert done.stdout.count("0000000000000000") == 2


def test_signals_that_posix_spawn_leaves_ignored_are_reset(site):
    steps(site, {"command": ["grep", "SigIgn:.0*$", "/proc/self/status"]})
    pid = os.posix_spawn(site.agent, [site.agent, "apply", "--config", site.config, "--class", "demo"], os.environ)
    assert os.waitpid(pid, 0)[1] == 0


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))


@pytest.mark.once
def test_a_gigabyte_of_output_does_not_grow_the_agent(site):
    done = apply(site, {"command": "head -c 1G /dev/zero; printf '\\nthe %s\\n' end; false"},
                 preexec_fn=limit_memory, status=1)
    assert "the end" in done.stderr and len(done.output) < 2 << 20


@pytest.mark.once
def test_tries_and_guards_do_not_keep_their_output(site):
    done = site.apply_code("""$noise = '/bin/head -c 256K /dev/zero'
        exec { "${noise}; false": tries => 130, onlyif => Integer[1, 130].map |$n| { $noise } }""",
                           preexec_fn=limit_memory, status=4)
    assert "after 130 tries" in done.stderr


def test_a_sensitive_command_shows_nothing(site):
    for ending in ("exit 1", "missing-program", "kill $$"):
        done = site.apply_code(f"exec {{ 'login': command => Sensitive('echo hunter2; {ending}'), logoutput => true }}",
                               "--debug", status=4)
        assert "hunter2" not in done.output and "redacted" in done.output
    assert "hunter2" not in site.run("apply", "--dry-run", "site.pp").output


def test_the_value_of_a_sensitive_setting_is_masked(site):
    done = site.apply_code("exec { 'echo $TOKEN; false': environment => [Sensitive('TOKEN=hunter2')] }", status=4)
    assert "hunter2" not in done.output


def test_an_interrupt_lets_the_current_step_end(site):
    agent = start(site, {"command": f"touch begun; {PAUSE}; touch ended"}, {"command": "touch next"},
                  start_new_session=True)
    wait_until((site.out / "begun").exists)
    os.killpg(agent.pid, signal.SIGTERM)
    (site.out / "go").touch()
    assert "interrupted" in agent.communicate()[0] and agent.returncode == 1
    assert made(site) == ["begun", "ended", "go"]


def test_a_killed_agent_leaves_no_step_running(site):
    agent = start(site, {"command": "exec 9>lock; flock 9; setsid sleep 100 & touch begun; wait"})
    wait_until((site.out / "begun").exists)
    agent.kill()
    agent.communicate()
    run("flock", "--wait", 60, site.out / "lock", "true")


@pytest.mark.parametrize("piped", [False, True])
def test_a_terminal_shows_the_step_and_its_try_unless_the_log_is_piped(site, piped):
    master, terminal = pty.openpty()
    agent = start(site, {"command": "false", "tries": 2}, stdout=subprocess.PIPE if piped else terminal,
                  stderr=terminal, env={"TERM": "xterm"})
    agent.communicate()
    os.write(terminal, b"over")
    shown = b""
    while not shown.endswith(b"over"):
        shown += os.read(master, 65536)
    os.close(master), os.close(terminal)
    assert (b"Exec[step 1]: try 2 of 2 (0.0 s)" in shown) != piped


@pytest.mark.root
def test_another_user_gets_their_own_identity(site):
    site.out.chmod(0o777)
    apply(site, {"command": 'echo "$(id -un) $(id -Gn) $HOME $USER" >a; echo >/dev/stderr', "user": "daemon"},
          {"command": 'echo "$(id -un) $(id -gn) ${HOME-unset}" >b', "group": "daemon", "shell": "/bin/sh"})
    assert (text(site, "a"), text(site, "b")) == ("daemon daemon /usr/sbin daemon\n", "root daemon unset\n")


def test_a_script_without_an_interpreter_line_runs(site):
    apply(site, {"command": [site.write("script", "touch ran\n", mode=0o755)]})
    assert made(site) == ["ran"]


def test_it_comes_after_its_directory_and_program(site):
    site.apply_code("""
        exec { '@OUT@/tool': cwd => '@OUT@/work' }
        file { '@OUT@/tool': content => "#!/bin/sh\\ntouch ran\\n", mode => '0755'; '@OUT@/work': ensure => directory }
        """, status=2)
    assert (site.out / "work/ran").exists()


@pytest.mark.parametrize("attribute, cause", [
    ("tries => 0", "'tries'"), ("umask => 'u+x'", "octal"), ("environment => 'A'", "NAME=value"),
    ("try_sleep => -1", "negative"), ("command => []", "empty"), ("errexit => false", "errexit"),
])
def test_a_bad_attribute_stops_the_run_before_any_change(site, attribute, cause):
    done = site.apply_code(f"exec {{ '/bin/touch @OUT@/early': }} exec {{ '/bin/true': {attribute} }}", status=1)
    assert cause in done.stderr and made(site) == []


def test_a_dry_run_shows_the_command_and_runs_only_guards(site):
    done = apply(site, {"command": "touch one\ntouch two", "onlyif": "touch guard"}, arguments=["--dry-run"])
    assert "touch one" in done.stdout and "touch two" in done.stdout and made(site) == ["guard"]


def test_a_dry_run_allows_for_a_directory_that_it_would_make(site):
    site.define("demo", {"file": {"title": site.out / "new", "ensure": "directory"}},
                {"exec": {"title": "a", "command": "touch done", "cwd": site.out / "new", "unless": "test -e done"}})
    assert "would run: touch done" in site.apply("demo", "--dry-run").stdout and made(site) == []


def test_a_dry_run_allows_for_a_guards_program_and_user_that_it_would_make(site, throwaway):
    tool = str(site.out / "tool")
    site.define("demo", {"file": {"title": tool, "content": "exit 1", "mode": "0755"}},
                {"user": {"title": "agent-unborn", "ensure": "present"}},
                {"exec": {"title": "a", "command": "echo a", "unless": f"{tool} --check"}},
                {"exec": {"title": "b", "command": "echo b", "onlyif": [tool]}},
                {"exec": {"title": "c", "command": "echo c", "unless": "true", "user": "agent-unborn"}})
    assert throwaway("agent apply --class demo --dry-run").stdout.count("would run: echo") == 3


def test_check_finds_syntax_errors_and_missing_programs(site):
    steps(site, {"command": "if true; then touch ran"}, {"command": "true", "unless": "echo 'open"},
          {"command": "umask 077; touch ran | no-such-program"})
    done = site.run("check", "--class", "demo", status=1)
    assert done.output.count("shell syntax error") == 2
    assert done.output.count("is not installed") == 1 and "'no-such-program'" in done.output
    assert made(site) == []
