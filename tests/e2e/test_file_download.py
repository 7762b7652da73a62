"""A file's `source` over HTTP and HTTPS, and `checksum_value`."""

import base64
import gzip
import hashlib
import os
import re
import signal
import socket
import subprocess

import pytest

from support.applies import on_host
from support.site import run, wait_until
from support.trees import mode_of
from support.web import serving

BODY = b"#!/bin/sh\n" + bytes(range(256)) * 300
SUM = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if re.fullmatch(r"(?i:\w+_proxy)|SSL_CERT_\w+", name)]:
        monkeypatch.delenv(name)


@pytest.fixture
def web():
    with serving() as server:
        server.answers["/a"] = BODY
        yield server


def redirect(location):
    return 302, {"Location": location}, b"moved"


def raw(answer):
    return lambda handler: handler.wfile.write(answer)


def errors(done):
    return dict(re.findall(r"^Error: .*?File\[.*?/out/([^]]*)\]: (.*)", done.stderr, re.M))


def test_only_other_content_is_a_change_and_it_can_be_undone(site, web):
    code = f"""file {{ '@OUT@/a': source => '{web.url}/a', mode => '0750', source_permissions => use }}
               ~> exec {{ '/bin/mkdir @OUT@/refreshed': refreshonly => true }}"""
    path = site.write("out/a", "old\n")
    site.apply_code(code, "--noop", status=0)
    assert path.read_text() == "old\n"
    site.apply_code(code, status=2)
    assert (path.read_bytes(), mode_of(path)) == (BODY, "0750")
    inode = path.stat().st_ino
    site.apply_code(code, status=0)
    assert path.stat().st_ino == inode

    (site.out / "refreshed").rmdir()
    web.answers["/a"] = 200, {"Last-Modified": "Mon, 01 Jan 2001 00:00:00 GMT"}, b"older, but other\n"
    site.apply_code(code, status=2)
    assert path.read_text() == "older, but other\n"
    (site.out / "refreshed").rmdir()
    site.run("rollback")
    assert path.read_bytes() == BODY


def test_a_yaml_step_is_checked_offline_and_watched_for_drift(site, web):
    site.define("demo", {"file": {"title": site.out / "a", "source": f"{web.url}/a", "checksum_value": SUM.upper()}})
    site.run("check", "--class", "demo")
    site.run("compile", "--class", "demo")
    assert web.requests == []
    site.apply("demo")
    site.apply("demo")
    assert len(web.requests) == 1
    site.run("drift")
    site.write("out/a", "edited")
    assert str(site.out / "a") in site.run("drift", status=None).stdout
    site.apply("demo")
    assert (site.out / "a").read_bytes() == BODY


@pytest.mark.parametrize("step", ["file", "concat::fragment"])
def test_a_sandbox_without_network_refuses_a_download(site, web, step):
    path, source = site.out / "a", {"source": f"{web.url}/a"}
    steps = [{step: {"title": path, **source}}]
    if step != "file":
        steps = [{"concat": {"title": path}}, {step: {"title": "part", "target": path, **source}}]
    site.define("demo", *steps, sandbox="no-network")
    done = site.run("apply", "--class", "demo", "--detailed-exitcodes", status=4)
    assert "the sandbox 'no-network' refuses the network" in done.stderr and web.requests == []


def test_every_kind_of_checksum_is_verified_and_spares_the_download(site, web):
    kinds = "md5 md5lite sha1 sha1lite sha224 sha256 sha256lite sha384 sha512".split()
    local = site.write("local", BODY)

    def checksum(kind, body):
        return hashlib.new(kind.removesuffix("lite"), body[:512] if "lite" in kind else body).hexdigest()

    def code(body, prefix):
        return "".join(f"""file {{ default: checksum => {kind}, checksum_value => '{checksum(kind, body)}';
            '@OUT@/{prefix}web-{kind}': source => '{web.url}/a';
            '@OUT@/{prefix}local-{kind}': source => '{local}' }}""" for kind in kinds)
    assert len(errors(site.apply_code(code(b"other", "bad-"), status=4))) == 2 * len(kinds)
    site.apply_code(code(BODY, ""), status=2)
    assert [path.read_bytes() for path in site.out.iterdir()] == [BODY] * 2 * len(kinds)
    web.requests.clear()
    local.write_text("the file is right, whatever its source has become")
    site.apply_code(code(BODY, ""), status=0)
    assert web.requests == []


@pytest.fixture
def closed():
    """The URL of a port that refuses, and that no other test can take."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


def test_a_failure_leaves_the_old_file(site, web, closed):
    cases = {
        "missing": ((404, {}, b"sorry"), "answered 404"), "broken": ((500, {}, b"sorry"), "answered 500"),
        "part": ((206, {}, b"some"), "answered 206"), "unasked": ((304, {}, b""), "answered 304"),
        "short": ((200, {"Content-Length": 99}, b"some"), "95 bytes"),
        "chunks": ((200, {"Content-Length": None, "Transfer-Encoding": "chunked"}, b"4\r\nsome\r\n"), "closed"),
        "headers": (raw(b"HTTP/1.1 200 OK\r\nServer: a\r\n"), "before the end of the headers"),
        "squeezed": ((200, {"Content-Length": None, "Content-Encoding": "gzip"}, gzip.compress(BODY)[:99]), "whole"),
        "garbled": ((200, {"X-Checksum-Sha256": SUM}, b"some"), "that the server announced"),
        "circle": (redirect("/circle"), "more than 10 times"), "nowhere": ((302, {}, b""), "no place"),
        "local": (redirect(f"file://{site.config}"), "anything but HTTP"),
        "refused": (redirect(closed), "onnect"),
        "pinned": (b"some", f"is {hashlib.sha256(b'some').hexdigest()}, not {SUM}"),
    }
    code = f"File['@OUT@/pinned'] {{ checksum => sha256, checksum_value => '{SUM}' }}"
    for name, (answer, _) in cases.items():
        web.answers[f"/{name}"] = answer
        site.write(f"out/{name}", "old")
        code += f"file {{ '@OUT@/{name}': source => '{web.url}/{name}' }}"
    found = errors(site.apply_code(code, status=4))
    assert {name: found.get(name) for name, (_, cause) in cases.items() if cause not in found.get(name, "")} == {}
    assert [path.read_text() for path in site.out.iterdir()] == ["old"] * len(cases)


def test_a_silent_server_is_given_up(site, web):
    web.answers["/a"] = lambda handler: handler.rfile.read(1)
    path = site.write("out/a", "old")
    done = site.apply_code(f"file {{ '{path}': source => '{web.url}/a' }}", "--http_read_timeout", "1s", status=4)
    assert "for 1 s" in errors(done)["a"] and [path.read_text() for path in site.out.iterdir()] == ["old"]


def test_lists_fragments_and_odd_answers(site, web):
    web.answers.update({"/text": b"one\n", "/down": (503, {}, b""), "/moved": redirect("text"), "/empty": b"",
                        "/two%20words": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"two\n"))})
    local = site.write("local", "three\n")
    site.write("out/kept", "mine")
    done = site.apply_code(f"""
        file {{ '@OUT@/second': source => ['@OUT@/none', '{web.url}/none', '{web.url}/moved', '{web.url}/never'];
                '@OUT@/local': source => ['{web.url}/none', '{local}'];
                '@OUT@/down': source => ['{web.url}/down', '{local}'];
                '@OUT@/empty': source => '{web.url}/empty';
                '@OUT@/kept': source => '{web.url}/never', replace => false;
                '@OUT@/gone': source => '{web.url}/never', ensure => absent }}
        concat_file {{ '@OUT@/joined': }}
        concat_fragment {{ default: target => '@OUT@/joined';
            'a': source => '{web.url}/text'; 'b': source => '{web.url}/two words'; 'c': source => '{local}' }}
        """, status=6)
    assert list(errors(done)) == ["down"] and "/never" not in dict(web.requests)
    assert {path.name: path.read_text() for path in site.out.iterdir()} == {
        "second": "one\n", "local": "three\n", "empty": "", "kept": "mine", "joined": "one\ntwo\nthree\n"}


def test_the_server_sees_what_earlier_steps_wrote(site, web):
    web.answers["/a"] = lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + path.read_bytes())
    path = site.write("out/served", "old")
    site.apply_code(f"file {{ '{path}': content => new }} -> file {{ '@OUT@/a': source => '{web.url}/a' }}", status=2)
    assert (site.out / "a").read_text() == "new"


def test_the_server_can_vouch_for_the_file(site, web):
    site.write("out/announced", BODY)
    site.write("out/dated", "as it is")
    # Neither body could be used.
    web.answers["/announced"] = 200, {"X-Checksum-Sha256": SUM, "X-Checksum-Md5": "0" * 32, "Content-Length": 99}, b"x"
    web.answers["/dated"] = 304, {}, b""
    site.apply_code(f"""file {{ '@OUT@/announced': source => '{web.url}/announced';
                                '@OUT@/dated': source => '{web.url}/dated', checksum => mtime }}""", status=0)
    assert [bool(headers["If-Modified-Since"]) for _, headers in web.requests] == [False, True]


def test_credentials_go_only_to_their_server_and_are_never_shown(site, web):
    with serving() as other:
        web.answers.update({"/near": redirect("/far"), "/far": redirect(f"{other.url}/b")})
        other.answers["/b"] = b"text"
        url = web.url.replace("//", "//ann:open%2Fsesame@")
        done = site.apply_code(f"""
            file {{ '@OUT@/a': source => '{url}/near' }}
            file {{ '@OUT@/b': source => '{url}/none' }}
            file {{ '@OUT@/c': source => "{web.url}/none?signature=${{'a'}}bc" }}
            """, "--debug", status=6)
    basic = "Basic " + base64.b64encode(b"ann:open/sesame").decode()
    assert [headers["Authorization"] for _, headers in web.requests[:2] + other.requests] == [basic, basic, None]
    assert "sesame" not in done.output + site.run("status", status=None).output and "=abc" not in done.output
    assert "[redacted]@127.0.0.1" in errors(done)["b"]


def test_certificates_are_verified(site, web):
    with serving(site.root / "ca.pem") as secure:
        secure.answers.update({"/a": BODY, "/plain": redirect(f"{web.url}/a")})
        code = f"""file {{ '@OUT@/a': source => '{secure.url}/a';
                           '@OUT@/misnamed': source => 'https://localhost:{secure.server_port}/a';
                           '@OUT@/plain': source => '{secure.url}/plain';
                           '@OUT@/pinned': source => '{secure.url}/plain', checksum => sha256,
                                           checksum_value => '{SUM}' }}"""
        assert "certificate" in errors(site.apply_code(code, status=4))["a"]
        found = errors(site.apply_code(code, status=6, env={"SSL_CERT_FILE": site.root / "ca.pem"}))
        assert list(found) == ["misnamed", "plain"] and "from HTTPS" in found["plain"]
        (site.out / "a").unlink()
        site.apply_code(code, "--puppet-version", "7", "--ssl_trust_store", site.root / "ca.pem", status=6)
    assert {path.name: path.read_bytes() for path in site.out.iterdir()} == {"a": BODY, "pinned": BODY}


def test_proxies(site, web):
    code = f"file {{ '@OUT@/a': source => '{web.url}/a' }}"
    with serving() as proxy:
        proxy.answers[f"{web.url}/a"] = b"proxied"
        site.apply_code(code, status=2, env={"http_proxy": proxy.url})
        assert (site.out / "a").read_bytes() == BODY
        site.apply_code(code, status=2, env={"HTTP_PROXY": proxy.url, "no_proxy": "example.org,127.0.0.1:1"})
        assert (site.out / "a").read_bytes() == b"proxied"
        site.apply_code(code, "--http_proxy_host", "127.0.0.1", "--http_proxy_port", proxy.server_port, "--no_proxy",
                        "*.example.org", "--http_proxy_user", "ann", "--http_proxy_password", "sesame", status=0)
    assert proxy.requests[-1][1]["Proxy-Authorization"] == "Basic " + base64.b64encode(b"ann:sesame").decode()


def test_an_interrupt_ends_a_download(site, web):
    web.answers["/a"] = lambda handler: handler.rfile.read(1)
    code = site.expand(f"file {{ '@OUT@/a': source => '{web.url}/a' }}")
    with subprocess.Popen([site.agent, "apply", "--config", site.config, "-e", code], stderr=subprocess.PIPE) as agent:
        wait_until(lambda: web.requests)
        agent.send_signal(signal.SIGTERM)
        assert b"interrupted by SIGTERM" in agent.communicate(timeout=60)[1]
    assert not (site.out / "a").exists()


@pytest.mark.once
def test_a_large_file_is_not_held_in_memory(site, web):
    web.answers["/a"] = bytes(48 << 20)
    code = site.expand(f"file {{ '@OUT@/a': source => '{web.url}/a' }}")
    (site.root / "spool").mkdir()
    run("prlimit", f"--data={32 << 20}", site.agent, "apply", "--config", site.config, "-e", code,
        env={"TMPDIR": site.root / "spool"})
    assert (site.out / "a").stat().st_size == 48 << 20 and not list((site.root / "spool").iterdir())


def test_a_rehearsal_has_no_network_and_needs_none_for_a_file_that_is_right(site, throwaway_host):
    site.write("out/a", BODY)
    on_host(site, f"""
        code="file {{ '@OUT@/a': source => 'http://127.0.0.1:8700/a', checksum => sha256, checksum_value => '{SUM}' }}"
        applies 0 "$code" --rehearse
        echo old >@OUT@/a
        applies 4 "$code" --rehearse
        says "cannot download 'http://127.0.0.1:8700/a'"
        """)


@pytest.mark.parametrize("attributes, cause", [
    ("source => 'ftp://127.0.0.1/a'", "neither an absolute path"), ("source => 'http:///a'", "no host"),
    ('source => "http://127.0.0.1/a\\r\\nHost: b"', "control character"),
    ("source => 'http://ann:open/sesame@127.0.0.1/a'", "%2F"),
    ("source => '/a', checksum => sha1, checksum_value => 'abc'", "40 hexadecimal digits"),
    ("source => '/a', checksum => mtime, checksum_value => '2020-01-01'", "not supported"),
])
def test_refused_before_any_change(site, attributes, cause):
    done = site.apply_code(f"file {{ '@OUT@/first': content => a; '@OUT@/a': {attributes} }}", status=1)
    assert cause in done.stderr and "sesame" not in done.output and not list(site.out.iterdir())
