"""A fleet of real agents on a test broker, its operator, and envelopes made without the agent's help."""

import base64
import contextlib
import json
import time
import uuid

import pika
from nacl.signing import SigningKey

from support.daemon import Daemon
from support.site import Site, run, wait_until


def define_classes(site):
    """`count` and `other` add a line to out/count and out/other. `picky` fails while out/broken exists."""
    for name in ("count", "other"):
        site.define(name, {"exec": {"title": name, "command": f"echo run >> {site.out}/{name}"}})
    site.define("picky", {"exec": {"title": "look", "command": f"test ! -e {site.out}/broken"}}, include=["count"])
    site.define("slow", {"exec": {"title": "wait", "command": f"echo run >> {site.out}/slow\n"
                                  f"until test -e {site.out}/go; do sleep 0.05; done"}})


class Host(Daemon):
    def runs(self, name="count"):
        path = self.site.out / name
        return len(path.read_text().splitlines()) if path.exists() else 0

    def waiting(self):
        return {wait["for"]: wait for wait in self.status()["waiting"]}

    def waits_for(self, subject, detail=""):
        """Waits until `agent status` says so."""
        def found():
            wait = self.waiting().get(subject)
            return wait if wait and detail in wait["detail"] else None
        try:
            return wait_until(found)
        except AssertionError:
            raise AssertionError(f"not waiting for {subject}: {detail}\n{self.waiting()}\n{self.output()}") from None

    def settle(self):
        wait_until(lambda: not self.waiting(), "the agent to wait for nothing")

    def logs(self, text):
        wait_until(lambda: text in self.output(), f"'{text}' in the log")


class Fleet:
    def __init__(self, folder, agent, broker):
        self.folder, self.agent, self.broker = folder, agent, broker
        self.name = f"fleet-{uuid.uuid4().hex[:8]}"
        self.hosts = {}
        self.keys = folder / "keys.d"
        self.keys.mkdir()
        self.key = self.make_key("operator")
        self.trust(self.key)
        self.admin_keys = folder / "admin.d"
        self.admin_keys.mkdir()
        self.settings = {"urls": [broker.url], "fleet": self.name, "trusted_keys": self.keys,
                         "admin_keys": self.admin_keys}
        self.operator = Site(folder / "desk", agent)
        self.operator.configure(broker={**self.settings, "signing_key": self.key})

    def make_key(self, name):
        run(self.agent, "keygen", self.folder / name)
        return self.folder / name

    def trust(self, key, folder=None):
        ((folder or self.keys) / f"{key.name}.pub").write_text(key.with_suffix(".pub").read_text())

    def empower(self, key=None):
        """Makes the key, by default the operator's, an admin's. Call it before the hosts start."""
        self.trust(key or self.key, self.admin_keys)

    def make_host(self, name, personalities=("worker",), labels=(), **broker):
        site = Site(self.folder / name, self.agent)
        site.configure(host={"name": name, "personalities": list(personalities), "labels": list(labels)},
                       broker={**self.settings, **broker})
        define_classes(site)
        self.hosts[name] = Host(site)
        return self.hosts[name]

    def add(self, name, *arguments, **options):
        return self.join(self.make_host(name, *arguments, **options))[0]

    def join(self, *hosts):
        """Starts the hosts, and waits until the operator has heard from each."""
        for host in hosts:
            host.launch()
        for host in hosts:
            wait_until(host.answers, "the daemon to answer")
            host.settle()
        wait_until(lambda: all(self.listed().get(host.site.root.name, {}).get("last_contact") for host in hosts),
                   "the hosts to join")
        return hosts

    def listed(self):
        return {host["host"]: host for host in self.operator.json("fleet")["hosts"]}

    def standing(self):
        return {request["name"]: request for request in self.operator.json("fleet")["standing"]}

    def fanout(self, *arguments, status=0, **options):
        """Gives each host's row."""
        result = self.operator.json("fanout", "--timeout", "60", *arguments, status=status, **options)
        assert result["succeeded"] == (status == 0)
        return {host["host"]: host for host in result["hosts"]}

    def states(self, *arguments, **options):
        return {name: row["state"] for name, row in self.fanout(*arguments, **options).items()}

    def close(self):
        running = [host for host in self.hosts.values() if host.process and host.process.returncode is None]
        try:
            for host in running:
                host.stop()
                assert "agent-messenger was killed by signal 31" not in host.output()
        finally:
            for host in running:
                host.kill()

    def publish(self, stream, body):
        with self.broker.connect() as connection:
            channel = connection.channel()
            channel.confirm_delivery()
            channel.basic_publish("", f"{self.name}:{stream}", body, mandatory=True)

    def has_parcel(self, parcel_hash):
        with self.broker.connect() as connection:
            try:
                return bool(connection.channel().queue_declare(f"{self.name}:parcel:{parcel_hash}", passive=True))
            except pika.exceptions.ChannelClosed:
                return False

    def replace_parcel(self, parcel_hash, records):
        """With None it is only deleted."""
        name = f"{self.name}:parcel:{parcel_hash}"
        with self.broker.connect() as connection:
            channel = connection.channel()
            channel.queue_delete(name)
            if records is not None:
                channel.queue_declare(name, durable=True,
                                      arguments={"x-queue-type": "stream", "x-stream-max-segment-size-bytes": 8 << 20})
                channel.confirm_delivery()
                for record in records:
                    channel.basic_publish("", name, record, mandatory=True)

    def records(self, stream, until):
        """The stream's envelopes from its first, up to one whose payload `until` accepts."""
        return self.raw_records(stream, lambda body: until(payload_of(body)))

    def raw_records(self, stream, until):
        found = []
        connection = self.broker.connect()
        try:
            channel = connection.channel()
            channel.basic_qos(prefetch_count=1000)
            for method, _, body in channel.consume(f"{self.name}:{stream}", inactivity_timeout=60,
                                                   arguments={"x-stream-offset": "first"}):
                assert method, f"no such record in {stream}"
                found += [body] if body else []
                if body and until(body):
                    return found
        finally:
            # pika rejects what it has not handed out, and for that a stream closes the connection itself.
            with contextlib.suppress(pika.exceptions.AMQPError):
                connection.close()

    def instance(self, name):
        return payload_of(self.records("hosts", lambda identity: identity.get("host") == name)[-1])["instance"]

    def seal(self, kind, payload, key=None, fleet=None):
        signer = SigningKey(base64.b64decode((key or self.key).read_text().split()[2]))
        header = f"agent-envelope/1 {kind} {fleet or self.name} {base64.b64encode(bytes(signer.verify_key)).decode()}"
        body = json.dumps(payload)
        signature = signer.sign(f"{header}\n{body}".encode()).signature
        return f"{header} {base64.b64encode(signature).decode()}\n{body}".encode()

    def request(self, name, *classes, **changes):
        """The payload of a request to one host."""
        now = int(time.time() * 1000)
        return {"id": uuid.uuid4().hex, "issued_ms": now, "expires_ms": now + 600_000, "classes": list(classes),
                "config_uuid": str(uuid.uuid4()), "reboot_required": False, "dry_run": False,
                "target": {"personalities": [], "hosts": [], "selectors": []},
                "addressees": {name: self.instance(name)}, **changes}


def payload_of(envelope):
    return json.loads(envelope.partition(b"\n")[2])
