"""What a rehearsal downloads: real apt and libcurl, against servers on a throwaway host's loopback."""

import json

import pytest

from support.applies import on_host
from support.site import ROOT

SUPPORT = ROOT / "tests/support"
SERVER = "http://127.0.0.1:8080"
UPDATE = {"exec": {"title": "update", "command": "apt-get -q update"}}
# A fresh host: it has no source and no lists, and the packages are only to be had from the server.
HOST = f"""
python3 -B {SUPPORT}/debs.py <<'END'
web 1.0; Depends: common; postinst: ! bash -c ': </dev/tcp/127.0.0.1/8080'
common 1.0
tool 1.0
tool 1:2.0+b1
other 1.0
other 2.0
END
rm -f /etc/apt/sources.list /var/lib/apt/lists/_*
serve() {{ python3 -B {SUPPORT}/apt_server.py "$@"; }}
serve 8080
certify() {{
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=DNS:repo.test \\
        -keyout /run/tls.key -out /run/tls.pem
}}
# rehearses STATUS CLASS [OPTION]...
rehearses() {{
    local status=0
    agent apply --rehearse --class "${{@:2}}" >output 2>&1 || status=$?
    cat output >&2
    is $status $1
}}
"""


def source(line):
    return {"file": {"title": "/etc/apt/sources.list.d/demo.list", "content": f"deb {line} ./\n"}}


def package(name, **attributes):
    return {"package": {"title": name, **attributes}}


def test_packages_come_from_a_signed_source_that_the_class_adds(site, throwaway_host):
    def steps(key):
        return [{"file": {"title": "/etc/apt/demo.gpg", "source": f"{SERVER}/{key}.gpg", "mode": "0644"}},
                source(f"[signed-by=/etc/apt/demo.gpg] {SERVER}"), UPDATE]

    site.define("demo", *steps("signer"), package("web"), package("tool", ensure="latest"),
                package("other", ensure="1.0"))
    site.define("forged", *steps("stranger"), package("web"))
    on_host(site, HOST + """
        export GNUPGHOME=$(mktemp -d)
        for name in signer stranger; do
            gpg --batch --passphrase '' --quick-generate-key $name@example.org ed25519 sign
            gpg --export $name@example.org >/repository/$name.gpg
        done
        printf 'Date: %s\\nSHA256:\\n %s %s Packages\\n' "$(date -Ru -d yesterday)" \\
            $(sha256sum </repository/Packages | cut -c-64) $(wc -c </repository/Packages) |
            gpg --local-user signer@example.org --clearsign >/repository/InRelease
        state() { find /etc/apt /var/{lib,cache,log}/apt /var/lib/dpkg /opt -printf '%p %C@\\n'; }
        before=$(state)
        agent apply --class demo --rehearse --json >report.json || { cat report.json >&2; false; }
        rehearses 1 forged
        says 'is not signed'
        is "$(state)" "$before"
        fails grep -v '^GET ' /run/requests
        """)
    report = json.loads((site.root / "report.json").read_text())
    files = {file["path"]: file for file in report["files"]}
    assert {name: files[f"/opt/{name}/all"]["diff"].split()[-1] for name in ["web", "common", "tool", "other"]} == {
        "web": "+1.0", "common": "+1.0", "tool": "+1:2.0+b1", "other": "+1.0"}
    assert "web postinst configure" in files["/run/scripts"]["diff"]
    assert [step["resource"] for step in report["not_idempotent"]] == ["Exec[update]"]
    assert not [path for path in files if path.startswith(("/var/lib/apt/lists/", "/var/cache/apt/"))]


def test_a_fetch_that_fails_gives_the_reason(site, throwaway_host):
    site.define("missing", package("tool"))
    site.define("altered", package("common"))
    site.define("confined", {**package("other"), "sandbox": "no-network"})
    site.define("unlisted", package("other"))
    on_host(site, HOST + f"""
        echo 'deb [trusted=yes] {SERVER} ./' >/etc/apt/sources.list
        echo 'Acquire::Retries 0;' >/etc/apt/apt.conf
        rehearses 1 unlisted
        says 'Unable to locate package other'
        apt-get update
        rm /repository/tool_1_2*
        sed -i s/nobody/nobodx/ /repository/common_*
        rehearses 1 missing
        says 'the server answered 404'
        rehearses 1 altered
        says 'Hash Sum mismatch'
        rehearses 1 confined
        says "sandbox 'no-network'"
        printf '#!/bin/sh\\necho "$*" >>/run/calls\\n' | install /dev/stdin /run/record
        rehearses 0 unlisted --stand-in apt-get=/run/record
        is "$(grep -c '^+.* install other' output)" 1
        fails grep other_ /run/requests
        """)


def test_apts_proxy_login_and_authorities_hold_as_in_a_real_run(site, throwaway_host):
    site.define("proxied", {"file": {"title": "/etc/apt/apt.conf", "content": f'Acquire::http::Proxy "{SERVER}";\n'}},
                {"file": {"title": "/etc/apt/auth.conf",
                          "content": "machine http://repo.invalid/other login a password b\n"
                                     "machine http://repo.invalid/private/\nlogin apt\npassword s3/cr@t\n"}},
                source("[trusted=yes] http://repo.invalid/moved"), UPDATE, package("common"))
    site.define("encrypted", {"host": {"title": "repo.test", "ip": "127.0.0.1"}},
                {"file": {"title": "/etc/apt/ca.pem", "source": "/run/tls.pem"}},
                {"file": {"title": "/etc/apt/apt.conf.d/tls", "content": 'Acquire::http::Proxy::repo.test "DIRECT";\n'
                          'Acquire::https::repo.test::CaInfo "/etc/apt/ca.pem";\n'}},
                {"file": {"title": "/etc/apt/auth.conf.d", "ensure": "directory"}},
                {"file": {"title": "/etc/apt/auth.conf.d/demo.conf",
                          "content": "machine repo.test:8443 login apt password s3/cr@t"}},
                source("[trusted=yes] https://repo.test:8443/private"), UPDATE, package("tool"))
    on_host(site, HOST + """
        certify
        serve 8443 /run/tls.pem /run/tls.key
        for class in proxied encrypted; do
            rehearses 0 $class
            grep 'deb 200' /run/requests >rehearsed
            rm /run/requests
            agent apply --class $class
            grep 'deb 200' /run/requests | sed 's/%2b/+/I' | diff - <(sed 's/%2b/+/I' rehearsed)
            rm /run/requests
        done
        """)


def test_commands_and_hooks_have_no_network(site, throwaway_host):
    probe = f"/usr/lib/apt/apt-helper -o Acquire::Retries=0 download-file {SERVER}/probe /tmp/probe"
    site.define("demo", source(f"[trusted=yes] {SERVER}"),
                {"file": {"title": "/etc/apt/apt.conf",
                          "content": f'APT::Update::Pre-Invoke {{ "echo ran >>/run/hook; {probe} || true"; }};\n'}},
                {"exec": {"title": "update", "command": "apt-get -qq update && touch /run/updated",
                          "creates": "/run/updated"}},
                package("common"), {"exec": {"title": "probe", "command": f"! {probe}"}})
    site.define("scripted", source(f"[trusted=yes] {SERVER}"),
                {"exec": {"title": "both", "command": "apt-get update && apt-get -y install tool"}})
    site.define("gem", package("made-up", provider="gem", command="/run/gem"))
    on_host(site, HOST + """
        rehearses 0 demo
        says 'created /opt/common/all'
        says 'created /run/hook'
        says "so the rehearsal runs 'apt-get update' for it"
        rehearses 1 scripted
        says "Give 'apt-get update' a step of its own"
        fails grep -e probe -e tool_ /run/requests
        fails test -e /run/hook
        cp /bin/false /run/gem
        rehearses 1 gem
        says 'in a rehearsal this tool has no network'
        """)


def test_files_come_from_the_hosts_network_and_from_the_views_own(site, throwaway_host):
    def download(name, url, **attributes):
        return {"file": {"title": f"/srv/{name}", "source": url, **attributes}}

    site.define("demo", download("outer", f"{SERVER}/note"),
                {"host": {"title": "repo.test", "ip": "127.0.0.1"}},
                {"exec": {"title": "trust", "command": "cat /run/tls.pem >/etc/ssl/certs/ca-certificates.crt"}},
                download("encrypted", "https://repo.test:8443/note"),
                {"exec": {"title": "serve", "creates": "/repository/own",
                          "command": f"echo from the view >/repository/own; python3 -B {SUPPORT}/apt_server.py 8081"}},
                download("inner", "http://localhost:8081/own"))
    site.define("untrusted", {"host": {"title": "repo.test", "ip": "127.0.0.1"}},
                download("a", "https://repo.test:8443/note"))
    site.define("private", download("a", f"{SERVER}/moved/note"))
    site.define("confined", {**download("a", f"{SERVER}/confined"), "sandbox": "no-network"})
    on_host(site, HOST + """
        : >/etc/ssl/certs/ca-certificates.crt
        echo from the host >/repository/note
        certify
        serve 8443 /run/tls.pem /run/tls.key
        rehearses 0 demo
        is $(grep -c '^+from the host' output) 2
        grep -A3 -F '+++ /srv/inner' output | grep -x '+from the view'
        fails test -e /srv/outer
        rehearses 1 untrusted
        says certificate
        rehearses 1 private
        says 'the server answered 401'
        rehearses 1 confined
        says "the sandbox 'no-network' refuses the network"
        fails grep confined /run/requests
        """)


def test_a_large_package_is_summed_up_but_for_what_the_class_changes(site, throwaway_host):
    site.define("demo", package("big"), {"file": {"title": "/opt/big/7", "content": "edited\n"}},
                {"file": {"title": "/opt/big/8", "mode": "0600"}},
                {"file": {"title": "/opt/big/9", "ensure": "absent"}})
    site.define("gone", package("big", ensure="absent"))
    on_host(site, HOST + f"""
        mkdir -p /tmp/big/{{DEBIAN,opt/big}}
        for number in {{1..50}}; do echo $number >/tmp/big/opt/big/$number; done
        printf '%s\\n' 'Package: big' 'Version: 1' 'Architecture: all' 'Maintainer: nobody' 'Description: big' \\
            >/tmp/big/DEBIAN/control
        # A file's time is coarse, and must be before the end of the installation.
        printf '#!/bin/sh\\nsleep 0.05\\n' | install /dev/stdin /tmp/big/DEBIAN/postinst
        dpkg-deb -Znone --build /tmp/big /repository/big.deb
        (cd /repository; dpkg-scanpackages . >Packages)
        echo 'deb [trusted=yes] {SERVER} ./' >/etc/apt/sources.list
        apt-get update
        rehearses 0 demo
        says 'the package big: 47 created, 0 changed, 0 removed'
        says 'the records of apt and dpkg: '
        says '+edited'
        says 'created /opt/big/8 (file 0600 root:root)'
        fails says /opt/big/10
        rehearses 0 demo --json
        says /opt/big/10
        apt-get -y install big
        rehearses 0 gone
        says 'the package big: 0 created, 0 changed, 5'
        """)


@pytest.mark.parametrize("signal", ["KILL", "TERM"])
def test_no_process_outlives_a_rehearsal_that_is_killed_in_a_download(site, throwaway_host, signal):
    site.define("demo", {"file": {"title": "/srv/a", "source": f"{SERVER}/stall"}})
    on_host(site, f"""
        python3 -B {SUPPORT}/apt_server.py 8080
        mkfifo /run/stalled
        "$AGENT" apply --config {site.config} --class demo --rehearse &
        read -r </run/stalled
        relay=$(pgrep -x download-relay)
        is $(wc -w <<<"$relay") 2
        kill -{signal} $!
        wait $! || true
        for pid in $relay; do
            timeout 60 tail --pid $pid --sleep-interval 0.05 --follow /dev/null
        done
        """)
