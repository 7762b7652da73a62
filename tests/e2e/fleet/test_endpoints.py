"""Every part of the way to the broker comes from agent.conf."""

import pytest

from support.broker import PASSWORD, USER, free_port, has_ipv6


def tls(broker, address, user=f"{USER}:{PASSWORD}@", **changes):
    settings = {"urls": [f"amqps://{user}{address}:{broker.tls_port}/"], "ca_file": broker.folder / "authority.pem",
                "certificate_file": broker.folder / f"{USER}.pem", "key_file": broker.folder / f"{USER}.key", **changes}
    return {key: value for key, value in settings.items() if value}


def test_a_rollout_over_tls_past_a_dead_address(fleet, broker):
    settings = tls(broker, "localhost")
    settings["urls"].insert(0, f"amqps://localhost:{free_port()}")
    fleet.operator.configure(broker=settings)
    fleet.add("worker-0", **settings)
    assert fleet.states("--class", "count") == {"worker-0": "applied"}


@pytest.mark.once
@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")
def test_ipv6_with_a_certificate_and_no_password(fleet, broker):
    fleet.add("worker-0", **tls(broker, "[::1]", user=""))
    assert fleet.states("--class", "count") == {"worker-0": "applied"}


def test_what_tls_refuses(fleet, broker):
    def complaint(*arguments, **changes):
        fleet.operator.settings["broker"] = {}
        fleet.operator.configure(broker=tls(broker, *arguments, **changes))
        done = fleet.operator.run("fleet", status=1)
        assert PASSWORD not in done.output
        return done.stderr

    assert "IP address mismatch" in complaint("127.0.0.1")
    assert "its certificate is refused" in complaint("localhost", ca_file=broker.folder / "other-authority.pem")
    assert "its certificate is refused" in complaint("localhost", ca_file=None)
    assert "holds no certificate" in complaint("localhost", ca_file=broker.folder / "plugins")
    assert "key_file does not hold" in complaint("localhost", key_file=broker.folder / "server.key")
    assert "cannot reach the broker" in complaint("localhost", certificate_file=None, key_file=None)


@pytest.mark.parametrize("settings, complaint", [
    ({"broker": {"urls": [f"http://user:{PASSWORD}@localhost"]}}, "amqp[s]://USER@HOST"),
    ({"broker": {"urls": ["amqp://"]}}, "amqp[s]://USER@HOST"),
    ({"broker": {"urls": [f"amqp://user:{PASSWORD}@localhost"], "ca_file": "ca.pem"}}, "use amqps://"),
    ({"broker": {"urls": ["amqps://localhost"], "key_file": "a.key"}}, "needs 'certificate_file'"),
    ({"broker": {"fleet": "a b"}}, "a fleet's name"),
    ({"broker": {"trusted_key": "keys"}}, "did you mean 'trusted_keys'"),
    ({"sysinv": {"zeromq": "tcp://127.0.0.1:9502"}}, "needs 'allow'"),
    ({"sysinv": {"zeromq": "127.0.0.1:9502", "allow": ["::1"]}}, "tcp://ADDRESS:PORT"),
    ({"sysinv": {"zeromq": "tcp://127.0.0.1:9502", "allow": ["controller"]}}, "neither an IP address"),
])
def test_bad_settings(site, settings, complaint):
    site.configure(**settings)
    done = site.run("lookup", "any", status=1)
    assert complaint in done.stderr and "agent.conf:" in done.stderr and PASSWORD not in done.output
