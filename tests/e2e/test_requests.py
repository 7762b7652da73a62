"""Requests on the socket of a real daemon: the protocol, targeting and the client."""

import json
import socket
import stat

import pytest

from support.daemon import APPLY, Daemon, apply_call
from support.site import wait_until

UUID = "013255f8-5568-4260-92c3-b91acbeeb274"
HOST_UUID = "aaaaaaaa-2222-4333-8444-555555555555"


def note(site, word):
    return {"exec": {"title": f"note {word}", "command": f"echo {word} >>{site.out}/notes"}}


def notes(site):
    path = site.out / "notes"
    return path.read_text().split() if path.exists() else []


def test_the_request_of_the_design_applies_a_script_that_starts_with_umask(site):
    site.define("example::api",
                {"exec": {"title": "write", "command": f"umask 077; touch {site.out}/a {site.out}/b"}},
                {"exec": {"title": "next", "command": f"touch {site.out}/next"}})
    line = ('{"method": "config_apply_runtime_manifest", "wait": true, "args": {"config_uuid": "%s", "config_dict": '
            '{"personalities": ["controller"], "classes": ["example::api"], "force": false}}}\n' % UUID)
    with Daemon(site) as daemon:
        assert daemon.call(line.encode()) == {"result": {"state": "applied", "request": 1, "run": 1}, "failure": None}
        assert [stat.S_IMODE((site.out / name).stat().st_mode) for name in ("a", "b", "next")] == [0o600, 0o600, 0o644]
        assert site.json("alarms") == []
        status = site.json("status")
        assert (status["config_target"], status["config_applied"]) == (UUID, UUID)


def test_requests_run_one_at_a_time_in_order_and_status_answers_meanwhile(site):
    site.define("slow", {"exec": {"title": "hold", "command":
                                  f"touch {site.out}/in; until [ -e {site.out}/go ]; do sleep 0.01; done"}},
                note(site, "slow"))
    for name in "ab":
        site.define(name, note(site, name))
    with Daemon(site) as daemon:
        first = daemon.request("slow", wait=False, config_uuid=UUID)
        assert first == {"state": "queued", "request": 1, "run": None}
        assert daemon.status()["config_target"] == UUID
        later = [daemon.request(name, wait=False)["request"] for name in "bab"]
        wait_until((site.out / "in").exists)

        status = site.json("status")
        assert (status["queued"], status["last_run"]["state"], status["up_to_date"]) == (4, "running", False)
        assert "out of date" in site.run("status").stdout
        assert notes(site) == []
        (site.out / "go").touch()
        assert daemon.outcome(later[-1]) == {"state": "applied", "request": 4, "run": 4}
        assert notes(site) == ["slow", "b", "a", "b"]
        assert daemon.alarms() == []


def test_targeting(site):
    site.configure(host={"uuid": HOST_UUID, "personalities": ["controller", "worker"]})
    site.define("role", {"exec": {"title": "say", "environment": {"WORD": "%{word}"},
                                  "command": f'echo "$WORD" >>{site.out}/notes'}},
                parameters={"word": {"type": "String"}})
    for personality in ("controller", "worker"):
        site.write(f"hieradata/{personality}.yaml", f"role::word: {personality}\n")
    with Daemon(site) as daemon:
        for ignored in ({"personalities": ["storage"]}, {"personalities": []}, {"personalities": "control"},
                        {"host_uuids": [UUID]}, {"host_uuids": HOST_UUID[:-1]}):
            result = daemon.request("role", **ignored)
            assert result["state"] == "ignored" and result["reason"], ignored
        assert (daemon.status()["config_target"], daemon.alarms(), notes(site)) == (None, [], [])

        for targeted, personality in (({"personalities": ["worker", "controller"]}, "worker"),
                                      ({"personalities": "controller", "host_uuids": []}, "controller"),
                                      ({"personalities": "worker", "host_uuids": HOST_UUID.upper()}, "worker")):
            assert daemon.request("role", **targeted)["state"] == "applied"
            assert notes(site)[-1] == personality
        assert daemon.request("role", personalities=["storage"], host_uuids=[HOST_UUID])["state"] == "applied"
        call = apply_call(personalities=None)
        call["args"]["config_dict"]["classes"] = "role"
        assert daemon.result(call)["state"] == "applied"
        assert len(notes(site)) == 5


def test_a_path_is_honoured_only_under_a_configured_root(site):
    site.define("which", note(site, "usual"))
    for place in ("copies/one", "elsewhere"):
        site.write(f"{place}/hieradata/global.yaml",
                   json.dumps({"class_definitions": {"which": {"steps": [note(site, place)]}}}))
    (site.root / "copies/link").symlink_to(site.root / "elsewhere")
    site.configure(paths={"request_roots": [site.root / "copies"]})
    with Daemon(site) as daemon:
        for path in ("elsewhere", "copies/link", "copies/../elsewhere"):
            assert "request_roots" in daemon.refusal(apply_call("which", puppet_path=f"{site.root}/{path}"))
        assert "has no folder" in daemon.refusal(apply_call("which", puppet_path=f"{site.root}/copies/gone"))
        assert daemon.request("which", puppet_path=f"{site.root}/copies/one")["state"] == "applied"
        assert (notes(site), daemon.alarms()) == (["copies/one"], [])


def nested(depth):
    return [nested(depth - 1)] if depth else 0


BAD_REQUESTS = [
    (b"{not json\n", "not valid JSON, at column"),
    (b'"text"\n', "must be a JSON object"),
    (b'{"method": "status", "method": "alarms"}\n', "duplicate"),
    (b'{"method": "\xff"}\n', "not valid JSON"),
    (b'{"method": "a\\u0000"}\n', "not valid JSON"),
    (b"[" * 100000 + b"\n", "not valid JSON"),
    ({}, "needs 'method'"),
    ({"method": "statsu"}, "did you mean 'status'?"),
    ({"method": "status", "wait": "yes"}, "'wait' must be true or false"),
    ({"method": APPLY}, "'args' must be an object"),
    ({"method": APPLY, "args": {"config_dict": {}}}, "lacks 'config_uuid'"),
    ({"method": APPLY, "args": {"config_uuid": UUID}}, "needs 'config_dict'"),
    ({"method": APPLY, "args": {"config_uuid": UUID, "config_dict": {"class": ["a"]}}}, "did you mean 'classes'?"),
    ({"method": APPLY, "args": {**apply_call("a")["args"], "reboot_required": True}}, "belongs in 'config_dict'"),
    ({"method": "request_status", "args": {"request": 99}}, "no request 99"),
    ({"method": "request_status", "args": {"request": "1"}}, "the number of a request"),
    (apply_call("a", config_uuid="x\nError: forged"), "'config_uuid' must be"),
    (apply_call("a", config_uuid="%{secret}"), "'config_uuid' must be"),
    (apply_call("a", 7), "must be a list of texts"),
    (apply_call("../a"), "not the name of a class"),
    (apply_call("a; exec { 'x': }"), "not the name of a class"),
    (apply_call("a\nError: forged"), "'a\\nError: forged'"),
    (apply_call("a::"), "not the name of a class"),
    (apply_call("a" * 256), "not the name of a class"),
    (apply_call(*["a"] * 1001), "1000 classes at most"),
    (apply_call("a", reboot_required="true"), "'reboot_required' must be true or false"),
    (apply_call("a", noop=True), "cannot have 'noop'"),
    ({**apply_call("a"), "dry_run": True}, "use 'agent apply --dry-run'"),
    (apply_call("a", puppet_path="relative"), "absolute path"),
    (apply_call("a", extra=nested(32)), "deeper than the limit of 32"),
]


def test_a_bad_request_gets_one_clear_refusal_and_changes_nothing(site):
    site.define("a", note(site, "a"))
    with Daemon(site) as daemon, daemon.connect() as client:
        for message, complaint in BAD_REQUESTS:
            reply = client.send(message).reply()
            assert reply["result"] is None and complaint in reply["failure"]["message"], (message, reply)
        status = client.send({"method": "status"}).reply()["result"]
        assert (status["config_target"], status["alarms"], status["last_run"]) == (None, [], None)
    assert notes(site) == [] and "forged" not in daemon.output()


def test_lines_as_clients_send_them(site):
    site.define("a", note(site, "a"))
    with Daemon(site) as daemon:
        with daemon.connect() as client:
            line = json.dumps(apply_call("a")).encode()
            client.send(b"\xef\xbb\xbf" + line + b"\r\n\n" + b'{"method": "alarms"}\n{"method"')
            client.send(b': "request_status", "args": {"request": 1}}')
            client.socket.shutdown(socket.SHUT_WR)
            applied = {"state": "applied", "request": 1, "run": 1}
            assert [reply["result"] for reply in iter(client.reply, None)] == [applied, [], applied]
        with daemon.connect() as client:
            client.send(apply_call("a")).send(apply_call("a"))
        wait_until(lambda: len(notes(site)) == 3, "the requests of a client that has left")


def test_the_client(site):
    site.define("good", note(site, "good"))
    site.define("bad", {"exec": {"title": "break", "command": "echo the cause; exit 3"}})
    assert "cannot reach the agent" in site.run("request", "--class", "good", status=1).stderr
    site.run("request", status=64)
    with Daemon(site) as daemon:
        assert site.run("request", "--class", "good", "--wait").stdout == "Request 1 applied in run 1\n"
        assert daemon.status()["config_applied"][0] in "01234567"
        assert site.json("request", "--class", "bad")["state"] == "queued"
        failed = site.run("request", "--class", "bad", "--wait", status=1)
        assert "Exec[break]" in failed.stderr and "agent log 3" in failed.stderr
        assert site.json("request", "--class", "bad", "--wait", status=1)["state"] == "failed"
        assert "ignored" in site.run("request", "--class", "good", "--personality", "worker", status=1).stderr
        assert "not the name of a class" in site.run("request", "--class", "a b", status=1).stderr
        assert "the cause" in site.run("log", "3").stdout


@pytest.mark.parametrize("command", ["status", "alarms"])
def test_health_is_never_reported_from_an_empty_state(site, command):
    done = site.run(command, "--json", status=1)
    assert done.stdout == ""
    assert "cannot reach the agent" in done.stderr and "no agent has kept any state" in done.stderr
    assert not (site.root / "state").exists()


def test_history_is_bounded_and_private(site):
    site.configure(history={"runs": 3})
    site.define("a", note(site, "a"))
    assert site.json("runs") == []
    with Daemon(site, umask=0) as daemon:
        for _ in range(5):
            daemon.request("a")
        assert daemon.outcome(1)["state"] == "applied"
        for folder in (site.root / "state", site.root / "log"):
            assert [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077] == []
    runs = site.json("runs")
    assert [run["run"] for run in runs] == [5, 4, 3]
    assert runs[0]["steps"] == [{"step": "Exec[note a]", "status": "changed"}]
    assert sorted(path.name for path in (site.root / "log").iterdir()) == ["run-3.log", "run-4.log", "run-5.log"]
    assert len(site.run("runs", "--last", "2").stdout.splitlines()) == 3
    assert "note a" in site.json("log")["log"]
    assert "no run 1" in site.run("log", "1", status=1).stderr


def test_what_is_stored_and_shown_of_one_run_is_bounded(site):
    site.define("many", *({"notify": {"title": f"step {number}"}} for number in range(210)),
                {"exec": {"title": "\u00e9" * 3000, "command": "false"}})
    site.apply("many", "--config-uuid", UUID, status=1)
    [run] = site.json("runs")
    assert (run["counts"]["changed"], len(run["steps"]), run["steps"][0]["status"]) == (210, 200, "failed")
    assert len(run["reason"].encode()) <= 2048 and run["reason"].endswith("\u00e9...")
    with Daemon(site) as daemon:
        daemon.request(*(f"missing{number}" for number in range(599)))
        status = daemon.status()
        assert (len(status["owed"]), status["owed_count"]) == (500, 600)
        assert status["alarms"][0]["reason_text"].endswith("; and 590 more")


def test_secrets_and_control_characters_stay_out_of_every_output(site):
    secret, token = "correct-horse-battery", "gAAAAAtoken-of-keystone"
    site.write("hieradata/secure_system.yaml", f"leak::password: {secret}\n")
    site.define("leak", {"file": {"title": site.out / "changed", "content": "", "notify": "Exec[use %{password}]"}},
                {"exec": {"title": "use %{password}", "environment": {"PASSWORD": "%{password}"},
                          "command": r'printf "$PASSWORD\n\033[2J\rError: forged\n"; exit 1'}},
                parameters={"password": {"type": "String"}})
    site.configure(alarms={"command": ["sh", "-c", f"cat >>{site.out}/told"]})
    with Daemon(site) as daemon:
        result = daemon.result({**apply_call("leak"), "_context_auth_token": token})
        refusal = daemon.refusal(b'{"_context_auth_token": "%s" oops\n' % token.encode())
        assert result["state"] == "failed" and "[redacted]" in result["reason"]
        shown = [json.dumps(result), refusal]
        for command in ("status", "alarms", "runs", "log"):
            shown += [site.run(command).output, site.run(command, "--json").output]
        wait_until((site.out / "told").exists)
    stored = [path for name in ("state", "log", "out") for path in (site.root / name).rglob("*") if path.is_file()]
    for text in shown + [daemon.output()] + [path.read_text("latin-1") for path in stored]:
        assert secret not in text and token not in text
    for text in shown + [daemon.output()]:
        assert "\033" not in text and "\nError: forged" not in text
