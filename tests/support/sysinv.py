"""A host as sysinv knows it, captured messages, and stand-ins for the conductor."""

import json
import uuid

import msgpack
import pika
import zmq

from support.broker import free_port
from support.fleet import Host, define_classes
from support.site import DEADLINE, ROOT

HOST_UUID = "11111111-2222-4333-8444-555555555555"
TOKEN = "EXAMPLE-TOKEN"
CAPTURED_PUPPET_PATH = "/opt/platform/puppet/99.99/tmp_puppet_example"
FANOUT = "sysinv.agent_manager_fanout"
CONDUCTOR_QUEUE = "sysinv.conductor_manager"


def captured(name):
    return json.loads((ROOT / "tests/e2e/fleet/captured" / f"{name}.json").read_text())["messages"]


def make_host(site, **sysinv):
    """An all-in-one host, with the classes that the captured requests name. Its name, and so its queue, is new."""
    site.settings["host"] = {"name": f"controller-{uuid.uuid4().hex[:8]}"}
    site.configure(paths={"platform_conf": site.root / "platform/platform.conf",
                          "request_roots": [site.root / "puppet"]},
                   sysinv=sysinv)
    site.write("platform/platform.conf", f"nodetype=controller\nsubfunction=controller,worker\nUUID={HOST_UUID}\n")
    site.write("platform/.initial_config_complete", "")
    define_classes(site)
    for name in ("bare", "a::b", "platform::dns::runtime", "platform::network::routes::runtime"):
        site.define(name, include=["count"])
    site.define("example::failing", {"exec": {"title": "fail", "command": "false"}}, include=["count"])
    site.write("puppet/tmp/hieradata/global.yaml", (site.hieradata / "global.yaml").read_bytes())
    return Host(site)


def assert_token_kept_secret(site):
    for path in site.root.rglob("*"):
        assert not path.is_file() or TOKEN.encode() not in path.read_bytes(), path


def comparable(args):
    """A report's arguments, less the words of its error, which are the agent's own."""
    if not args.get("error"):
        return args
    error = json.loads(args["error"])
    assert error["message"].startswith("Failed to execute runtime manifest for host ")
    assert error["args"] == [error["message"]] and isinstance(error["tb"], list)
    return {**args, "error": {**error, "message": None, "args": None, "tb": None}}


def unwrap(body):
    envelope = json.loads(body)
    assert envelope["oslo.version"] == "2.0"
    return json.loads(envelope["oslo.message"])


class AmqpConductor:
    def __init__(self, broker):
        self.connection = broker.connect()
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()
        self.channel.exchange_declare("openstack", "topic")
        self.channel.queue_delete(CONDUCTOR_QUEUE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def listen(self):
        self.channel.queue_declare(CONDUCTOR_QUEUE)
        self.channel.queue_bind(CONDUCTOR_QUEUE, "openstack", CONDUCTOR_QUEUE)

    def cast(self, body):
        self.channel.exchange_declare(FANOUT, "fanout", auto_delete=True)
        self.channel.basic_publish(FANOUT, "", body if isinstance(body, (str, bytes)) else json.dumps(body),
                                   pika.BasicProperties(delivery_mode=2))

    def take(self, queue):
        delivery = next(self.channel.consume(queue, inactivity_timeout=DEADLINE / 2))
        assert delivery[0], f"nothing came to {queue}"
        self.channel.basic_ack(delivery[0].delivery_tag)
        self.channel.cancel()
        return delivery

    def report(self, answer=True):
        """Takes the next report, and answers it as the captured conductor did."""
        _, self.properties, body = self.take(CONDUCTOR_QUEUE)
        call = unwrap(body)
        if answer:
            self.channel.exchange_declare(call["_msg_id"], "direct", auto_delete=True)
            for part in captured("amqp-stx7-apply")[2:]:
                self.channel.basic_publish(call["_msg_id"], call["_msg_id"], part["body"])
        return call


class ZeromqConductor:
    def __init__(self, address="127.0.0.1"):
        self.context = zmq.Context()
        self.agent_endpoint, self.endpoint = (f"tcp://{address}:{free_port()}" for _ in range(2))
        self.server = self.socket(zmq.ROUTER)
        self.client = None
        self.connect()

    def connect(self):
        """Due again once the agent has restarted. Until ZeroMQ notices, it sends into the connection that has ended."""
        if self.client:
            self.client.close()
        self.client = self.socket(zmq.DEALER)
        self.client.connect(self.agent_endpoint)

    def socket(self, kind):
        made = self.context.socket(kind)
        made.ipv6, made.linger, made.rcvtimeo = "[" in self.endpoint, 0, DEADLINE * 500
        return made

    def listen(self):
        self.server.bind(self.endpoint)

    def send(self, event):
        self.client.send_multipart([b"", event if isinstance(event, bytes) else msgpack.packb(event)])

    def reply(self):
        delimiter, frame = self.client.recv_multipart()
        assert delimiter == b""
        return msgpack.unpackb(frame)

    def report(self, answer=True):
        identity, delimiter, frame = self.server.recv_multipart()
        event = msgpack.unpackb(frame)
        if answer:
            header = {"message_id": uuid.uuid4().hex.encode(), "v": 3, "response_to": event[0]["message_id"]}
            self.server.send_multipart([identity, delimiter, msgpack.packb([header, "OK", [None], {}])])
        return event
