"""The shipped classes, other than the API server's. Each is applied twice, and the second run changes nothing."""

import json

import pytest

from support.site import run


def give(site, name, **parameters):
    site.write("hieradata/system.yaml", json.dumps({f"{name}::{key}": value for key, value in parameters.items()}))


def converge(site, name, **parameters):
    give(site, name, **parameters)
    site.apply(name, "--detailed-exitcodes", status=2)
    site.apply(name, "--detailed-exitcodes", status=0)


def settings(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


def test_dns(site):
    converge(site, "agent::dns", nameservers=["192.0.2.53", "::1", "fe80::1%eth0"], search=["a.example", "b.example"],
             options=["timeout:2", "rotate"], path="@OUT@/resolv.conf")
    assert settings(site.out / "resolv.conf") == [
        "nameserver 192.0.2.53", "nameserver ::1", "nameserver fe80::1%eth0", "search a.example b.example",
        "options timeout:2 rotate"]


def test_dns_takes_each_form_of_an_ipv6_address(site):
    give(site, "agent::dns", nameservers=["2001:DB8:0:0:0:0:0:53", "2001:db8::", "::ffff:192.0.2.1"])
    site.run("check", "--class", "agent::dns")


def test_sysctl_fails_for_a_setting_that_cannot_be_read_or_written(site):
    give(site, "agent::sysctl", settings={"no.such": " "}, program="/bin/false", path="@OUT@/sysctl.conf")
    site.apply("agent::sysctl", status=1)


def test_banner(site):
    text = "Café \\n $(id) <%= 1 %> 'x'\nsecond\n"
    converge(site, "agent::banner", text=text, console_path="@OUT@/issue", remote_path="@OUT@/issue.net",
             motd_path="@OUT@/motd")
    assert (site.out / "issue.net").read_text() == text and not (site.out / "motd").exists()
    assert (site.out / "issue").read_text() == text.replace("\\", "\\\\")


@pytest.mark.parametrize("name", ["agent::ntp", "agent::ntp::ntpd"])
def test_ntp_writes_its_servers_and_restarts_its_service(site, throwaway, name):
    site.write("clock", """
        #!/bin/sh
        ### BEGIN INIT INFO
        # Provides: clock
        # Default-Start: 2 3 4 5
        # Default-Stop: 0 1 6
        ### END INIT INFO
        [ "$1" = status ] || echo "$1" >>@OUT@/calls
        """, mode=0o755)
    give(site, name, servers=["a.example", "2001:db8::1"], config="@OUT@/ntp.conf", service="clock")
    throwaway(f"""
        rm -rf /run/systemd /usr/sbin/policy-rc.d
        cp clock /etc/init.d/
        agent apply --class {name}
        agent apply --class {name} --detailed-exitcodes
        """)
    assert settings(site.out / "ntp.conf")[:2] == ["server a.example iburst", "server 2001:db8::1 iburst"]
    assert (site.out / "calls").read_text().split() in (["restart"], ["stop", "start"])


@pytest.mark.parametrize("name, parameters", [
    ("agent::dns", {"nameservers": ["192.0.2.53\noptions debug"]}),
    ("agent::dns", {"nameservers": ["192.0.2.256"]}),
    ("agent::dns", {"nameservers": ["2001:db8:53"]}),
    ("agent::dns", {"nameservers": ["2001::db8::53"]}),
    ("agent::dns", {"nameservers": []}),
    ("agent::ntp", {"servers": ["a.example\nallow all"]}),
    ("agent::sysctl", {"settings": {"a.b": "1\nkernel.modprobe = /tmp/x"}}),
    ("agent::sysctl", {"settings": {"net/../../../etc/passwd": "1"}}),
    ("agent::trusted_cas", {"certificates": {"../a": "-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----"}}),
    ("agent::trusted_cas", {"certificates": {"a": "text"}}),
    ("agent::kube_apiserver", {"extra_args": {"a\": \"": "b"}}),
])
def test_text_that_would_change_a_files_meaning_is_refused(site, name, parameters):
    give(site, name, **parameters)
    assert f"'{next(iter(parameters))}'" in site.run("check", "--class", name, status=1).stderr


def test_sysctl_writes_its_file_and_sets_each_value(site):
    program = site.write("sysctl", """
        #!/bin/sh
        cd @OUT@
        if [ "$1" = -n ]; then tr ' ' '\\t' <"$2"; else printf '%s\\n' "${3#*=}" >"${3%%=*}"; fi
        """, mode=0o755)
    values = {"a.number": 1, "a.range": "40000 50000", "a.text": "|/bin/x $(touch owned) '; *"}
    converge(site, "agent::sysctl", settings=values, program=str(program), path="@OUT@/sysctl.conf")
    assert settings(site.out / "sysctl.conf") == [f"{name} = {value}" for name, value in values.items()]
    assert {path.name: path.read_text() for path in site.out.iterdir() if path.name != "sysctl.conf"} == {
        name: f"{value}\n" for name, value in values.items()}


def test_sysctl_reads_the_real_kernel_and_fails_where_it_refuses(site, throwaway):
    done = throwaway("""
        range=$(xargs </proc/sys/net/ipv4/ip_local_port_range)
        echo "agent::sysctl::settings: {net.ipv4.ip_local_port_range: $range}" >hieradata/system.yaml
        agent apply --class agent::sysctl
        agent apply --class agent::sysctl --detailed-exitcodes
        # The throwaway host's /proc/sys is read-only.
        echo "agent::sysctl::settings: {net.ipv4.ip_local_port_range: 40000 50000}" >hieradata/system.yaml
        agent apply --class agent::sysctl
        """, status=1)
    assert "40000 50000" in (site.hieradata / "system.yaml").read_text()
    assert "Exec[sysctl net.ipv4.ip_local_port_range]" in done.stderr


@pytest.mark.once
def test_trusted_cas_are_added_and_dropped(site, throwaway):
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=Test CA", "-keyout", site.out / "key",
        "-out", site.out / "ca.pem")
    pem = (site.out / "ca.pem").read_text()
    give(site, "agent::trusted_cas", certificates={"test": pem.replace("\n", "\r\n")})
    site.write("none/system.yaml", "agent::trusted_cas::certificates: {}")
    damaged = pem.replace("MI", "XX", 1)
    site.write("bad/system.yaml", json.dumps({"agent::trusted_cas::certificates": {"test": damaged}}))
    throwaway("""
        : >/etc/ca-certificates.conf
        rm -rf /etc/ssl/certs/* /etc/ca-certificates/update.d/* /usr/local/share/ca-certificates/*
        agent apply --class agent::trusted_cas
        agent apply --class agent::trusted_cas --detailed-exitcodes
        if agent apply --class agent::trusted_cas --hieradata bad; then exit 1; fi
        openssl verify -CAfile /etc/ssl/certs/ca-certificates.crt out/ca.pem
        agent apply --class agent::trusted_cas --hieradata none
        if openssl verify -CAfile /etc/ssl/certs/ca-certificates.crt out/ca.pem; then exit 1; fi
        """)
