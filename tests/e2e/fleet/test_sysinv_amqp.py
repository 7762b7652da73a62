"""sysinv's AMQP RPC, against messages captured from StarlingX 7.0 and the real oslo.messaging."""

import json
import os
import signal
import sys

import pytest

from support.site import run, wait_until
from support.sysinv import (TOKEN, AmqpConductor, assert_token_kept_secret, captured, comparable, make_host, unwrap)

# In a process of its own, since it starts threads and warns of much.
OSLO_CLIENT = """
import sys
import oslo_messaging
from oslo_config import cfg

transport = oslo_messaging.get_rpc_transport(cfg.CONF, sys.argv[1].replace("amqp:", "rabbit:"))
client = oslo_messaging.RPCClient(transport, oslo_messaging.Target("openstack", "sysinv.agent_manager"))

def send(how, name):
    return how({"auth_token": sys.argv[3]}, "config_apply_runtime_manifest", config_uuid="0" + name,
               config_dict={"personalities": ["worker"], "classes": [name]})

send(client.prepare(fanout=True).cast, "count")
one_host = client.prepare(server=sys.argv[2])
print(send(one_host.call, "other"))
try:
    send(one_host.call, "absent")
except oslo_messaging.RemoteError as error:
    print(error.exc_type)
"""


def bare(*classes, **fields):
    return {"method": "config_apply_runtime_manifest", **fields,
            "args": {"config_uuid": "01", "config_dict": {"personalities": ["worker"], "classes": list(classes)}}}


@pytest.fixture
def conductor(broker):
    with AmqpConductor(broker) as stand_in:
        yield stand_in


@pytest.fixture
def host(site, broker, conductor):
    with make_host(site, amqp=broker.url) as daemon:
        daemon.settle()
        yield daemon
        assert "signal 31" not in daemon.output()
    assert_token_kept_secret(site)


def test_captured_requests(conductor, host):
    conductor.listen()
    for number, name in enumerate(["amqp-stx7-apply", "amqp-stx7-apply-report-success",
                                   "amqp-stx7-apply-report-failure"]):
        request, expected = captured(name)[:2]
        conductor.cast(request["body"])
        conductor.cast(request["body"])
        report, wanted = conductor.report(), unwrap(expected["body"])
        for fields in (report, wanted):
            assert len(fields.pop("_msg_id")) == len(fields.pop("_unique_id")) == 32
            fields["args"] = comparable(fields["args"])
        assert report == wanted and host.runs() == number + 1
        assert {key: getattr(conductor.properties, key) or None for key in expected["properties"]} == {
            key: value or None for key, value in expected["properties"].items()}

    for name, config_uuid in [("amqp-bare-v1", "00000014"), ("amqp-oslo14-fanout", "00000015")]:
        conductor.cast(captured(name)[0]["body"])
        told = conductor.report()["args"]["imsg_dict"]
        assert told == {"config_applied": f"{config_uuid}-aaaa-4bbb-8ccc-dddddddddddd"}
    assert host.runs() == 5


@pytest.mark.once
def test_oslo_messaging(broker, conductor, host):
    conductor.listen()
    done = run(sys.executable, "-c", OSLO_CLIENT, broker.url, host.site.settings["host"]["name"], TOKEN)
    assert done.stdout.split() == ["None", "SysinvException"]
    report = conductor.report()
    assert (report["args"]["imsg_dict"], report["_context_auth_token"]) == ({"config_applied": "0count"}, TOKEN)
    assert (host.runs(), host.runs("other")) == (1, 1)


def test_calls_are_answered_and_the_shared_queue_is_left_alone(conductor, host):
    channel = conductor.channel
    channel.queue_declare("sysinv.agent_manager")
    channel.queue_bind("sysinv.agent_manager", "openstack", "sysinv.agent_manager")
    channel.basic_publish("openstack", "sysinv.agent_manager", json.dumps(bare("other")))
    for garbage in (b"", b"\xff", b"[]", b'{"oslo.message": "{"}', b'{"_context_auth_token": "EXAMPLE-TOKEN" x',
                    b"[" * 5000, b" " * 600_000):
        conductor.cast(garbage)

    unknown, expected = (message["body"] for message in captured("amqp-stx7-call-error"))
    queue = unwrap(unknown)["_msg_id"]
    channel.queue_declare(queue, exclusive=True)
    conductor.cast(unknown)
    reply = unwrap(conductor.take(queue)[2])
    assert {**json.loads(reply["failure"]), "tb": 0} == {**json.loads(unwrap(expected)["failure"]), "tb": 0}
    assert "ending" not in reply

    conductor.cast(bare("count", _msg_id=queue, _unique_id="1"))
    parts = [unwrap(conductor.take(queue)[2]) for _ in range(2)]
    assert [(part["failure"], part.get("ending")) for part in parts] == [(None, None), (None, True)]
    shared = channel.queue_declare("sysinv.agent_manager", passive=True).method
    assert (shared.message_count, shared.consumer_count, host.runs("other")) == (1, 0, 0)
    channel.queue_delete("sysinv.agent_manager")


@pytest.mark.once
def test_requests_and_reports_wait_for_whoever_is_away(conductor, host):
    host.kill()
    conductor.cast(bare("count"))
    host.start().waits_for("conductor over AMQP", "no conductor")
    os.kill(host.child("agent-messenger"), signal.SIGKILL)
    conductor.listen()
    assert conductor.report()["args"]["imsg_dict"] == {"config_applied": "01"}
    host.settle()
    assert host.runs() == 1


@pytest.mark.once
def test_a_message_without_an_id_may_be_sent_again_after_a_failure(conductor, host):
    for _ in range(2):
        conductor.cast(bare("example::failing"))
    wait_until(lambda: host.runs() == 2)
