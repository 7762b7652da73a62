"""The messenger finds its peers by name, and starts TLS, with only the system calls that it is allowed."""

import random
import subprocess

import pytest

from support.broker import DNS_NAME, PASSWORD, USER, has_streams
from support.fleet import Fleet
from support.site import wait_until
from support.sysinv import AmqpConductor, ZeromqConductor, captured, make_host

WITH_FILES_OF = """for name in hosts resolv.conf nsswitch.conf; do mount --bind "$0/$name" /etc/$name || exit; done
exec "$@" """
# Each makes the C library use further calls: a spare server with a zone, queries over TCP, a plug-in to load.
UNUSUAL = {"resolv.conf": "nameserver fe80::1%lo\noptions use-vc edns0\n", "nsswitch.conf": "compat absent"}


@pytest.fixture(params=["hosts", "dns", "unusual dns"])
def knowing_the_name(request, folder, throwaway_host):
    """A command under which DNS_NAME is loopback, by /etc/hosts or by a name server."""
    address = f"127.53.{random.randrange(256)}.{random.randrange(1, 255)}"
    more = UNUSUAL if request.param == "unusual dns" else dict.fromkeys(UNUSUAL, "")
    (folder / "resolv.conf").write_text(f"nameserver {address}\n{more['resolv.conf']}")
    (folder / "nsswitch.conf").write_text(f"passwd: files\ngroup: files\nhosts: files {more['nsswitch.conf']} dns\n")
    (folder / "hosts").write_text(f"127.0.0.1 localhost {DNS_NAME if request.param == 'hosts' else ''}\n")
    records = [f"--host-record={DNS_NAME},127.0.0.1"] if request.param != "hosts" else []
    with subprocess.Popen(["dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts",
                           "--local=/#/", "--bind-interfaces", f"--listen-address={address}", *records],
                          stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "started" in server.stderr.readline()
            yield ["unshare", "--mount", "sh", "-c", WITH_FILES_OF, folder]
        finally:
            server.kill()


def test_amqp_over_tls(site, broker, knowing_the_name):
    host = make_host(site, amqp=f"amqps://{USER}:{PASSWORD}@{DNS_NAME}:{broker.tls_port}/",
                     ca_file=broker.folder / "authority.pem", certificate_file=broker.folder / f"{USER}.pem",
                     key_file=broker.folder / f"{USER}.key")
    host.prefix = knowing_the_name
    with AmqpConductor(broker) as conductor, host:
        host.settle()
        conductor.listen()
        conductor.cast(captured("amqp-stx7-apply")[0]["body"])
        assert conductor.report()["method"] == "iconfig_update_by_ihost" and host.runs() == 1
        assert "agent-messenger was" not in host.output()


@pytest.mark.parametrize("name, complaint", [(DNS_NAME, "its certificate is refused"),
                                             ("absent.example", "hostname lookup failed")])
def test_an_unknown_authority_or_name_is_told_of(site, broker, knowing_the_name, name, complaint):
    host = make_host(site, amqp=f"amqps://{name}:{broker.tls_port}/")
    host.prefix = knowing_the_name
    with host:
        host.waits_for("sysinv broker", complaint)
        assert "agent-messenger was" not in host.output()


def test_zeromq(site, knowing_the_name):
    conductor = ZeromqConductor()
    host = make_host(site, zeromq=conductor.agent_endpoint.replace("127.0.0.1", "lo"), allow=["127.0.0.1"],
                     conductor=conductor.endpoint.replace("127.0.0.1", DNS_NAME))
    host.prefix = knowing_the_name
    try:
        with host:
            conductor.listen()
            conductor.send(bytes.fromhex(captured("zmq-stx10-apply")[0]["frame"]))
            assert conductor.report()[1] == "iconfig_update_by_ihost" and conductor.reply()[1] == "OK"
            wait_until(lambda: not host.waiting())
            assert "agent-messenger was" not in host.output()
    finally:
        conductor.context.destroy()


def test_a_broker_without_streams_is_told_of(folder, agent, broker):
    if has_streams():
        pytest.skip("this machine's RabbitMQ has streams")
    assert "x-queue-type" in Fleet(folder, agent, broker).operator.run("fleet", status=1).stderr
