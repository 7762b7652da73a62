"""file_line, ini_setting, host, concat, tidy and resources, where they do more than Puppet."""

import pytest

from support.trees import mode_of, snapshot

BOM = b"\xef\xbb\xbf"
TWO, ABSENT = {"value": "2"}, {"ensure": "absent"}
INI_EDITS = [
    (TWO, b"[s] ; see [t]|k=1|", b"[s] ; see [t]|k=2|"),
    (TWO, b"[ s ]#x|j=1|[t] old|k=1|", b"[ s ]#x|j=1|k = 2|[t] old|k=1|"),
    (ABSENT, b"[s] ; why|k=1|", b"[s] ; why|"),
    (TWO, b"[s]|k=1|[t]|[s] #|k=3|", b"[s]|k=2|[t]|[s] #|k=2|"),
    (TWO, b"[s]|k=2|  a||# c|  b||j=1|", b"[s]|k=2|# c||j=1|"),
    (ABSENT, b"[s]|k=|  a|; c|\tb|j=1|", b"[s]|; c|j=1|"),
    (TWO, b"[s]|k=1|  a|  j = 1|    b|  [t]|", b"[s]|k=2|  j = 1|    b|  [t]|"),
    (TWO, b"[s]|j=1|\tk=1|\tflag|", b"[s]|j=1|\tk=2|\tflag|"),
    (TWO, b"[s]|k=1| --a=b| http://a/?b=c| six>=1| six==1| mail[to=x]| [::1]:80|", b"[s]|k=2|"),
    (TWO, b"[s]|k=a \\|  B=2 \\|c|j=1|", b"[s]|k=2|j=1|"),
    (TWO, b"[s]|k=C:\\|j=1|", b"[s]|k=2|j=1|"),
    (TWO, b"[s]|k=a \\|# c|  B=2|j=1|", b"[s]|k=2|# c|j=1|"),
    (TWO, b"[s]|k=C:\\|# c|  j=1|", b"[s]|k=2|# c|  j=1|"),
    (TWO, b"[s]|j=a|#k=0|  b|", b"[s]|j=a|#k=0|  b|k = 2|"),
    (TWO, b"[s]|#k=0|  flag|", b"[s]|#k=0|  flag|k = 2|"),
    ({"value": "a\n  b"}, b"[s]|k=1|  c|j=1|", b"[s]|k=a|  b|j=1|"),
    ({"value": "2", "key_val_separator": " "}, b"[s]|k 1|  }|", b"[s]|k 2|  }|"),
]
HOST_EDITS = [
    ({"ip": "10.0.0.2"}, b"10.0.0.1 one|::2 one six|", b"10.0.0.2\tone|::2 one six|"),
    ({"ip": "::2"}, b"10.0.0.1 one|", b"10.0.0.1 one|::2\tone|"),
    ({"ip": "::2", **ABSENT}, b"10.0.0.1 one|::3 one|", b"10.0.0.1 one|"),
    ({"ip": "10.0.0.2"}, b"10.0.0.1 ONE a # c|#|10.0.0.2 one b a|", b"10.0.0.2\tone\ta b\t# c|#|"),
    ({"ip": "10.0.0.2"}, b"#|10.0.0.1 two One|10.0.0.2 one|", b"#|10.0.0.2\tone|10.0.0.1 two One|"),
    ({"ip": "10.0.0.2"}, b"::1 one|", b"10.0.0.2\tone|::1 one|"),
    ({"ip": "10.0.0.2", "host_aliases": "www"}, b"10.0.0.1 www|", b"10.0.0.2\tone\twww|10.0.0.1 www|"),
    ({"ip": "10.0.0.2"}, b"127.0.0.1 one localhost a localhost4|10.0.0.2 one|",
     b"10.0.0.2\tone\ta|127.0.0.1\tlocalhost localhost4|"),
    ({"host_aliases": "a"}, b"10.0.0.1 one|10.0.0.2 one|", b"10.0.0.1 one|10.0.0.2\tone\ta|"),
]


def settle(site, *steps):
    site.define("demo", *steps)
    site.apply("demo")
    site.apply("demo", "--fail-on-change")
    site.run("drift")


@pytest.mark.parametrize("start, end", [(b"", b"\n"), (b"", b"\r\n"), (BOM, b"\r\n")])
@pytest.mark.parametrize("kind, attributes, before, after", [
    ("file_line", {"line": "k=2", "match": "^k=1$"}, b"k=1|\xff\xfe \0|last", b"k=2|\xff\xfe \0|last"),
    ("file_line", {"line": "k=2", "match": "^k=.*$"}, b"k=caf\xe9|\xff|", b"k=2|\xff|"),
    ("file_line", {"line": "é"}, b"a|last", "a|last|é|".encode()),
    ("file_line", {"line": "x\ny\n", "after": "^a$"}, b"a|x|", b"a|x|y|x|"),
    ("file_line", {"line": "a", "ensure": "absent"}, b"a|b|", b"b|"),
    ("ini_setting", {"section": "s", "setting": "k", "value": "2"}, b"[s]|k  =1|; \xff", b"[s]|k  =2|; \xff"),
    ("ini_setting", {"section": "s", "setting": "n", "value": "2"}, b"[s]|k=1", b"[s]|k=1|n = 2|"),
    ("ini_setting", {"section": "s", "setting": "k", "value": "2"}, b"[s]|k=1|[t]|[s]|j=1|", b"[s]|k=2|[t]|[s]|j=1|"),
    *(("ini_setting", {"section": "s", "setting": "k", **attributes}, before, after)
      for attributes, before, after in INI_EDITS),
    *(("host", attributes, b"#|" + before, b"#|" + after) for attributes, before, after in HOST_EDITS),
    ("host", {"ip": "10.0.0.2"}, b"10.0.0.1 one|10.0.0.9   x  # \xff", b"10.0.0.2\tone|10.0.0.9   x  # \xff"),
    ("host", {"ip": "10.0.0.1"}, b"10.0.0.1 one|::1 one|", b"10.0.0.1 one|::1 one|"),
    ("host", {"ensure": "absent"}, b"10.0.0.1 one|10.0.0.2 two one|::1 one|", b"10.0.0.2 two one|"),
])
def test_edits_keep_the_other_bytes(site, start, end, kind, attributes, before, after):
    path = site.write("out/a", start + before.replace(b"|", end), 0o640)
    settle(site, {kind: {"title": "one", "target" if kind == "host" else "path": path, **attributes}})
    assert (path.read_bytes(), mode_of(path)) == (start + after.replace(b"|", end), "0640")


@pytest.mark.parametrize("kind, attributes, message", [
    ("file_line", {}, "'line' is required"),
    ("file_line", {"line": "x", "match": "("}, "match"),
    ("file_line", {"line": "é", "encoding": "iso-8859-1"}, "not supported"),
    ("ini_setting", {"setting": "k", "value": "1\nadmin = yes"}, "several lines"),
    ("file_line", {"line": "x\r"}, "would never be done"),
    ("ini_setting", {"setting": "k", "value": "1\n  admin = yes"}, "several lines"),
    ("ini_setting", {"setting": "k", "value": "1\rmore"}, "several lines"),
    ("ini_setting", {"setting": "k", "value": "1\n more", "indent_width": 2}, "several lines"),
    ("ini_setting", {"setting": "a=b", "value": "1"}, "could not be read back"),
    ("ini_setting", {"section": "a]\n[b", "setting": "k", "value": "1"}, "could not be read back"),
    ("host", {"ip": "10.0.0.256"}, "not an IP address"),
    ("host", {"ip": "10.0.0.1", "host_aliases": ["a\n10.0.0.2"]}, "white space"),
    ("host", {"ip": "10.0.0.1", "comment": "a\nb"}, "one line"),
    ("host", {"host_aliases": ["a"]}, "needs an ip"),
    ("tidy", {"age": "soon"}, "expected a whole number"),
    ("tidy", {"matches": "*"}, "needs recurse"),
    ("concat", {"format": "toml"}, "must be one of"),
])
def test_bad_attributes(site, kind, attributes, message):
    path = site.write("out/a", "old\n")
    site.define("demo", {kind: {"title": "one", "target" if kind == "host" else "path": path, **attributes}})
    assert message in site.apply("demo", status=1).stderr
    assert path.read_text() == "old\n"


def hosts(*entries):
    return "".join(f"host {{ {entry}, target => '@OUT@/hosts' }}\n" for entry in entries)


def test_setting_that_would_swallow_the_next_is_not_written(site):
    path = site.write("out/a", "k = 1\n  j = 2\n")
    code = r"ini_setting { k: path => '@OUT@/a', setting => k, value => 'C:\\' }"
    assert "would not read back" in site.apply_code(code, status=4).stderr
    assert path.read_text() == "k = 1\n  j = 2\n"


@pytest.mark.parametrize("text", ["j = 1\n  k = 2\n  flag\n", "j = C:\\\nk = 2\n  i = 3\n"])
def test_removal_that_would_join_two_other_lines_is_not_written(site, text):
    path = site.write("out/a", text)
    code = "ini_setting { k: path => '@OUT@/a', setting => k, ensure => absent }"
    assert "line 1 would join another line in one value" in site.apply_code(code, status=4).stderr
    assert path.read_text() == text


def test_drift_of_a_setting_is_what_a_run_would_change(site):
    path = site.write("out/a", "[s] ; note\nk = 1\n")
    settle(site, {"ini_setting": {"title": "k", "path": path, "section": "s", "setting": "k", "value": "2"}})
    for text, differs in [("[ s ]\nk = 2\n  j = 1\n", False), ("[s]\nk = 1\nk = 2\n", False),
                          ("[s]\nk = 2\n  more\n", True), ("[s]\nk = 2\n[s] # again\nk = 3\n", True)]:
        path.write_text(text)
        site.run("drift", status=2 * differs)
        assert ("would change" in site.apply("demo", "--dry-run").stdout) == differs


def test_drift_of_a_host_is_what_a_run_would_change(site):
    path = site.out / "hosts"
    settle(site, {"host": {"title": "one", "target": path, "ip": "10.0.0.1"}},
           {"host": {"title": "gone", "target": path, "ip": "10.0.0.9", "ensure": "absent"}})
    for text, drift in [("::2 one\n::2 gone\n@", ""), ("@10.0.0.2 two one\n", ""), ("", "line is missing"),
                        ("10.0.0.2 two ONE\n@", "another address"), ("@10.0.0.2 one\n", "another address"),
                        ("@10.0.0.2 gone\n", "is back")]:
        path.write_text(text.replace("@", "10.0.0.1\tone\n"))
        assert drift in site.run("drift", status=2 if drift else 0).stdout
        assert ("would " in site.apply("demo", "--dry-run").stdout) == bool(drift)


@pytest.mark.parametrize("before, after, warns", [
    (b"10.0.0.1 web\n10.0.0.2 web\n", b"\n10.0.0.2\tweb\n", False),
    (b"10.0.0.1 old web\n", b"\n10.0.0.2\tweb\n10.0.0.1 old web\n", False),
    (b"10.0.0.1 web\n", b"10.0.0.2\tweb\n", True),
])
def test_host_is_not_moved_behind_a_byte_order_mark(site, before, after, warns):
    path = site.write("out/hosts", BOM + before)
    assert ("byte order mark" in site.apply_code(hosts("web: ip => '10.0.0.2'"), status=2).output) == warns
    assert path.read_bytes() == BOM + after


def test_host_warns_of_an_alias_with_another_address(site):
    site.write("out/hosts", "127.0.1.1 web.example web\n")
    for status in (2, 0):
        output = site.apply_code(hosts("web: ip => '10.0.0.1'"), status=status).output
        assert output.count("the line '127.0.1.1 web.example'") == 1


@pytest.mark.parametrize("before, entries, after", [
    ("10.0.0.2 b|10.0.0.1 a|", ["a: ip => '10.0.0.1'", "b: ip => '10.0.0.2', host_aliases => a"],
     "10.0.0.1 a|10.0.0.2 b a|"),
    ("10.0.0.2 b|10.0.0.1 a|", ["b: ip => '10.0.0.2', host_aliases => a", "a: ip => '10.0.0.1'"],
     "10.0.0.1 a|10.0.0.2 b a|"),
    ("10.0.0.1 a b|10.0.0.1 b a|", ["a: ip => '10.0.0.2'", "b: ip => '10.0.0.2'"], "10.0.0.2 a b|10.0.0.2 b a|"),
    ("", ["a: ip => '10.0.0.1', host_aliases => c", "b: ip => '10.0.0.2', host_aliases => c"],
     "10.0.0.1 a c|10.0.0.2 b c|"),
    ("10.0.0.1 Web|", ["web: ip => '10.0.0.2'", "'Web': ensure => absent"], "10.0.0.2 web|"),
])
def test_hosts_that_share_names_settle(site, before, entries, after):
    path = site.write("out/hosts", before.replace("|", "\n"))
    site.apply_code(hosts(*entries), status=2)
    site.run("drift")
    site.apply_code(hosts(*entries), status=0)
    assert path.read_text().replace("\t", " ") == after.replace("|", "\n")


def test_hosts_that_hide_each_other_fail(site):
    code = hosts("a: ip => '10.0.0.1', host_aliases => b", "b: ip => '10.0.0.2', host_aliases => a")
    assert "has no place for it" in site.apply_code(code, status=6).stderr


def test_on_starlingx_a_manifest_moves_a_host_to_the_other_family(site):
    site.configure(paths={"platform_conf": site.write("platform.conf", "nodetype=controller\n")})
    path = site.write("out/hosts", "::1 controller\n")
    site.apply_code(hosts("controller: ip => '10.0.0.1'"), status=2)
    assert path.read_text() == "10.0.0.1\tcontroller\n"


def test_concat_from_yaml_without_the_module(site):
    path = site.out / "a"
    site.define("parts", {"concat::fragment": {"title": "first", "target": "motd", "content": "one", "order": "05"}})
    site.define("demo",
                {"concat": {"title": "motd", "path": path, "mode": "0600", "warn": "# header", "ensure_newline": True,
                            "notify": "Exec[copy]"}},
                {"concat_fragment": {"title": "second", "target": path, "content": "two"}},
                {"exec": {"title": "copy", "command": f"cat {path} >>{path}.copy", "refreshonly": True}},
                include=["parts"])
    site.apply("demo")
    site.apply("demo", "--fail-on-change")
    assert (path.read_text(), mode_of(path)) == ("# header\none\ntwo\n", "0600")
    assert (site.out / "a.copy").read_text() == path.read_text()


def test_fragment_of_nothing_is_an_error_in_yaml(site):
    site.define("demo", {"concat::fragment": {"title": "x", "target": "typo", "content": "x"}})
    assert "no concat has the title or path 'typo'" in site.apply("demo", status=1).stderr


def test_fragments_that_disagree_leave_the_file(site):
    path = site.write("out/a", "old")
    site.define("demo", {"concat": {"title": path, "format": "json"}},
                *({"concat::fragment": {"title": name, "target": path, "content": f'{{"k": "{name}"}}'}}
                  for name in "ab"))
    assert "another value for 'k'" in site.apply("demo", status=1).stderr
    assert path.read_text() == "old"


def test_tidy_removes_no_directory_in_which_something_stays(site):
    for name in ("old.d/precious", "old.e/old.log"):
        site.write(f"out/{name}", "x")
    settle(site, {"tidy": {"title": site.out, "recurse": True, "matches": "old.*", "rmdirs": True}})
    assert sorted(snapshot(site.out)) == ["old.d", "old.d/precious"]


def test_purge_of_a_type_that_cannot_be_listed(site):
    assert "not supported" in site.apply_code("resources { 'exec': purge => true }", status=1).stderr
    assert "no resource type 'hots'" in site.apply_code("resources { 'hots': purge => true }", status=1).stderr


def test_purge_of_hosts_and_users(site, throwaway):
    site.write("site.pp", """
        resources { 'host': purge => true }
        host { 'kept': ip => '10.0.0.1' }
        resources { 'user': purge => true, unless_system_user => 70000, unless_uid => [70002] }
    """)
    throwaway(r"""
        printf '# note\n10.0.0.1 kept\n::3 Kept\n10.0.0.2 stale\n::2 stale\n' >/etc/hosts
        useradd -u 70001 stale
        useradd -u 70002 spared
        agent apply --noop site.pp
        grep -q stale /etc/hosts
        agent apply site.pp
        [[ $(</etc/hosts) == $'# note\n10.0.0.1 kept' ]]
        id stale && exit 1
        id spared
        id daemon
        agent apply --fail-on-change site.pp
    """)


def test_account_that_an_edit_adds_can_own_the_next_file(site, throwaway):
    site.define("demo", {"file": {"title": "/srv/a", "content": "x", "group": "daemon"}},
                {"file_line": {"title": "x", "path": "/etc/group", "line": "fresh:x:70003:"}},
                {"file": {"title": "/srv/b", "content": "x", "group": "fresh"}})
    throwaway("agent apply --class demo; [[ $(stat -c %g /srv/b) == 70003 ]]")


BY_RELEASE = """
    ini_setting { 'new': path => '@OUT@/new', section => s, setting => k, value => " v \\n" }
    ini_setting { 'waits': path => '@OUT@/waits', setting => k, value => v, refreshonly => true }
    ini_setting { 'bare': path => '@OUT@/bare', section => a, setting => k, value => v }
    concat_file { '@OUT@/empty': }
    concat_file { '@OUT@/gap': ensure_newline => true }
    concat_fragment { 'gap': target => '@OUT@/gap', content => "a\\n\\nb" }
    """
RECENT = {"new": "[s]\nk = v\n", "waits": "", "bare": "[a]\nk = v\n[b]\n", "empty": "", "gap": "a\n\nb\n"}


@pytest.mark.parametrize("name, metadata, differences", [
    ("inifile", '{"version": "2.2.1"}',
     {"new": "\n[s]\nk =  v \n", "waits": "k = v\n", "bare": "\n[a]\nk = v\n\n\n[b]\n"}),
    ("inifile", '{"version": "2.5.0"}', {}),
    ("inifile", '{"version": ', {}),
    ("concat", '{"version": "5.1.0"}', {"empty": "old\n", "gap": "a\n\nb"}),
    ("concat", '{"version": "6.2.0"}', {"empty": "old\n"}),
    ("concat", '{"version": "10.0.0"}', {}),
])
def test_types_behave_as_the_installed_release_of_their_module(site, name, metadata, differences):
    site.write(f"modules/{name}/metadata.json", metadata)
    site.write("out/waits", "")
    site.write("out/bare", "[a]\n[b]\n")
    site.write("out/empty", "old\n")
    site.apply_code(BY_RELEASE, status=2)
    site.apply_code(BY_RELEASE, status=0)
    assert {path.name: path.read_text() for path in site.out.iterdir()} == {**RECENT, **differences}
