"""docs/tutorial.md, followed word for word on a fresh host with a real systemd, apt, nginx and RabbitMQ."""

import pytest

from support import tutorial
from support.broker import make_certificate
from support.needs import lacking
from support.own_service import PROXY, boot
from support.site import ROOT, config_text

PARTS = list(tutorial.read(ROOT / "docs/tutorial.md"))
OFFERED = ROOT / "build/offered"

# The host has no network, so it serves Debian's packages and the download to itself.
INTERNET = """
    import functools, http.server, os, ssl, sys, threading

    def server(port, folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        return http.server.ThreadingHTTPServer(("127.0.0.1", port), handler)

    mirror, downloads = server(8000, sys.argv[1]), server(443, "downloads")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    downloads.socket = context.wrap_socket(downloads.socket, server_side=True)
    if os.fork() == 0:
        threading.Thread(target=mirror.serve_forever).start()
        downloads.serve_forever()
"""

FRESH_HOST = """
    hostname web-1
    echo '127.0.0.1 web-1 www.apache.org' >>/etc/hosts
    cat authority.pem >>/etc/ssl/certs/ca-certificates.crt
    install -D /usr/share/common-licenses/Apache-2.0 downloads/licenses/LICENSE-2.0.txt
    rm -f /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes] http://127.0.0.1:8000 ./' >/etc/apt/sources.list
    ln -sf $AGENT /usr/bin/agent
    for ruby in /usr/bin/ruby*; do
        printf '#!/bin/sh\\ntouch %q; exit 1\\n' @OUT@/ruby | install /dev/stdin $ruby
    done
    UNITS=units
"""


def test_the_site_that_ships_is_the_one_that_the_tutorial_builds():
    shipped = ROOT / "examples/web"
    assert {part.path: part.text for part in PARTS if isinstance(part, tutorial.File)} == \
        {f"site/{path.relative_to(shipped)}": path.read_text() for path in shipped.rglob("*") if path.is_file()}


@pytest.mark.once
def test_each_command_does_what_the_tutorial_shows(systemd, fleet, bridge):
    if not (OFFERED / "list").exists():
        lacking("scripts/download-packages has not fetched nginx")
    site = fleet.operator
    fleet.trust(fleet.key, site.write("admins/.keep", "").parent)
    site.write("member.conf", "".join(f"{key} = {config_text(value)};\n" for key, value in {
        "host": {"personalities": ["web"]},
        "broker": {"urls": [fleet.broker.url], "fleet": fleet.name, "admin_keys": site.root / "admins",
                   "signing_key": fleet.key}}.items()))
    for name in ("manifest-agent.service", "manifest-agent.socket"):
        site.write(f"units/{name}", (ROOT / "packaging" / name).read_text().replace("@PREFIX@", "/usr"))
    make_certificate(site.root, "authority")
    make_certificate(site.root, "server", "authority", "DNS:www.apache.org")
    site.write("internet.py", INTERNET)

    boot(site, tutorial.script(PARTS, site.out, {
        "1. ": f"/usr/bin/python3 internet.py {OFFERED} &>internet.log; mkdir /root/work; cd /root/work",
        "9. ": f"""
            systemd-socket-activate --listen 127.0.0.1:{fleet.broker.port} {PROXY} {bridge} &
            install -D -m 600 {site.root}/member.conf /etc/manifest-agent/agent.conf
            systemctl start $unit
            until_true 'agent fleet --json | jq -e .hosts[0].last_contact'""",
    }), before=FRESH_HOST)

    for index, part in enumerate(PARTS):
        if isinstance(part, tutorial.Command):
            output = (site.out / str(index)).read_text()
            tutorial.assert_shown(part, output)
            assert "Warning" not in output, f"$ {part.text}\n{output}"
    assert not (site.out / "ruby").exists()
