"""sysinv's zerorpc, against messages captured from StarlingX 10.0 and master."""

import contextlib
import itertools
import os
import socket
import sqlite3
import uuid

import msgpack
import pytest
import zmq

from support.broker import has_ipv6
from support.site import wait_until
from support.sysinv import (CAPTURED_PUPPET_PATH, HOST_UUID, TOKEN, ZeromqConductor, assert_token_kept_secret,
                            captured, comparable, make_host)


def events(name, site=None):
    """The captured events, with their puppet_path moved into the site."""
    def move(fields):
        path = str(site.root / "puppet/tmp") if site else CAPTURED_PUPPET_PATH
        return {key: path if value == CAPTURED_PUPPET_PATH else value for key, value in fields.items()}
    return [msgpack.unpackb(bytes.fromhex(message["frame"]), object_hook=move) for message in captured(name)]


def call(*classes, config_uuid="00000001", **config_dict):
    header, method, context, _ = events("zmq-stx10-apply")[0]
    config_dict = {"personalities": ["worker"], "classes": list(classes), **config_dict}
    return [{**header, "message_id": uuid.uuid4().hex.encode()}, method, context,
            {"config_uuid": config_uuid, "config_dict": config_dict}]


def applied(report):
    return report[3]["imsg_dict"]["config_applied"]


@pytest.fixture
def conductor(request):
    stand_in = ZeromqConductor(getattr(request, "param", "127.0.0.1"))
    yield stand_in
    stand_in.context.destroy()


@pytest.fixture
def host(site, conductor):
    with make_host(site, zeromq=conductor.agent_endpoint, conductor=conductor.endpoint,
                   allow=["127.0.0.1", "::/127"]) as daemon:
        yield daemon
        assert "agent-messenger was" not in daemon.output()
    assert_token_kept_secret(site)


@pytest.mark.parametrize("name", ["zmq-stx10-apply", "zmq-master-apply", "zmq-master-apply-strings",
                                  "zmq-master-apply-report-success", "zmq-master-apply-report-failure"])
def test_captured_request(site, conductor, host, name):
    request, expected_report, _, expected_reply = events(name, site)
    conductor.listen()
    conductor.send(request)

    header, method, context, args = conductor.report()
    assert (set(header), header["v"], len(header["message_id"])) == ({"message_id", "v"}, 3, 32)
    assert (method, context, comparable(args)) == (expected_report[1], request[2], comparable(expected_report[3]))
    header, verdict, result, rest = conductor.reply()
    assert header["response_to"] == request[0]["message_id"] and isinstance(header["message_id"], bytes)
    assert (verdict, result[0], len(result), rest) == (expected_reply[1], expected_reply[2][0],
                                                       len(expected_reply[2]), {})
    assert host.runs() == 1 and bool(host.alarms()) == (verdict == "ERR")

    conductor.send(request)
    assert conductor.reply()[1] == verdict and host.runs() == 1


def test_other_calls_and_garbage(conductor, host):
    listing, unknown, expected = events("zmq-master-builtins")
    deep = []
    for _ in range(25):
        deep = [deep]
    for garbage in (b"", b"\xc1", b"\xdd\x00\x10\x00\x00", listing[:3], call("count", deep=deep), call("a\0b"),
                    msgpack.packb(call("count"))[:-3]):
        conductor.send(garbage)
    conductor.send(listing)
    assert conductor.reply()[1:3] == ["OK", [["config_apply_runtime_manifest"]]]
    conductor.send(unknown)
    reply = conductor.reply()
    assert (reply[1], reply[2][:2]) == (expected[1], expected[2][:2])
    assert host.runs() == 0


def test_targeting_and_the_gate(site, conductor, host):
    conductor.listen()

    def runs_after(event, verdict="OK"):
        conductor.send(event)
        assert conductor.reply()[1] == verdict
        return host.runs()
    assert runs_after(call("count", personalities=["storage"])) == 0
    assert runs_after(call("count", host_uuids=[str(uuid.uuid4())])) == 0
    assert runs_after(call("count", personalities=None), "ERR") == 0
    assert runs_after(call("example::absent"), "ERR") == 0
    (site.root / "platform/.initial_config_complete").unlink()
    assert runs_after(call("count")) == 0
    assert runs_after(call("count", config_uuid="f0000002", force=True)) == 1
    # None of the earlier ones was reported, and a runtime report never has the reboot bit.
    assert applied(conductor.report()) == "70000002"


def test_in_shadow_mode_a_request_is_reported_as_failed(site, conductor, host):
    site.configure(shadow=True)
    host.reload()
    conductor.listen()
    conductor.send(call("count", report_status="route_config"))
    args = conductor.report()[3]
    assert args["status"] == "report_failure" and "shadow mode is on" in str(args)
    assert conductor.reply()[1] == "ERR" and host.runs() == 0


def test_puppet_path_gives_the_data_and_a_bad_one_is_a_failure(site, conductor, host):
    conductor.listen()
    site.write("puppet/own/hieradata/global.yaml",
               "class_definitions: {count: {steps: [file: {title: '@OUT@/own', content: own}]}}")
    conductor.send(call("count", puppet_path=str(site.root / "puppet/own")))
    assert conductor.report()[1] == "iconfig_update_by_ihost" and conductor.reply()[1] == "OK"
    assert (site.out / "own").exists()

    for path in (site.root / "puppet/pruned", site.root / "puppet/../out"):
        conductor.send(call("count", puppet_path=str(path), report_status="route_config", stor_uuid="kept"))
        args = conductor.report()[3]
        assert (args["status"], args["iconfig"]["stor_uuid"]) == ("report_failure", "kept")
        assert conductor.reply()[1] == "ERR"
    assert host.runs() == 0


@pytest.mark.once
def test_a_resend_runs_again_only_after_a_failure_and_is_reported_again(site, conductor, host):
    conductor.listen()
    (site.out / "broken").touch()
    conductor.send(call("picky"))
    assert conductor.reply()[1] == "ERR"
    (site.out / "broken").unlink()
    for _ in range(2):
        conductor.send(call("picky"))
        assert applied(conductor.report()) == "00000001" and conductor.reply()[1] == "OK"
    assert host.runs() == 2


@pytest.mark.once
def test_reports_wait_in_order_for_the_conductor_through_a_crash(site, conductor, host):
    for config_uuid in ("01", "02"):
        conductor.send(call("count", config_uuid=config_uuid))
        assert conductor.reply()[1] == "OK"
    host.waits_for("conductor", conductor.endpoint)
    host.kill()
    site.configure(sysinv={"resend_seconds": 1})
    host.start()

    conductor.listen()
    unanswered = conductor.report(answer=False)
    assert applied(unanswered) == "01" and unanswered[2][0][b"data"]["auth_token"] is None
    heard = [applied(conductor.report())]
    while heard[-1] != "02":
        heard.append(applied(conductor.report()))
    assert set(heard[:-1]) == {"01"}

    def settled():
        """An answer that takes over a second brings the report again."""
        if conductor.server.poll(0):
            conductor.report()
        return not host.waiting()
    wait_until(settled)


@pytest.mark.once
def test_a_start_reports_what_the_boot_has_applied(site, conductor, host):
    expected = events("zmq-master-audit-report")[0]
    conductor.listen()
    host.stop()
    site.write("platform/.config_applied", f"CONFIG_UUID={applied(expected)}")
    host.start()
    conductor.connect()
    _, method, context, args = conductor.report()
    assert (method, args, context[0][b"context_type"]) == (expected[1], expected[3], b"base_request")
    assert context[0][b"data"]["is_admin"] and set(context[0][b"data"]) <= set(expected[2][0][b"data"])

    # The file goes stale when a class does not write it, and must not undo a later report.
    conductor.send(call("count", config_uuid="02"))
    assert applied(conductor.report()) == "02"
    host.restart()
    assert applied(conductor.report()) == "02"


PENDING = "80000000-0000-4000-8000-000000000002"


@pytest.fixture
def rebooting(site, conductor, host):
    """The host, with a /run and a boot id of the test's own, after a runtime apply that left PENDING. Gives a function
    that restarts the agent and returns what that reported."""
    if os.geteuid() != 0:
        pytest.skip("this needs root, to mount")
    (site.root / "volatile").mkdir()
    host.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0/volatile" /run && '
                   'mount --bind "$0/boot_id" /proc/sys/kernel/random/boot_id && exec "$@"', site.root]
    site.write("boot_id", "first\n")
    conductor.listen()

    def unanswered_reports():
        with contextlib.closing(sqlite3.connect(site.root / "state/state.db")) as database:
            return database.execute("SELECT count(*) FROM outbox").fetchone()[0]

    def restart():
        wait_until(lambda: not unanswered_reports(), "the answers to be stored")
        host.restart()
        conductor.connect()
        reports = iter(lambda: conductor.report()[3]["imsg_dict"], None)
        # This report is the only one with a status, and comes after all that the start has to say.
        conductor.send(call("count", config_uuid="02", report_status="end"))
        return [report for report in itertools.takewhile(lambda report: "status" not in report, reports)
                if report["config_applied"] != "02"]

    site.write("platform/.config_applied", f"CONFIG_UUID={PENDING}")
    return restart


@pytest.mark.once
def test_a_uuid_with_the_reboot_bit_waits_for_a_boot(site, rebooting):
    assert rebooting() == [] and rebooting() == []
    site.write("boot_id", "second\n")
    assert rebooting() == [{"config_applied": PENDING}]
    assert rebooting() == []


@pytest.mark.once
def test_a_uuid_with_the_reboot_bit_waits_for_the_boots_manifest(site, rebooting):
    for kind in ("controller", "worker"):
        site.write(f"platform/.initial_{kind}_config_complete", "")
        os.utime(site.write(f"volatile/.{kind}_config_complete", ""), (1, 1))
    assert rebooting() == []
    site.write("boot_id", "second\n")
    (site.root / "volatile/.worker_config_complete").unlink()
    (site.root / "volatile/.controller_config_complete").touch()
    assert rebooting() == []
    site.write("volatile/.worker_config_complete", "")
    assert rebooting() == [{"config_applied": PENDING}]


@pytest.mark.once
def test_a_boot_that_marks_its_uuid_is_reported_as_a_completed_reboot(site, rebooting):
    earlier = "9" + PENDING[1:]
    site.write("platform/.config_applied_reboot", f"CONFIG_UUID={earlier}\nTIMESTAMP=2026-01-01 00:00:00\n")
    assert rebooting() == [{"config_applied": earlier, "reboot_completed": True}]
    assert rebooting() == []
    site.write("platform/.config_applied_reboot", f"CONFIG_UUID={PENDING}\nTIMESTAMP=2026-01-02 00:00:00\n")
    assert rebooting() == [{"config_applied": PENDING, "reboot_completed": True}]


def test_a_completed_reboot_is_reported_although_a_request_follows_at_once(site, conductor, host):
    conductor.listen()
    site.write("platform/.config_applied_reboot", f"CONFIG_UUID={PENDING}\nTIMESTAMP=2026-01-01 00:00:00\n")
    conductor.send(call("count", config_uuid="02"))
    assert conductor.report()[3]["imsg_dict"] == {"config_applied": PENDING, "reboot_completed": True}
    assert applied(conductor.report()) == "02"
    conductor.send(call("count", config_uuid="03"))
    assert applied(conductor.report()) == "03"


def test_an_address_that_is_not_listed_is_refused(conductor, host):
    stranger = conductor.socket(zmq.DEALER)
    stranger.connect(conductor.agent_endpoint.replace("//", "//127.0.0.2:0;"))
    # A DEALER with no peer blocks in send, and this one may have been refused already.
    with contextlib.suppress(zmq.Again):
        stranger.send_multipart([b"", msgpack.packb(call("other"))], zmq.DONTWAIT)
    host.logs("refused a connection from 127.0.0.2")
    conductor.send(call("count"))
    assert conductor.reply()[1] == "OK" and host.runs("other") == 0


@pytest.mark.once
@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")
@pytest.mark.parametrize("conductor", ["[::1]"], indirect=True)
def test_ipv6(conductor, host):
    conductor.listen()
    conductor.send(call("count"))
    assert conductor.report()[2][0][b"data"]["auth_token"] == TOKEN and conductor.reply()[1] == "OK"


@pytest.mark.once
def test_it_waits_for_its_identity_and_its_port(site, conductor):
    host = make_host(site, zeromq=conductor.agent_endpoint, conductor=conductor.endpoint, allow=["127.0.0.0/8"])
    platform = site.write("platform/platform.conf", "subfunction=worker\n")
    with host:
        with socket.create_server(("127.0.0.1", int(conductor.agent_endpoint.rpartition(":")[2]))):
            host.waits_for("sysinv identity", "uuid")
            platform.write_text(f"subfunction=worker\nUUID={HOST_UUID}\n")
            host.waits_for("sysinv port", "Address already in use")
        conductor.listen()
        conductor.send(call("count"))
        assert conductor.report()[3]["ihost_uuid"] == HOST_UUID
        wait_until(lambda: not host.waiting())
