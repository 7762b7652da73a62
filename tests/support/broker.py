"""A real RabbitMQ for the tests, on loopback only, with TLS from a throwaway certificate authority."""
import contextlib
import ctypes
import itertools
import json
import logging
import os
import random
import secrets
import select
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import pika

from support.needs import lacking

SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server"
CONTROL = "/usr/lib/rabbitmq/bin/rabbitmqctl"
USER = "agent"
PASSWORD = "broker-password-7f3a"
START_SECONDS = 180
CLONE_NEWNET = 0x40000000
# The server's certificate has this name too, which is in no /etc/hosts.
DNS_NAME = "controller.example"
# With a tree, the broker's folder, and the command's words.
IN_TREE = """mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && mount -o X-mount.mkdir,bind "$2" "$1$2" &&
tree=$1 && shift 2 && exec chroot "$tree" "$@" """

# It logs a page for each try while the broker starts. What matters is raised.
logging.getLogger("pika").setLevel(logging.CRITICAL)


def own_ports():
    """Below the ports that Linux gives to clients, so that none takes one while its server restarts. Each of pytest's
    workers has its own, and goes through them in turn, since a port may be chosen long before it is bound."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    ports = list(range(20000 + worker, 32000, workers))
    random.SystemRandom().shuffle(ports)
    return itertools.cycle(ports)


OWN_PORTS = own_ports()


def free_port():
    for port in OWN_PORTS:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def has_ipv6():
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
        return True
    except OSError:
        return False


def make_certificate(folder, name, issuer=None, alternative_names=None):
    """Writes NAME.pem and NAME.key. Without an issuer it is an authority."""
    def openssl(*arguments):
        subprocess.run(["openssl", *arguments], cwd=folder, check=True, capture_output=True)

    extensions = [f"basicConstraints=CA:{'FALSE' if issuer else 'TRUE'}"]
    extensions += [f"subjectAltName={alternative_names}"] if alternative_names else []
    (folder / f"{name}.ext").write_text("\n".join(extensions))
    signer = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key", "-CAcreateserial"] if issuer else [
        "-signkey", f"{name}.key"]
    openssl("req", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}",
            "-keyout", f"{name}.key", "-out", f"{name}.csr")
    openssl("x509", "-req", "-in", f"{name}.csr", "-days", "2", "-extfile", f"{name}.ext", "-out", f"{name}.pem",
            *signer)


def has_streams():
    """Whether this machine's RabbitMQ has them, as a fleet needs. They came with 3.9, and Debian 11 has 3.8."""
    return any(Path(SERVER).resolve().parents[1].glob("**/plugins/osiris-*"))


class Broker:
    """Its certificate names `localhost` and `::1`, and not 127.0.0.1. TLS clients need a certificate too.
    With `tree`, it is the RabbitMQ of that tree of another Debian release.
    With `peer`, it joins that broker's cluster when it first starts, and must not outlast it."""

    def __init__(self, folder, tree=None, peer=None):
        self.folder, self.peer = folder, peer
        self.prefix = ["unshare", "--mount", "sh", "-c", IN_TREE, "-", tree, folder] if tree else []
        self.port, self.tls_port, self.node_port = (free_port() for _ in range(3))
        self.epmd_port = peer.epmd_port if peer else free_port()
        self.cookie = peer.cookie if peer else secrets.token_hex()
        self.node = f"test{self.node_port}@localhost"
        self.url = f"amqp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/"
        self.server = None
        make_certificate(folder, "authority")
        make_certificate(folder, "other-authority")
        make_certificate(folder, "server", "authority", f"DNS:localhost,DNS:{DNS_NAME},IP:::1")
        make_certificate(folder, USER, "authority")
        self._write_settings()
        self.epmd = None if peer else subprocess.Popen(["epmd", "-address", "127.0.0.1", "-port", str(self.epmd_port)])

    def _write_settings(self):
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{self.port}",
            "listeners.ssl.1": f"127.0.0.1:{self.tls_port}",
            "ssl_options.cacertfile": self.folder / "authority.pem",
            "ssl_options.certfile": self.folder / "server.pem",
            "ssl_options.keyfile": self.folder / "server.key",
            "ssl_options.verify": "verify_peer",
            "ssl_options.fail_if_no_peer_cert": "true",
            "auth_mechanisms.1": "PLAIN",
            "auth_mechanisms.2": "AMQPLAIN",
            "auth_mechanisms.3": "EXTERNAL",
            "ssl_cert_login_from": "common_name",
            "default_user": USER,
            "default_pass": PASSWORD,
        }
        if has_ipv6():
            settings["listeners.ssl.2"] = f"::1:{self.tls_port}"
        if self.peer:
            settings["cluster_formation.peer_discovery_backend"] = "classic_config"
            settings["cluster_formation.classic_config.nodes.1"] = self.peer.node
            settings["cluster_formation.classic_config.nodes.2"] = self.node
        (self.folder / "rabbitmq.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        (self.folder / "plugins").write_text("[rabbitmq_auth_mechanism_ssl].\n")
        (self.folder / ".erlang.cookie").write_text(self.cookie)
        (self.folder / ".erlang.cookie").chmod(0o400)
        # A stream's replicas find each other by the machine's name, whatever the nodes are called.
        machine = socket.gethostname()
        names = ", ".join(f'"{name}"' for name in ("localhost", machine, machine.partition(".")[0]))
        (self.folder / "inetrc").write_text(
            f'{{hosts_file, ""}}.\n{{host, {{127,0,0,1}}, [{names}]}}.\n{{lookup, [file]}}.\n')

    def _environment(self):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self.folder,
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": self.epmd_port,
            "ERL_INETRC": self.folder / "inetrc",
            # Erlang's schedulers otherwise spin while idle, on cores that the agents need.
            "ERL_AFLAGS": "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none",
            "RABBITMQ_NODENAME": self.node,
            "RABBITMQ_DIST_PORT": self.node_port,
            "RABBITMQ_CONF_ENV_FILE": self.folder / "absent",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self.folder / "absent",
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "RABBITMQ_MNESIA_BASE": self.folder / "data",
            "RABBITMQ_LOG_BASE": self.folder / "log",
            # With this the script becomes the server, and does not stay as its parent.
            "RABBITMQ_ALLOW_INPUT": "1",
            "RABBITMQ_SERVER_START_ARGS": "-noinput",
        }
        return {name: str(value) for name, value in environment.items()}

    def start(self):
        with open(self.folder / "output", "ab") as output:
            self.server = subprocess.Popen([*self.prefix, SERVER], env=self._environment(), cwd=self.folder,
                                           stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                self.connect().close()
                return
            except pika.exceptions.AMQPError:
                alive = self.server.poll() is None and time.monotonic() < deadline
                assert alive, (self.folder / "output").read_text()
                time.sleep(0.2)

    def stop(self, how=signal.SIGTERM):
        if self.server:
            self.server.send_signal(how)
            self.server.wait()
            self.server = None

    def close(self):
        self.stop(signal.SIGKILL)
        if self.epmd:
            self.epmd.kill()
            self.epmd.wait()

    def spoil(self, *streams):
        """Leaves each as the broker's death does while it makes or deletes one: it is listed, but has no writer,
        and the stream coordinator does not know it."""
        expression = """lists:foreach(fun(Name) ->
            Resource = rabbit_misc:r(<<"/">>, queue, list_to_binary(Name)),
            {ok, Queue} = rabbit_amqqueue:lookup(Resource),
            #{name := Id} = amqqueue:get_type_state(Queue),
            {ok, ok, _} = ra:process_command({rabbit_stream_coordinator, node()}, {delete_stream, Id, #{}}),
            {atomic, _} = mnesia:transaction(fun() -> rabbit_amqqueue:store_queue(amqqueue:set_pid(Queue, none)) end)
        end, %s).""" % json.dumps(streams)
        subprocess.run([*self.prefix, CONTROL, "eval", expression], env=self._environment(), cwd=self.folder,
                       check=True)

    def connect(self):
        return pika.BlockingConnection(pika.ConnectionParameters(
            "127.0.0.1", self.port, credentials=pika.PlainCredentials(USER, PASSWORD), heartbeat=0))


@contextlib.contextmanager
def only_loopback():
    """This thread, and the programs that it starts, get a network of their own. That needs root."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as earlier:
        if libc.unshare(CLONE_NEWNET) != 0:
            lacking(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(earlier.fileno(), CLONE_NEWNET) == 0


@contextlib.contextmanager
def cluster_of(count, folder, tree=None):
    """Gives the running nodes of one cluster. RabbitMQ has a stream's new replica listen on every address, so call
    it within `only_loopback`."""
    with contextlib.ExitStack() as stack:
        nodes = []
        for number in range(count):
            (folder / str(number)).mkdir()
            nodes.append(Broker(folder / str(number), tree, peer=nodes[0] if nodes else None))
            stack.callback(nodes[-1].close)
            nodes[-1].start()
            # A node that could not join runs alone, and would lack the first one's queue.
            with nodes[-1].connect() as connection:
                connection.channel().queue_declare("joined", durable=True, passive=number > 0)
        yield nodes


class Cable:
    """A TCP path to the broker that a test can cut. A cut cable swallows bytes and tells neither end."""

    def __init__(self, broker):
        self.target = ("127.0.0.1", broker.port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"amqp://{USER}:{PASSWORD}@127.0.0.1:{self.listener.getsockname()[1]}/"
        self.is_cut = False
        self.connections = 0
        self.closing = False
        self.thread = threading.Thread(target=self._carry, daemon=True)
        self.thread.start()

    def _carry(self):
        peers, severed = {}, set()
        while not self.closing:
            for ready in select.select([self.listener, *peers], [], [], 0.05)[0]:
                if ready is self.listener:
                    self._accept(peers)
                elif ready in peers:
                    self._pass_on(ready, peers, severed)
        for end in [self.listener, *peers]:
            end.close()

    def _accept(self, peers):
        near = self.listener.accept()[0]
        if self.is_cut:
            near.close()
            return
        far = socket.create_connection(self.target)
        peers.update({near: far, far: near})
        self.connections += 1

    def _pass_on(self, end, peers, severed):
        other = peers[end]
        if self.is_cut:
            severed.update((end, other))
        try:
            data = end.recv(65536)
            if end not in severed:
                other.sendall(data)
        except OSError:
            data = b""
        if not data:
            for closed in (end, other):
                del peers[closed]
                closed.close()

    def close(self):
        self.closing = True
        self.thread.join()
