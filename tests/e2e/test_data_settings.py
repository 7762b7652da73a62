"""yaml_setting and json_setting: the bytes that they write, what they refuse, and their part in a run."""

import json

import pytest
import yaml

from support.documents import ABSENT
from support.trees import mode_of

# The file, the key, the value and the file afterwards. `/` stands for a line end, and None for no change.
YAML_EDITS = [
    ("# top/server:   # s/  port:  80  # p//  host: 'é'/", "server.port", 8443,
     "# top/server:   # s/  port:  8443  # p//  host: 'é'/"),
    ("é😀: é/a: 1/", "a", "8443", 'é😀: é/a: "8443"/'),
    ("a: 'x'/", "a", "it's", "a: 'it''s'/"),
    ('a: "x"/', "a", "y z", 'a: "y z"/'),
    ("a: 'x'/", "a", 1.5, "a: 1.5/"),
    ("a: 1/", "a", None, "a: null/"),
    ("a: # c/b:/", "a", True, "a: true # c/b:/"),
    ("a: 1/", "a", ["yes", "y", "1e3", "0o7", "1:30", "10.0.0.1", "30s", 1e20],
     'a:/  - "yes"/  - "y"/  - "1e3"/  - "0o7"/  - "1:30"/  - 10.0.0.1/  - 30s/  - 1.0e+20/'),
    ("a: 1 # c/b: 2/", "a", "x\n  y\n", "a: | # c/  x/    y/b: 2/"),
    ("a: 1/    # c/b: 2/", "a", "x\ny", 'a: "x\\ny"/    # c/b: 2/'),
    ("a: >- # c/  x/  y//b: 2/", "a", "z", "a: z # c//b: 2/"),
    ("a: |+/  x//b: 2/", "a", "z", "a: z/b: 2/"),
    ("a: |+/  x//", "b", 1, "a: |+/  x//b: 1/"),
    ("a: one/  two/b: 2/", "a", 3, "a: 3/b: 2/"),
    ("a:/    x: 1/    l:/    - 1/", "b.c.d", [{"e": 1, "f": 2}],
     "a:/    x: 1/    l:/    - 1/b:/    c:/        d:/        - e: 1/          f: 2/"),
    ("a:/  x: 1/  # y: 2//# end/", "b", 1, "a:/  x: 1/  # y: 2/b: 1//# end/"),
    ("a: ~ # c/", "a.b", 1, "a: # c/  b: 1/"),
    ("a: {x: 1}/", "a.b.c", "d, e", 'a: {x: 1, b: {c: "d, e"}}/'),
    ("a: {}/", "a.b", 1, "a: {b: 1}/"),
    ("a: [1]/", "a", [2, 3], "a: [2, 3]/"),
    ("a: [/  1,  # c/]/", "a.1", 2, "a: [/  1,  # c/  2,/]/"),
    ("a: {x, y: }/", "a.x", 1, "a: {x: 1, y: }/"),
    ("a: [x: 1]/", "a.0.x", 2, "a: [x: 2]/"),
    ("? a/: 1/", "a", 2, "? a/: 2/"),
    ("- a: 1/  b: 2/", "0.b", 3, "- a: 1/  b: 3/"),
    ("a:/- 1/", "a.1.b", 2, "a:/- 1/- b: 2/"),
    ("a: 1/", "b.0.80", 2, "a: 1/b:/  - 80: 2/"),
    ("80: a/'80': b/007: c/", '"80"', "x", "80: a/'80': x/007: c/"),
    ("7: a/'007': c/", "007", 1, "7: a/'007': 1/"),
    ("on: a/", "on", "b", "on: b/"),
    ("m:/  a.b: 1/", 'm."a.b"', 2, "m:/  a.b: 2/"),
    ("a.b: 1/", ["a.b"], 2, "a.b: 2/"),
    ("a.b: 1/", ["a", "b"], 2, "a.b: 1/a:/  b: 2/"),
    ("a: &unused 1/", "a", 2, "a: &unused 2/"),
    ("a: &a 1/b: *a/", "b", 2, "a: &a 1/b: 2/"),
    ("a: &a {x: 1}/b:/  <<: *a/  x: 2/", "b.x", 3, "a: &a {x: 1}/b:/  <<: *a/  x: 3/"),
    ("a: &a {x: 1}/b:/  <<: *a/", "b.z", 3, "a: &a {x: 1}/b:/  <<: *a/  z: 3/"),
    ("a: !vault x/b: 1/", "b", 2, "a: !vault x/b: 2/"),
    ("# only/", "a.b", 1, "# only/a:/  b: 1/"),
    ("---/# only/", "a", 1, "---/# only/a: 1/"),
    ("a: 1 # c/# d/b:/  - 1/c: 2/", "b", ABSENT, "a: 1 # c/# d/c: 2/"),
    ("a: 1/b: 2/", "b", ABSENT, "a: 1/"),
    ("a:/  b: 1/c: 2/", "a.b", ABSENT, "a:/  {}/c: 2/"),
    ("a:/  {}/c: 2/", "a.b", 1, "a:/  b: 1/c: 2/"),
    ("a:/- 1/", "a.0", ABSENT, "a:/  []/"),
    ("- a: 1/  b: 2/", "0.a", ABSENT, "-/  b: 2/"),
    ("a: { x: 1, y: 2 }/", "a.y", ABSENT, "a: { x: 1 }/"),
    ("a: 1/", "a.b", ABSENT, None),
    ("a: [0x1F, 'x', yes, ~, 1.50, {c: 1, b: 2}]/", "a", [31, "x", True, None, 1.5, {"b": 2, "c": 1}], None),
    ("a: >-/  x/  y/", "a", "x y", None),
    ("a: &a {x: 1}/b: {<<: *a}/c: *a/", "b.x", 1, None),
    ("a: 010/", "a", 8, "a: 8/"),
    ("a: no/", "a", "no", 'a: "no"/'),
    ("a: 1/", "a", 1.0, "a: 1.0/"),
]
JSON_EDITS = [
    ('{"a": 1.0E3, "b": "\\u00e9", "c": 99999999999999999999, "d" :1}/', "d", "é\n",
     '{"a": 1.0E3, "b": "\\u00e9", "c": 99999999999999999999, "d" :"é\\n"}/'),
    ('{/\t"a": 1/}/', "b.c", [1, {}], '{/\t"a": 1,/\t"b": {/\t\t"c": [/\t\t\t1,/\t\t\t{}/\t\t]/\t}/}/'),
    ('{"a":1}/', "b", {"c": [1, None]}, '{"a":1,"b":{"c":[1,null]}}/'),
    ('{/    "a": {}/}/', "a.80", True, '{/    "a": {/        "80": true/    }/}/'),
    ('{/  "a": [1, 2]/}/', "a", [3], '{/  "a": [3]/}/'),
    ("{}/", "a", "yes", '{/  "a": "yes"/}/'),
    ('[1]/', "1", 2, "[1, 2]/"),
    ('{/  "a": 1,/  "b": 2/}/', "b", ABSENT, '{/  "a": 1/}/'),
    ('{/  "a": 1,/  "b": 2/}/', "a", ABSENT, '{/  "b": 2/}/'),
    ('{"\\u0061": 5e-1}/', "a", 0.5, None),
]
YAML_REFUSALS = [
    ("a: &a {x: 1}/b: *a/", "b.x", 2, "2:4", "behind the alias *a, whose anchor is on line 1"),
    ("a: &a {x: 1}/b: *a/", "b.y", 2, "2:4", "behind the alias *a"),
    ("a: &a {x: 1}/b:/  <<: *a/", "b.x", 2, "3:3", "behind this merge key"),
    ("a: &a {x: 1}/b:/  <<: [*a]/  x: 2/", "b.x", ABSENT, "3:3", "would still supply it"),
    ("a: &a {x: 1}/b: *a/", "a.x", 2, "1:4", "the alias on line 2 shares the anchor &a"),
    ("a:/  x: &x 1/b: *x/", "a", ABSENT, "2:6", "the alias on line 3 shares the anchor &x"),
    ("a: &a [*a]/", "a", 1, "1:4", "never ends"),
    ("é: 1/a: 1/'a': 2/", "a", 3, "3:1", "duplicate key: line 2 has it too"),
    ("a: 1/---/a: 2/", "a", 3, "2:1", "a second document"),
    ("é: x/", "é.b", 1, "1:4", "'é' is a scalar, not a map or a list"),
    ("text/", "a", 1, "1:1", "the document is a scalar"),
    ("a: [1]/", "a.b", 1, "1:4", "'a' is a list, not a map"),
    ("a: [1]/", "a.2", 1, "1:4", "the list has no item 2; its next item is 1"),
    ("a: [1, 2]/", "a.0", ABSENT, "1:5", "the next run would remove that too"),
    ("a: !vault hunter2/", "a", 1, "1:4", "'a' has a tag"),
    ("a: !!set {x}/", "a.y", 1, "1:4", "'a' has a tag"),
    ("%TAG ! tag:a,2000:/---/a: 1/", "a", 2, "1:1", "%TAG"),
    ("a: 1/cluster.name: x/", "cluster.name", "y", "2:1", "the file has the one name 'cluster.name'"),
    ("a: hunter2/ b: 2/", "a", 1, "2:3", "invalid YAML: mapping values are not allowed"),
    ("a: *hunter2/", "a", 1, "1:4", "has no anchor"),
    ("a: [x: 1]/", "a.0.z", 2, "1:5", "would not read back with only that key changed"),
    ("a: 1\rb: 2\r", "a", 2, "1:5", "a CR alone"),
    ("a: " + "[" * 100 + "]" * 100, "b", 1, "1:103", "nested more than 100 deep"),
    ("a: 1\n".encode("utf-16"), "a", 2, "1:1", "UTF-16"),
    ("a: 1\nb: é\n".encode("latin-1"), "a", 2, "2:4", "not UTF-8"),
]
JSON_REFUSALS = [
    ('{"a": 1,/ "\\u0061": 2}', "b", 1, "2:2", "duplicate key: line 1"),
    ('{"a": 1,/}', "a", 2, "1:8", "nothing follows this comma"),
    ('{"a": 1}/{"a": 2}', "a", 2, "2:1", "a second document"),
    ("{'a': 1}", "a", 2, "1:2", "expected a key in double quotes"),
    ('{"a": 01}', "a", 2, "1:8", "expected ',' or '}'"),
    ('{"a": NaN}', "a", 2, "1:7", "expected a value"),
    ('{"a": "\\q"}', "a", 2, "1:7", "invalid escape"),
    ('{"a": "hunter2', "a", 2, "1:15", "closing quote"),
    ('# c/{}', "a", 2, "1:1", "not with #"),
    ('{"a": "x"}', "a.b", 2, "1:7", "'a' is a scalar"),
    ("[" * 101 + "]" * 101, "0", 1, "1:101", "nested more than 100 deep"),
]


def step(kind, path, key, value, **more):
    wish = {"ensure": "absent"} if value is ABSENT else {"value": value}
    return {f"{kind}_setting": {"title": f"{path.name} {key}", "path": str(path), "key": key, **wish, **more}}


def apply_each(site, steps, status):
    """In a class of its own, a step that fails skips no other."""
    classes = {f"edit{number}": {"steps": [each]} for number, each in enumerate(steps)}
    classes["edits"] = {"include": list(classes)}
    site.write("hieradata/global.yaml", yaml.safe_dump({"class_definitions": classes}, sort_keys=False).encode())
    return site.apply("edits", "--detailed-exitcodes", status=status)


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")])
def test_edits_keep_the_other_bytes(site, start, end):
    steps, wanted = [], {}
    for kind, edits in (("yaml", YAML_EDITS), ("json", JSON_EDITS)):
        for number, (before, key, value, after) in enumerate(edits):
            path = site.write(f"out/{number}.{kind}", (start + before.replace("/", end)).encode())
            steps.append(step(kind, path, key, value))
            wanted[path] = start + (after or before).replace("/", end)
    apply_each(site, steps, 2)
    assert {path: path.read_bytes().decode() for path in wanted} == wanted
    apply_each(site, steps, 0)


def test_files_without_a_last_line_end_or_with_nothing_and_comments_in_json(site):
    cases = [
        ("yaml", "a: 1", "b", 2, "a: 1\nb: 2"),
        ("yaml", "a: 1\nb: 2", "b", ABSENT, "a: 1"),
        ("yaml", "a: 1", "a", "x\ny\n", 'a: "x\\ny\\n"'),
        ("yaml", "a: |\n  x", "b", 2, "b: 2\na: |\n  x"),
        ("yaml", "a: |\n  x\nb: 2", "b", ABSENT, "a: |\n  x\n"),
        ("yaml", "", "a.b", 1, "a:\n  b: 1\n"),
        ("yaml", None, "a.b", 1, "a:\n  b: 1\n"),
        ("yaml", None, "a", ABSENT, None),
        ("json", None, "a.b", 1, '{\n  "a": {\n    "b": 1\n  }\n}\n'),
        ("json", "// c\n", "a", 1, '// c\n{\n  "a": 1\n}\n'),
        ("json", '{\n  /* "b": 0 */\n  "a": 1 // c\n}', "b", 2, '{\n  /* "b": 0 */\n  "a": 1, // c\n  "b": 2\n}'),
        ("json", '{\n  "a": "//", // c\n  "b": 2 // d\n}', "b", ABSENT, '{\n  "a": "//" // c\n}'),
    ]
    paths = [site.out / str(number) if case[1] is None else site.write(f"out/{number}", case[1].encode())
             for number, case in enumerate(cases)]
    apply_each(site, [step(kind, path, key, value) for path, (kind, _, key, value, _) in zip(paths, cases)], 2)
    assert [path.read_text() if path.exists() else None for path in paths] == [case[-1] for case in cases]


def test_what_cannot_be_edited_safely_is_refused_with_its_place(site):
    steps, cases = [], []
    large = [(b"#" * (16 * 2**20 + 1), "a", 1, "", "larger than 16 MiB")]
    for kind, refusals in (("yaml", YAML_REFUSALS + large), ("json", JSON_REFUSALS)):
        for number, (text, key, value, place, cause) in enumerate(refusals):
            content = text if isinstance(text, bytes) else text.replace("/", "\n").encode()
            path = site.write(f"out/{number}.{kind}", content)
            steps.append(step(kind, path, key, value))
            cases.append((path, content, f"{path}:{place}", cause))
    output = apply_each(site, steps, 4).output
    assert "hunter2" not in output
    for path, content, place, cause in cases:
        assert any(place in line and cause in line for line in output.splitlines()), (place, cause, output)
        assert path.read_bytes() == content


def test_a_step_types_its_value_as_a_parameter_does(site):
    site.write("hieradata/global.yaml", """
        limits: {soft: 1, hard: [2.5, "3"]}
        class_definitions:
          demo:
            parameters: { port: { default: 8443 } }
            steps:
              - json_setting: { title: a, path: "@OUT@/a", key: a, value: [1, "1", yes, "yes", 0640, 1.10, 1.5, null] }
              - json_setting: { title: b, path: "@OUT@/a", key: b, value: "%{port}" }
              - json_setting: { title: c, path: "@OUT@/a", key: c, value: "%{alias('limits')}" }
              - json_setting: { title: d, path: "@OUT@/a", key: [d, 1.5, true], value: null }
        """)
    output = site.apply("demo").output
    assert output.count("is written as text") == 1 and "1.10 is written as text; write 1.1 for the number" in output
    assert json.dumps(json.loads((site.out / "a").read_text())) == json.dumps(
        {"a": [1, "1", True, "yes", "0640", "1.10", 1.5, None], "b": 8443, "c": {"soft": 1, "hard": [2.5, "3"]},
         "d": {"1.5": {"true": None}}})


def test_registered_output_is_text_in_a_key_or_a_value(site):
    text = 'a"b: $(x) %{y} #\n- z'
    site.write("out/token", text.encode())
    site.write("hieradata/secure_system.yaml", "password: 'cor\"rect horse'\n", 0o600)
    site.write("out/secret", b'cor"rect horse')
    site.define("demo", {"exec": {"title": "token", "command": ["cat", site.out / "token"], "register": "token"}},
                {"exec": {"title": "secret", "command": ["cat", site.out / "secret"], "register": "secret"}},
                step("yaml", site.out / "a", "a", {"text": "%{registered.token.stdout}", "none": None}),
                step("yaml", site.out / "a", ["%{registered.token.stdout}"], None, title="as a key"),
                step("json", site.out / "b", "a", "%{registered.secret.stdout}"),
                parameters={"password": {"default": "%{lookup('password')}"}})
    site.apply("demo", "--dry-run")
    assert "horse" not in site.apply("demo", "--show_diff").output
    assert yaml.safe_load((site.out / "a").read_text()) == {"a": {"text": text, "none": None}, text: None}
    assert json.loads((site.out / "b").read_text()) == {"a": 'cor"rect horse'}


def test_check_finds_bad_steps(site):
    faults = [({"key": "a"}, "'value' is required"), ({"value": 1}, "'key' is required"),
              ({"key": "a..b", "value": 1}, "syntax error in the key 'a..b'"),
              ({"key": "a[0].b", "value": 1}, "as in 'servers.0'"), ({"key": "a\\.b", "value": 1}, "a backslash"),
              ({"key": [], "value": 1}, "from 1 to 100 parts"), ({"key": [["a"]], "value": 1}, "not of Array"),
              ({"key": "a.<<", "value": 1}, "merges maps")]
    site.define("demo", *({"yaml_setting": {"title": number, "path": "/a", **attributes}}
                          for number, (attributes, _) in enumerate(faults)))
    output = site.run("check", "--class", "demo", status=1).output
    assert [message for _, message in faults if message not in output] == []
    code = "json_setting { a: path => '/a', key => a, value => [/a/] }"
    assert "JSON cannot hold a value of type Regexp" in site.apply_code(code, status=1).stderr


def test_edits_follow_their_file_and_build_on_each_other(site):
    code = """
        yaml_setting { port: path => '@OUT@/a', key => 'server.port', value => 8443 }
        yaml_setting { old: path => '@OUT@/a', key => old, ensure => absent }
        file_line { note: path => '@OUT@/a', line => '# note' }
        yaml_setting { tls: path => '@OUT@/a', key => 'server.tls', value => true }
        file { '@OUT@/a': content => "old: 1\\nserver:\\n  port: 80\\n", replace => false, mode => '0640' }
        json_setting { new: path => '@OUT@/folder/b', key => a, value => 1 }
        file { '@OUT@/folder': ensure => directory }
        """
    shown = site.apply_code(code, "--dry-run").stdout
    assert "-  port: 80\n+  port: 8443\n" in shown and "   port: 8443\n+  tls: true\n # note\n" in shown
    assert list(site.out.iterdir()) == []
    site.apply_code(code, status=2)
    assert (site.out / "a").read_text() == "server:\n  port: 8443\n  tls: true\n# note\n"
    assert mode_of(site.out / "a") == "0640" and json.loads((site.out / "folder/b").read_text()) == {"a": 1}
    site.apply_code(code, status=0)


@pytest.mark.parametrize("kind", ["yaml", "json"])
def test_drift_why_plans_and_rollback(site, kind):
    original = '{"a": {"b": [1]}, "gone": 1}\n'
    path = site.write("out/a", original)
    site.define("demo", step(kind, path, "a.b", {"x": 1, "z": "2"}), step(kind, path, "gone", ABSENT))
    site.apply("demo", "--dry-run", "--save-plan", "plan")
    path.write_text(original + "\n")
    assert str(path) in site.run("apply", "--plan", "plan", status=1).stderr
    path.write_text(original)
    site.run("apply", "--plan", "plan")
    applied = path.read_text()
    assert f"{kind.capitalize()}_setting[a a.b]" in site.run("why", path).stdout

    for text, drift in [('{"other": 1,\n "a": {"b": {"z": "2", "x": 1}}}', None),
                        ('{"a": {"b": {"z": 2, "x": 1}}}', "setting a.b changed"),
                        ('{"a": {"b": {"z": "2", "x": 1}}, "gone": null}', "setting gone changed"),
                        ("{", f"setting a.b cannot be read as {kind.upper()}")]:
        path.write_text(text)
        assert (drift or "") in site.run("drift", status=2 if drift else 0).stdout
    path.write_text(applied)
    site.run("rollback")
    assert path.read_text() == original


def test_secrets_stay_hidden_however_they_are_escaped(site):
    site.write("hieradata/secure_system.yaml", "password: 'cor\"rect\\horse'\n", 0o600)
    for name in "abcd":
        site.write(f"out/{name}", '{"k": "former", "near": "neighbour"}\n')
    code = """
        json_setting { a: path => '@OUT@/a', key => k, value => lookup('password') }
        json_setting { a2: path => '@OUT@/a', key => j, value => 1 }
        yaml_setting { b: path => '@OUT@/b', key => k, value => { 'in' => Sensitive('battery"staple') } }
        yaml_setting { c: path => '@OUT@/c', key => k, value => 'quiet', show_diff => false }
        yaml_setting { d: path => '@OUT@/d', key => k, value => Sensitive(987654) }
        """
    output = site.apply_code(code, "--dry-run").output + site.apply_code(code, "--show_diff", status=2).output
    output += "".join(path.read_text(errors="replace") for path in (site.root / "log").rglob("*") if path.is_file())
    assert [word for word in ("horse", "staple", "quiet", "987654", "former", "neighbour") if word in output] == []
    assert json.loads((site.out / "a").read_text())["k"] == 'cor"rect\\horse'
    assert yaml.safe_load((site.out / "b").read_text())["k"] == {"in": 'battery"staple'}
    assert b"staple" not in (site.root / "state/state.db").read_bytes()


def test_a_step_that_would_undo_another_fails_and_leaves_the_file(site):
    code = """
        yaml_setting { a1: path => '@OUT@/a', key => k, value => 1 }
        yaml_setting { a2: path => '@OUT@/link', key => k, value => 2 }
        json_setting { b1: path => '@OUT@/b', key => 'k.x', value => 1 }
        json_setting { b2: path => '@OUT@/b', key => k, ensure => absent }
        yaml_setting { c1: path => '@OUT@/c', key => k, value => { x => 1 } }
        yaml_setting { c2: path => '@OUT@/c', key => 'k.y', value => 2 }
        yaml_setting { agrees: path => '@OUT@/c', key => 'k.x', value => 1 }
        file { '@OUT@/d': content => "k: 1\\n" }
        yaml_setting { d2: path => '@OUT@/d', key => k, value => 2 }
        yaml_setting { agrees_too: path => '@OUT@/d', key => k, value => 1 }
        file { '@OUT@/e': ensure => absent }
        yaml_setting { e2: path => '@OUT@/e', key => k, value => 2 }
        """
    (site.out / "link").symlink_to("a")
    causes = {"a2": "undo Yaml_setting[a1] at ", "b2": "undo Json_setting[b1] at ", "c2": "undo Yaml_setting[c1] at ",
              "d2": "give that step 'replace: false'", "e2": "removes the file in every run"}
    for options, status in ((["--dry-run"], None), ([], 6), ([], 4)):
        output = site.apply_code(code, *options, status=status).output
        errors = [line for line in output.splitlines() if ": cannot " in line]
        assert len(errors) == len(causes), output
        assert all(any(f"[{title}]:" in line and cause in line for line in errors) for title, cause in causes.items())
    assert [yaml.safe_load((site.out / name).read_text())["k"] for name in "abcd"] == [1, {"x": 1}, {"x": 1}, 1]


def test_a_file_that_a_command_asks_for_only_once_may_be_edited(site):
    path = site.out / "a"
    site.define("demo", {"exec": {"title": "look", "command": ["ls", site.out], "register": "look"}},
                {"file": {"title": path, "content": "a: 1\n"}, "when": "$registered['look']['stdout'] == ''"},
                step("yaml", path, "b", 2))
    site.apply("demo")
    assert path.read_text() == "a: 1\nb: 2\n"


def test_a_key_that_a_later_step_undoes_is_a_mismatch(site):
    site.write("out/b", "k: 1\n")
    output = site.apply_code("""
        yaml_setting { changed: path => '@OUT@/a', key => k, value => 1 }
        yaml_setting { was_right: path => '@OUT@/b', key => k, value => 1 }
        yaml_setting { stays: path => '@OUT@/b', key => j, value => 1 }
        file_line { line: path => '@OUT@/a', match => '^k:', line => 'k: 2' }
        exec { '/bin/sed -i /^k/d @OUT@/b': }
        """, status=6).output
    assert "[changed]: not as declared at the end of the run" in output
    assert "[was_right]: not as declared at the end of the run" in output
    assert "[stays]: not as declared" not in output


def test_a_sites_own_type_of_that_name_is_still_meant(site):
    site.write("modules/yamlfile/lib/puppet/type/yaml_setting.rb", """
        Puppet::Type.newtype(:yaml_setting) do
          newparam(:name, namevar: true)
          newparam(:target)
          newparam(:key)
          newproperty(:value) do
            def retrieve; :absent; end
            def sync; File.write(resource[:target], "by the module: #{should}"); end
          end
        end
        """)
    code = """
        define json_setting($path, $key, $value) { file { $path: content => "by the define: $value" } }
        yaml_setting { a: target => '@OUT@/a', key => 'a/b', value => 1 }
        json_setting { b: path => '@OUT@/b', key => a, value => 2 }
        include demo
        """
    site.define("demo", {"yaml_setting": {"title": "c", "target": site.out / "c", "key": "a/b", "value": 3}})
    site.apply_code(code, status=2)
    assert [(site.out / name).read_text() for name in "abc"] == ["by the module: 1", "by the define: 2",
                                                                 "by the module: 3"]
