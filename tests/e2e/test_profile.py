"""`agent profile`. Times are checked only from below: what sleeps for 50 ms took at least that long."""

import fcntl
import json
import re
import signal
import subprocess
import time

from support.daemon import Daemon
from support.site import DEADLINE, wait_until

NAP_US = 50_000


class Trace:
    """A run's trace, checked against what Perfetto needs. Each event gets the names of those `around` it."""

    def __init__(self, site, *arguments):
        text = site.run("profile", "--json", *arguments).stdout
        assert "\x7f" not in text and not re.search(r"\\ud[89ab]", text, re.I), "Perfetto refuses these"
        document = json.loads(text)
        self.totals, self.events = document["otherData"], []
        assert list(document) == ["traceEvents", "otherData"]
        stack = []
        for event in document["traceEvents"]:
            assert (event["pid"], event["tid"]) == (1, 1) and event["name"]
            if event["ph"] == "M":
                continue
            assert event["ph"] == "X" and isinstance(event["ts"] + event["dur"], int)
            assert not self.events or event["ts"] >= self.events[-1]["ts"]
            event["end"] = event["ts"] + event["dur"]
            while len(stack) > 1 and stack[-1]["end"] <= event["ts"]:
                stack.pop()
            assert not stack or event["end"] <= stack[-1]["end"], f"{event} overlaps {stack[-1]}"
            event["around"] = [outer["name"] for outer in stack[1:]]
            stack.append(event)
            self.events.append(event)
        self.phases = self.totals["phases_us"]
        assert sum(sum(spent.values()) for spent in self.phases.values()) == self.events[0]["dur"]

    def all(self, category):
        return [event for event in self.events if event["cat"] == category]

    def one(self, category, name):
        [event] = [event for event in self.all(category) if event["name"] == name]
        return event


def sections(text):
    """The rows of each list, without their headings."""
    return {part.splitlines()[0]: part.splitlines()[2:] for part in text.split("\n\n") if part.startswith("Slowest")}


def test_steps_guards_facts_and_classes_get_their_own_time(site):
    site.write("modules/shop/facts.d/rack", "#!/bin/sh\nsleep 0.05; echo rack=7\n", 0o755)
    site.write("modules/shop/lib/facter/role.rb", "Facter.add(:role) { setcode { sleep 0.05; 'web' } }")
    site.write("modules/shop/manifests/db.pp", """
        class shop::db {
          $made = generate('/bin/sleep', '0.05')
          shop::table { 'orders': }
        }""")
    site.write("modules/shop/manifests/table.pp",
               "define shop::table { exec { $title: command => '/bin/sleep 0.05' } }")
    manifest = site.write("modules/shop/manifests/init.pp", """
        class shop {
          include shop::db
          file { ['@OUT@/a', '@OUT@/b']: content => "${rack} ${role} ${kernel}" }
          exec { 'migrate':
            command => ['/bin/sleep', '0.05'],
            unless  => ['/bin/false', '/bin/sleep 0.05; false'],
            verify  => '/bin/true',
          }
          file { '@OUT@/checked': content => '', validate_cmd => '/bin/test -e %' }
        }""")
    site.apply("shop")
    trace = Trace(site)

    step = trace.one("step", "Exec[migrate]")
    assert step["dur"] >= 2 * NAP_US and step["around"] == ["apply"]
    assert (step["args"]["place"], step["args"]["class"]) == (f"{manifest}:4", "Shop")
    inside = [(event["name"], event["around"][2:]) for event in trace.all("command")
              if "Exec[migrate]" in event["around"]]
    assert inside == [("/bin/false", ["Exec[migrate]: unless"]), ("/bin/sh", ["Exec[migrate]: unless"]),
                      ("/bin/sleep", ["change"]), ("/bin/true", ["read-back", "Exec[migrate]: verify"])]
    assert trace.one("guard", f"File[{site.out}/checked]: validate_cmd")["args"]["place"] == f"{manifest}:9"
    assert trace.one("shared", f"writes of 2 steps: File[{site.out}/a], File[{site.out}/b]")["around"] == ["apply"]
    assert trace.one("step", f"File[{site.out}/checked]: writes")

    facts = [trace.one("external fact", f"{site.modules}/shop/facts.d/rack"), trace.one("ruby fact", "role")]
    assert all(fact["args"]["own_us"] >= NAP_US for fact in facts) and trace.one("built-in fact", "kernel")
    outer, inner = trace.one("class", "Class[Shop]"), trace.one("class", "Class[Shop::Db]")
    assert outer["args"]["own_us"] <= outer["dur"] - inner["dur"] - sum(fact["dur"] for fact in facts)
    assert trace.one("class", "Class[Shop::Db]: reading")["around"] == ["compile", "Class[Shop]"]
    classes = {row["class"]: row for row in trace.totals["classes"]}
    assert min(classes["Shop::Db"]["compile_us"], classes["Shop::Db"]["steps_us"]) >= NAP_US
    assert classes["Shop"]["steps_us"] >= 2 * NAP_US
    assert min(trace.phases["facts"]["commands"], trace.phases["facts"]["ruby"]) >= NAP_US
    assert trace.phases["compile"]["commands"] >= NAP_US and trace.phases["apply"]["commands"] >= 3 * NAP_US
    assert trace.totals["left_out"] == {} and trace.totals["run"]["state"] == "applied"

    text = site.run("profile", "1", "--limit", "100").stdout
    assert re.match(r"Run 1 applied in [\d.]+ m?s at \S+Z: shop\n\nPHASE +TIME +SHARE +COMMANDS +TOOLS +RUBY", text)
    lists = sections(text)
    assert list(lists) == [f"Slowest {what}" for what in ("steps", "guards", "facts", "classes", "programs")]
    for what, row in [("steps", rf"% +Exec\[migrate\]  {manifest}:4"), ("facts", r"Ruby +role  \S+/role.rb"),
                      ("guards", rf" 2  unless +Exec\[migrate\]  {manifest}:6"), ("classes", "  Shop::Db"),
                      ("programs", " 3  command  /bin/sleep")]:
        assert sum(bool(re.search(row + "$", line)) for line in lists[f"Slowest {what}"]) == 1, text
    for rows in lists.values():
        times = [float(row.split()[0]) * {"ms": 1, "s": 1000}[row.split()[1]] for row in rows]
        assert times == sorted(times, reverse=True)
    assert [len(rows) for rows in sections(site.run("profile", "-n", "1").stdout).values()] == [1] * 5


def test_no_secret_argument_or_control_character_is_shown_or_stored(site):
    late, tool, hidden = "known-only-afterwards", site.out / "confidential-tool", site.out / "hidden-tool"
    for program in (tool, hidden):
        site.write(program, "#!/bin/sh\n", 0o755)
    site.write("hieradata/secure_system.yaml", f"line: {tool} --fast\n")
    site.write("token", late)
    site.define("leaky",
                *({"exec": {"title": f"{'é' * count}{late}", "command": "true"}} for count in (0, 112)),
                {"exec": {"title": "fetch", "command": f"cat {site.root}/token", "register": "token", "secret": True}},
                {"exec": {"title": "unmarked", "command": "true --password=nobody-marked-this"}},
                {"exec": {"title": "whole", "command": f"{tool} --fast"}},
                {"exec": {"title": "marked", "command": hidden, "secret": True}},
                {"exec": {"title": "a\033[2J\nRun 9 forged", "command": "true"}})
    site.apply("leaky")
    text, trace = site.run("profile", "--limit", "100").stdout, Trace(site)
    stored = (site.root / "state/timings/run-1").read_bytes().decode("latin-1")
    for shown in (text, json.dumps(trace.events + [trace.totals]), stored):
        assert not re.search("known-|nobody-marked|confidential|hidden-tool", shown)
        assert "Exec[[redacted]]" in shown and "[command redacted]" in shown
    assert "\033" not in text and "\nRun 9" not in text
    assert trace.one("step", "Exec[a\033[2J\nRun 9 forged]") and trace.one("step", f"Exec[{'é' * 112}[redacted]]")

    site.write("bytes", b"a\xff\0b")
    odd = site.write(site.out / "\x7f\U0001F600", "#!/bin/sh\n", 0o755)
    site.apply_code(f"exec {{ 'odd': command => ['{odd}'] }}", status=2)
    assert str(odd) in [row["program"] for row in Trace(site).totals["programs"]]
    site.apply_code(f"notify {{ [file('{site.root}/bytes'), 'x'.regsubst('x', '{'é' * 300}')]: }}", status=2)
    assert [event["name"] for event in Trace(site).all("step")] == ["Notify[a\ufffd\0b]", f"Notify[{'é' * 115}..."]
    assert "Notify[a\ufffd\\x00b]" in site.run("profile").stdout


def test_a_secret_that_mentions_a_program_does_not_hide_it(site):
    tool = site.write(site.out / "confidential-tool", "#!/bin/sh\n", 0o755)
    site.write("hieradata/secure_system.yaml", f"line: {tool} --fast\n")
    site.apply_code("""
        file { '@OUT@/script': content => Sensitive("#!/bin/sh\\nrm -rf /var/cache/shop\\n") }
        exec { 'inform': command => 'rm -f @OUT@/absent', path => '/bin' }
        exec { 'in words': command => lookup('line').split(' ') }""", status=2)
    trace = Trace(site)
    assert trace.one("step", "Exec[inform]")
    assert [event["name"] for event in trace.all("command")] == ["rm", "[command redacted]"]


def test_failed_runs_rollbacks_and_the_daemons_runs_have_timings(site):
    site.configure(history={"runs": 3})
    site.apply_code("class broken { fail('no') } include broken", status=1)
    assert Trace(site).one("class", "Class[Broken]") and not Trace(site).all("step")
    assert re.match(r"Run 1 failed in .*\n  .*site.pp:1:\d+: no\n", site.run("profile").stdout)

    site.define("bad", {"file": {"title": site.out / "a", "content": ""}},
                {"exec": {"title": "false", "command": "false"}})
    site.apply("bad", status=1)
    assert Trace(site).one("step", "Exec[false]")
    site.run("rollback")
    assert Trace(site).totals["run"]["kind"] == "rollback"
    with Daemon(site, umask=0) as daemon:
        daemon.request("bad")
    assert Trace(site, "4").one("step", "Exec[false]") and Trace(site, "4").phases["lock"]["waiting"] > 0
    site.apply("bad", "--dry-run")
    folder = site.root / "state/timings"
    assert {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())} == {
        "timings": 0o700, "run-2": 0o600, "run-3": 0o600, "run-4": 0o600}
    assert "there is no run 1 in the history" in site.run("profile", "1", status=1).stderr


def test_the_wait_for_the_lock_counts_and_a_killed_run_has_no_timings(site):
    def start(name):
        return subprocess.Popen([site.agent, "apply", "--config", site.config, "--class", name], text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    site.define("quick", {"notify": {"title": "hello"}})
    site.define("stuck", {"exec": {"title": "stuck", "command": f"touch {site.out}/started; sleep 600"}})
    (site.root / "state").mkdir(0o700)
    with open(site.root / "state/run.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        with start("quick") as waiter:
            assert "Waiting for the run" in waiter.stdout.readline()
            time.sleep(NAP_US / 1e6)
            fcntl.lockf(lock, fcntl.LOCK_UN)
            waiter.communicate(timeout=DEADLINE)
    assert Trace(site).phases["lock"]["waiting"] >= NAP_US

    # The numbers start again, and the first run's timings must not pass for the new one's.
    for path in [*(site.root / "state").glob("state.db*"), site.root / "log/run-1.log"]:
        path.unlink()
    with start("stuck") as stuck:
        try:
            wait_until((site.out / "started").exists)
            assert "run 1 has no timings: it is still running" in site.run("profile", status=1).stderr
        finally:
            stuck.send_signal(signal.SIGKILL)
    done = site.run("profile", "--json", status=1)
    assert done.stdout == "" and re.search("run 1 has no timings: it was killed.*the run was cut short", done.stderr)


def test_timings_that_are_lost_fail_no_run(site):
    assert "there has been no run yet" in site.run("profile", status=1).stderr
    assert "'last' is not the number of a run" in site.run("profile", "last", status=64).stderr
    assert "exclude each other" in site.run("profile", "--json", "--limit", "3", status=64).stderr
    site.run("profile", "--limit", "0", status=64)
    site.apply_code("", status=0)
    path = site.root / "state/timings/run-1"
    stored = path.read_bytes()
    for content, cause in [(b"", "damaged or cut short"), (stored[:-1], "damaged or cut short"),
                           (stored.replace(b"\n\x01", b"\n\x02", 1), "in format 2, of a newer release")]:
        path.write_bytes(content)
        assert f"run 1 has no timings: cannot read '{path}': it is {cause}" in site.run("profile", status=1).stderr
    path.unlink()
    assert "run 1 has no timings: an older release made it" in site.run("profile", status=1).stderr

    path.parent.rmdir()
    path.parent.write_text("in the way")
    assert site.apply_code("notify { 'still': }", status=2).stderr == ""
    assert "run 2 has no timings" in site.run("profile", status=1).stderr


def test_the_slowest_of_many_steps_is_kept_and_the_totals_are_whole(site):
    site.apply_code("""
        range(1, 3000).each |$n| { anchor { "before ${n}": } }
        exec { '/bin/sleep 0.05': }
        range(1, 3000).each |$n| { anchor { "after ${n}": } }""", status=2)
    trace = Trace(site)
    assert len(trace.all("step")) <= 1000 and len(trace.all("step")) + trace.totals["left_out"]["step"] == 6001
    assert trace.one("step", "Exec[/bin/sleep 0.05]")["dur"] >= NAP_US
    [main] = trace.totals["classes"]
    assert main["steps_us"] >= sum(event["args"]["own_us"] for event in trace.all("step"))


def test_writes_that_a_later_step_needs_are_not_charged_to_it(site):
    site.apply_code("""
        file { '@OUT@/first': content => 'x' }
        file { '@OUT@/copy': source => '@OUT@/first' }""", status=2)
    trace = Trace(site)
    early, copy = trace.one("shared", "writes of earlier steps"), trace.one("step", f"File[{site.out}/copy]")
    assert copy["name"] in early["around"] and copy["args"]["own_us"] == copy["dur"] - early["dur"]
