"""Encrypted data: `agent secret`, what it shares with the real `eyaml`, and where a decrypted value may not appear.
What lookups give is compared with Puppet's elsewhere."""

import base64
import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess

import pytest

from support.site import run, wait_until

SECRET = "quiet-otter-77"
TOKEN = re.compile(r"ENC\[[^\]]+\]")


@pytest.fixture(scope="module")
def made_keys():
    """Two pairs, by name. Making one takes long."""
    return {}


@pytest.fixture
def keyed(site, made_keys, monkeypatch):
    """A site with an eyaml level, its keys in keys/, and another pair in other/."""
    monkeypatch.setenv("HOME", str(site.root))
    monkeypatch.setenv("TMPDIR", str(site.root / "tmp"))
    (site.root / "tmp").mkdir()
    if not made_keys:
        for folder in ("keys", "other"):
            site.run("secret", "createkeys", *key_options(folder))
            for path in (site.root / folder).iterdir():
                made_keys[path.relative_to(site.root)] = path.read_bytes()
    for name, content in made_keys.items():
        site.write(name, content, 0o600)
    use_options(site, pkcs7_private_key=str(site.root / "keys/private_key.pkcs7.pem"))
    return site


def key_options(private, public=None):
    return [f"--pkcs7-private-key={private}/private_key.pkcs7.pem",
            f"--pkcs7-public-key={public or private}/public_key.pkcs7.pem"]


def use_options(site, **options):
    site.write("hieradata/hiera.yaml", json.dumps({"version": 5, "hierarchy": [
        {"name": "secrets", "lookup_key": "eyaml_lookup_key", "paths": ["a.eyaml", "b.eyaml"], "options": options}]}))


def seal(site, text, *options, form="string"):
    return site.run("secret", "encrypt", "-o", form, *options, input=text).stdout.rstrip("\n")


def edit(site, script, *arguments, **options):
    """The script is the editor, and has the draft as $1."""
    editor = site.write("an editor", f"#!/bin/sh\nset -e\n{script}\n".encode(), 0o755)
    return site.run("secret", "edit", "hieradata/data/a.eyaml", *arguments, env={"EDITOR": f"'{editor}'"}, **options)


@pytest.mark.once
def test_eyaml_and_the_agent_read_each_others_keys_and_values(keyed):
    if not shutil.which("eyaml"):
        pytest.skip("needs hiera-eyaml")
    site, lines = keyed, "line one\n  líne two\n"

    def eyaml(*arguments, **options):
        return run("eyaml", *arguments, cwd=site.root, **options).stdout

    eyaml("createkeys", *key_options("theirs"))
    marked = f"one: DEC::PKCS7[{SECRET}]!\ntwo: >\n  DEC::PKCS7[{lines}]!\n"
    site.write("marked.yaml", marked.encode())
    for keys in ("keys", "theirs"):
        site.write("ours.eyaml", site.run("secret", "encrypt", "-e", "marked.yaml", *key_options(keys)).stdout.encode())
        assert eyaml("decrypt", "-e", "ours.eyaml", *key_options(keys)) == marked
        site.write("theirs.eyaml", eyaml("encrypt", "-e", "marked.yaml", *key_options(keys)).encode())
        assert site.run("secret", "decrypt", "-e", "theirs.eyaml", *key_options(keys)).stdout == marked


def test_keys_are_private_and_never_overwritten(site):
    site.run("secret", "createkeys")
    private = site.root / "keys/private_key.pkcs7.pem"
    before = private.read_bytes()
    assert private.stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in site.run("secret", "createkeys", status=1).stderr and private.read_bytes() == before
    assert "from 2048" in site.run("secret", "createkeys", "--pkcs7-keysize=512", status=64).stderr
    assert "did you mean 'encrypt'" in site.run("secret", "encrpyt", status=64).stderr
    assert "does not take --label" in site.run("secret", "decrypt", "-l", "a", status=64).stderr
    assert "only one of" in site.run("secret", "encrypt", "-s", "a", "--stdin", status=64).stderr


def test_each_printed_form_is_read_back(keyed):
    site = keyed
    site.write("pem", "a\nb\n")
    site.write("hieradata/data/a.eyaml", "\n".join([
        seal(site, SECRET, "-l", "string"), seal(site, "", "-l", "empty"),
        site.run("secret", "encrypt", "-f", "pem", "-o", "block", "-l", "block").stdout,
        "literal: |\n" + seal(site, SECRET, form="block")]).encode())
    assert site.json("lookup", "string", "empty", "block", "literal") == {
        "string": SECRET, "empty": "", "block": "a\nb\n", "literal": SECRET}
    assert site.run("secret", "decrypt", input=seal(site, "a\nb\n", form="block") + "\n").stdout == "a\nb\n"
    assert "block: |\n  a\n  b\n" in site.run("secret", "decrypt", "hieradata/data/a.eyaml").stdout
    assert "no encrypted value" in site.run("secret", "decrypt", "-s", "plain", status=1).stderr


def test_a_key_is_read_only_for_a_value_that_is_used(keyed):
    site = keyed
    site.write("hieradata/data/a.eyaml", f"plain: text\nsecret: {seal(site, SECRET)}\ngpg: ENC[GPG,aGVsbG8=]\n")
    site.write("hieradata/data/b.eyaml", f"plain: {seal(site, SECRET)}\n")
    assert "'GPG' is not supported" in site.run("lookup", "gpg", status=1).stderr
    shutil.rmtree(site.root / "keys")
    assert site.json("lookup", "plain", "--explain")["value"] == "text"
    site.run("check", "--all")
    error = site.run("lookup", "secret", status=1).stderr
    assert "a.eyaml:2:9: no private key" in error and "keys/private_key.pkcs7.pem" in error


def test_where_keys_come_from(keyed):
    site, pem = keyed, (keyed.root / "other/private_key.pkcs7.pem").read_text()
    site.write(".eyaml/config.yaml", "pkcs7_public_key: other/public_key.pkcs7.pem\n")
    site.write("hieradata/data/a.eyaml", f"key: {seal(site, SECRET)}\n")
    assert "encrypted for another key" in site.run("lookup", "key", status=1).stderr
    use_options(site, pkcs7_private_key_env_var="KEY", pkcs7_b64_private_key_env_var="KEY64")
    assert site.json("lookup", "key", env={"KEY": pem}) == SECRET
    assert site.json("lookup", "key", env={"KEY64": base64.b64encode(pem.encode()).decode()}) == SECRET
    assert "$KEY: it is not a private key" in site.run("lookup", "key", env={"KEY": "x"}, status=1).stderr
    key = site.write("keys/private_key.pkcs7.pem", ("\ufeff" + pem.replace("\n", "\r\n").strip()).encode(), 0o600)
    assert site.json("lookup", "key") == SECRET
    if os.geteuid() == 0:
        key.chmod(0o666)
        assert "private_key.pkcs7.pem" in site.run("lookup", "key", status=1).stderr


def test_damaged_values_are_errors(keyed):
    token = seal(keyed, SECRET)
    faults = {"open": (token[:-1], "lacks its ']'"), "stray": (token[:80] + "*" + token[80:], "more than base64"),
              "cut": (token[:110] + "]", "part of it is missing"), "other": ("ENC[PKCS7,aGVsbG8=]", "not PKCS7 data")}
    keyed.write("hieradata/data/a.eyaml", "".join(f"{key}: {text}\n" for key, (text, _) in faults.items()))
    for line, (key, (_, cause)) in enumerate(faults.items(), 1):
        error = keyed.run("lookup", key, status=1).stderr
        assert f"a.eyaml:{line}:" in error and cause in error


def test_ciphertext_that_would_not_be_decrypted_is_pointed_out(keyed):
    site, token = keyed, seal(keyed, SECRET)
    site.write("hieradata/data/a.eyaml", json.dumps({"class_definitions": {"a": {"steps": [{"notify": token}]}}}))
    assert "a class cannot hold an encrypted value" in site.apply("a", status=1).stderr
    (site.hieradata / "hiera.yaml").unlink()
    site.write("hieradata/global.yaml", f"key: {token}\n")
    assert "global.yaml:1:6: this is not decrypted" in site.run("check", "--all").output


@pytest.fixture
def sealed_site(keyed):
    """A site with the standard levels, and a class that writes the encrypted password."""
    keyed.write("repo/hieradata/secure_static.yaml", f"db::password: {seal(keyed, SECRET)}\n")
    keyed.write("repo/modules/db/manifests/init.pp", """
        class db($password) {
          notice("the password is ${password}")
          file { '@OUT@/conf': content => $password }
        }
        """)
    return keyed


def use_plain_level(site):
    site.write("repo/hiera.yaml", "{version: 5, hierarchy: [{name: a, datadir: hieradata, path: secure_static.yaml}]}")


def test_a_secure_file_gives_its_value_or_an_error_and_never_the_ciphertext(sealed_site):
    site = sealed_site
    site.run("site", "pack", "repo", "--output", "pack")
    assert "the password is [redacted]" in site.apply("db", "--site", "pack").output
    assert (site.out / "conf").read_text() == SECRET

    shutil.rmtree(site.root / "keys")
    site.write("repo/hieradata/secure_system.yaml", "plain: not ENC[ at all\n")
    assert site.json("lookup", "plain", "--site", "repo") == "not ENC[ at all"
    error = site.apply("db", "--site", "repo", status=1).stderr
    assert "secure_static.yaml:1:15:" in error and f"{site.root}/keys/private_key.pkcs7.pem" in error

    use_plain_level(site)
    assert "its level does not decrypt" in site.apply("db", "--site", "repo", status=1).stderr
    assert (site.out / "conf").read_text() == SECRET


@pytest.mark.once
def test_puppet_as_the_fallback_gets_no_ciphertext_from_a_secure_file(sealed_site, throwaway):
    if not shutil.which("eyaml") or not shutil.which("puppet"):
        pytest.skip("needs Puppet and hiera-eyaml")
    site = sealed_site
    site.configure(puppet_fallback=True)
    site.write("repo/manifests/site.pp", "$odd = inline_template('<%= Puppet::Transaction.name %>')\ninclude db")
    done = throwaway("agent apply --site repo")
    assert "handing this run to Puppet" in done.stderr and "the password is [redacted]" in done.stdout
    use_plain_level(site)
    assert "its level does not decrypt" in throwaway("! agent apply --site repo").stderr
    assert (site.out / "conf").read_text() == SECRET


def test_a_decrypted_value_is_a_string_and_a_secret(keyed):
    site = keyed
    site.write("hieradata/data/a.eyaml", f"""
        db::password: {seal(site, SECRET)}
        db::pin: {seal(site, "90417")}
        url: "db://%{{lookup('db::password')}}"
        """)
    site.write("modules/db/manifests/init.pp", """
        class db(String $password, String $pin) {
          notice("the password is ${password}")
          file { '@OUT@/conf': content => "password=${password}\\n" }
          exec { "/bin/echo ${pin} ${password}": logoutput => true }
        }
        """)
    site.write("out/conf", "old\n")
    shown = [site.apply("db", "--dry-run"), site.apply("db", "--debug"), site.run("runs"), site.run("drift"),
             site.run("why", site.out / "conf"), site.run("lookup", "url", "--explain"),
             site.run("lookup", "db::pin", "--explain", "--json"),
             site.run("apply", "-e", "fail(lookup('url'))", status=1)]
    assert (site.out / "conf").read_text() == f"password={SECRET}\n"
    for done in shown:
        assert SECRET not in done.stdout + done.stderr and not re.search(r"\b90417\b", done.stdout + done.stderr), done
    holders = [path for path in site.root.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    assert holders == [site.out / "conf"]
    assert site.run("lookup", "url").stdout == f"db://{SECRET}\n"


def test_no_error_quotes_part_of_a_value(keyed):
    site = keyed
    texts = {"method": "otter%{otter('a')}", "key": "otter%{otter..a}", "short": "ot%{no}ter", "long": "otter(" * 60}
    site.write("hieradata/data/a.eyaml", "".join(f"{key}: {seal(site, text)}\n" for key, text in texts.items()))
    for code, cause in [("lookup(method)", "1:9: a %{...} in the decrypted"), ("lookup(key)", "a.eyaml:2:6: a %{"),
                        ("fail(lookup(short))", "[redacted]"), ("'a' =~ lookup(long)", "/[redacted]/")]:
        error = site.run("apply", "--strict=off", "-e", code, status=1).stderr
        assert cause in error and "otter" not in error


@pytest.mark.once
@pytest.mark.parametrize("version", [3, 5])
def test_puppet_as_the_fallback_gets_the_levels_and_shows_no_secret(keyed, throwaway, version):
    """With a request's classes on top, and with levels that only Puppet's own compile can name."""
    if not shutil.which("eyaml") or not shutil.which("puppet"):
        pytest.skip("needs Puppet and hiera-eyaml")
    site, data = keyed, str(keyed.hieradata / "data")
    keys = {f"pkcs7_{half}_key": f"{site.root}/keys/{half}_key.pkcs7.pem" for half in ("private", "public")}
    site.write("hieradata/hiera.yaml", json.dumps({
        3: {"backends": ["eyaml", "yaml"], "hierarchy": ["%{calling_class}", "%{::role}"],
            "merge_behavior": "deeper", "eyaml": {"datadir": data, **keys}, "yaml": {"datadir": data}},
        5: {"version": 5, "defaults": {"lookup_key": "eyaml_lookup_key", "options": keys}, "hierarchy": [
            {"name": "role", "path": "%{::role}.eyaml"}, {"name": "absolute", "datadir": data, "path": "web.yaml"},
            {"name": "relative", "datadir": "%{::data}", "path": "db.yaml"}]}}[version]))
    site.write("hieradata/data/web.eyaml", f"db::password: {seal(site, SECRET)}\nclasses: [absent]\n")
    site.write("hieradata/data/db.yaml", "tree: {a: {b: 1}}\n")
    site.write("hieradata/data/web.yaml", "tree: {a: {c: 2}}\n")
    tree = {3: "hiera_hash('tree')", 5: "lookup('tree', Hash, deep)"}[version]
    site.write("modules/db/manifests/init.pp", """
        class db($password) {
          notice("the password is ${password}")
          file { '@OUT@/conf': content => "${password} ${TREE[a][b]} ${TREE[a][c]}" }
        }
        """.replace("TREE", tree))
    site.configure(puppet_fallback=True, paths={"entry_manifest": site.write("entry.pp", """
        $unsupported = inline_template('<%= Puppet::Transaction.name %>')
        [$role, $data] = [web, data]
        lookup('classes').include
        """)})
    done = throwaway("agent apply --class db --config-uuid first")
    assert "handing this run to Puppet" in done.stderr and "the password is [redacted]" in done.stdout
    assert (site.out / "conf").read_text() == f"{SECRET} 1 2"


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_editing_changes_only_what_was_changed(keyed, start, newline):
    site = keyed
    before = (f"{start}# note\nkept: >\n{seal(site, SECRET, form='block')}\n"
              f"changed: >-\n{seal(site, 'old', form='block')}\n"
              f"odd: {seal(site, 'a]!b')}\ngpg: ENC[GPG,aGVsbG8=]\n").replace("\n", newline)
    file = site.write("real.eyaml", before.encode(), 0o640)
    site.write("hieradata/data/b.eyaml", "")
    (site.hieradata / "data/a.eyaml").symlink_to(file)
    assert "Nothing was changed" in edit(site, "true").stdout and file.read_bytes() == before.encode()

    done = edit(site, f"""
        stat -c %a "$1" "${{1%/*}}" >modes; cp "$1" "$1.swp"; grep -qF 'DEC(1)::PKCS7[{SECRET}]!' "$1"
        sed -i 's/\\[old]!/[new\\nlines]!/' "$1"; echo 'added: DEC::PKCS7[fresh]!' >>"$1" """)
    after = file.read_bytes().decode()
    assert done.stderr.count("stays encrypted") == 2 and (site.root / "modes").read_text() == "600\n700\n"
    assert after.startswith(before[:before.index("changed")]) and before[before.index("odd:"):] in after
    assert after.count("\n") == after.count(newline) + (newline != "\n") and "DEC::" not in after
    assert site.json("lookup", "kept", "changed", "odd", "added") == {
        "kept": SECRET, "changed": "new\nlines", "odd": "a]!b", "added": "fresh"}
    assert file.stat().st_mode & 0o777 == 0o640 and not list((site.root / "tmp").iterdir())


def test_a_failed_edit_loses_nothing(keyed):
    site = keyed
    file = site.write("hieradata/data/a.eyaml", f"key: {seal(site, SECRET)}\n")
    before = file.read_text()
    assert "returned 3" in edit(site, "exit 3", status=1).stderr
    assert "is empty" in edit(site, ': >"$1"', status=1).stderr
    assert "does not belong" in edit(site, "true", *key_options("keys", "other"), status=1).stderr
    assert not list((site.root / "tmp").iterdir())

    slips = ["DEC:PKCS7[typed]!", "dec::pkcs7[typed]!", "DEC::PKCS7 [typed]!", "DEC::PKCS7(typed)!", "DEC(1)[typed]!"]
    for line, cause in [("new: DEC::PKCS7[typed", "a.eyaml:5:6: this mark lacks its ']!'"),
                        *((f"new: {slip}", "would not be encrypted") for slip in slips),
                        ("new: DEC::GPG[typed]!", "'GPG' is not supported"), ("new: [typed", "invalid YAML"),
                        ("new: DEC::PKCS7[a]!typed]!", "cannot hold ']!'"), ("new: DEC::PKCS7[typed]!", "returned 3")]:
        error = edit(site, f"echo '{line}' >>\"$1\"; exit {3 if cause == 'returned 3' else 0}", status=1).stderr
        assert cause in error and "typed" not in error and file.read_text() == before
        [kept] = (site.root / "tmp").iterdir()
        assert str(kept) in error and "typed" not in kept.read_text()
        assert site.run("secret", "decrypt", kept).stdout == f"key: DEC(1)::PKCS7[{SECRET}]!\n{line}\n"
        kept.unlink()

    assert "kept encrypted" in edit(site, f'echo "mine: 1" >>"$1"; echo "theirs: 1" >>{file}', status=1).stderr
    assert file.read_text() == before + "theirs: 1\n"


def test_how_an_editor_saves_neither_changes_nor_bares_a_value(keyed):
    site = keyed
    site.write("unix", b"a\nb")
    site.write("dos", b"a\r\nb")
    before = "".join(seal(site, None, "-f", name, "-l", name) + "\n" for name in ("unix", "dos"))
    file = site.write("hieradata/data/a.eyaml", before.encode())
    done = edit(site, """printf 'new: DEC::PKCS7[c\\nd]!\\n' >>"$1"; sed -i 's/\\r*$/\\r/' "$1" """)
    assert "carriage return" in done.stderr and file.read_bytes().startswith(before.replace("\n", "\r\n").encode())
    assert site.json("lookup", "unix", "dos", "new") == {"unix": "a\nb", "dos": "a\r\nb", "new": "c\nd"}

    site.write("wide", f"key: DEC::PKCS7[{SECRET}]!\n".encode("utf-16"))
    saved = file.read_bytes()
    assert "not UTF-8" in edit(site, 'cp wide "$1"', status=1).stderr and file.read_bytes() == saved
    for verb in ("encrypt", "decrypt"):
        assert "not UTF-8" in site.run("secret", verb, "-e", "wide", status=1).stderr


def at_a_terminal(site, prompt, answer, *arguments):
    """Runs `agent secret`, and types the answer once it prompts. Returns all that the terminal showed."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", "--wait", site.agent, "secret", *arguments], cwd=site.root,
                          stdin=theirs, stdout=theirs, stderr=theirs) as process, open(ours, "r+b", 0) as terminal:
        os.close(theirs)
        shown = b""
        while prompt.encode() not in shown:
            shown += terminal.read(4096)
        terminal.write(answer.encode())
        with contextlib.suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    assert process.returncode == 0, shown
    return shown.decode()


def test_a_terminal_hides_a_password_and_offers_another_try(keyed, monkeypatch):
    shown = at_a_terminal(keyed, "password:", SECRET + "\n", "encrypt", "-p")
    assert SECRET not in shown and keyed.run("secret", "decrypt", "-s", TOKEN.search(shown)[0]).stdout == SECRET + "\n"
    keyed.write("editor", b"""if [ -e tried ]; then echo ']!' >>"$1"
        else touch tried; printf 'key: DEC::PKCS7[late' >>"$1" </dev/tty; fi""")
    monkeypatch.setenv("EDITOR", "sh editor")
    assert "lacks its ']!'" in at_a_terminal(keyed, "Edit again?", "\n", "edit", "a.eyaml")
    assert keyed.run("secret", "decrypt", "a.eyaml").stdout == "---\nkey: late\n"


def test_a_signal_leaves_no_decrypted_text(keyed):
    site = keyed
    site.write("a.eyaml", f"key: {seal(site, SECRET)}\n")
    with subprocess.Popen([site.agent, "secret", "edit", "a.eyaml"], cwd=site.root, stdin=subprocess.DEVNULL,
                          env={**os.environ, "EDITOR": "touch started; exec sleep 30 #"}) as process:
        wait_until((site.root / "started").exists)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 1 and not list((site.root / "tmp").iterdir())


def test_adding_needs_only_the_public_key_and_recrypt_moves_to_another(keyed):
    site = keyed
    (site.hieradata / "data").mkdir()
    edit(site, 'echo "one: DEC::PKCS7[first]!" >>"$1"')
    edit(site, 'echo "two: DEC::PKCS7[second]!" >>"$1"', "--no-decrypt", *key_options("absent", "keys"))
    site.run("secret", "recrypt", "hieradata/data/a.eyaml", *key_options("keys", "other"))
    assert len(TOKEN.findall((site.hieradata / "data/a.eyaml").read_text())) == 2
    use_options(site, pkcs7_private_key="other/private_key.pkcs7.pem")
    assert site.json("lookup", "one", "two") == {"one": "first", "two": "second"}
