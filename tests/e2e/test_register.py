"""`register`: a command's output in later steps."""

import json
import os

import pytest

HOSTILE = "'a' \"b\" $(touch owned) `id` %{facts.os} %{= 1}\n\n<%= 1 %> \\n last"
SECRET = "s3cr3t-t0ken-value"


def define(site, text):
    site.write("hieradata/global.yaml", text)


def read(site, name):
    return (site.out / name).read_text()


def converge(site, *arguments, status=0):
    return site.apply("c", "--detailed-exitcodes", *arguments, status=status).output


def statuses(site, *arguments, **options):
    return [step["status"] for step in site.json("apply", "--class", "c", *arguments, **options)["steps"]]


@pytest.mark.parametrize("version", ["5.5", "7", "8"])
def test_a_value_reaches_every_kind_of_use_as_text(site, version):
    site.write("out/input", HOSTILE.encode() + b"\n\n")
    site.write("hieradata/templates/t.epp", "<%- | $item | -%>\n<%= $item %>:<%= $registered['t']['stderr'] %>")
    site.write("modules/old/manifests/note.pp", """
        define old::note(String $text) {
          $line = "<${text}>"
          file { "@OUT@/${title}": content => $line }
          file { "@OUT@/erb": content => inline_template('<%= @text.length %>') }
        }""")
    define(site, """
        type_definitions:
          site::note:
            parameters:
              text: { type: String }
              loud: { default: "%{= upcase($text)}" }
            steps:
              - exec: { title: "own %{title}", command: [echo, "%{title}"], register: t }
              - file: { title: "@OUT@/%{title}", content: "%{registered.t.stdout} %{text} %{loud}" }
                when: $text =~ /3/
        class_definitions:
          base:
            steps: [{exec: { title: early, command: [echo, base], register: early }}]
          c:
            include: base
            steps:
              - exec: { title: t, command: "cat @OUT@/input; echo err >&2; exit 3", returns: [0, 3], register: t }
              - file: { title: "@OUT@/plain", content: "%{registered.t.stdout}" }
              - exec:
                  title: pass on
                  cwd: "@OUT@"
                  command: [sh, -c, 'printf "%s|%s" "$1" "$V" >passed', sh, "%{registered.t.stdout}"]
                  environment: { V: "%{registered.t.stdout}" }
              - file: { title: "@OUT@/sum", content: "%{= $registered['t']['status'] + 1} %{registered.early.stdout}" }
              - file: { title: "@OUT@/%{item}", template: t.epp }
                for_each: [e1, e2]
              - exec: { title: "ask %{item}", command: [echo, "%{item}"], register: "of_%{item}" }
                for_each: [x, y]
              - file: { title: "@OUT@/%{item}", content: "%{= $registered[\\"of_${item}\\"]['stdout']}" }
                for_each: [x, y]
                when: $registered["of_${item}"]['stdout'] == 'y' or $item == 'z'
              - site::note: { title: n1, text: "got %{registered.t.status}" }
              - site::note: { title: n2, text: "got %{registered.t.stderr}" }
              - site::note: { title: n3, text: "3" }
                when: $registered['t']['status'] == 0
              - old::note: { title: pp, text: "%{registered.t.stdout}" }
              - json_setting: { title: s, path: "@OUT@/json", key: k, value: ["%{registered.t.status}"] }
              - concat: { title: "@OUT@/joined" }
              - concat::fragment: { title: f, target: "@OUT@/joined", content: "%{registered.early.stdout}" }
        """)
    site.run("check", "--class", "c", "--puppet-version", version)
    assert "registered" in site.run("compile", "--class", "c", "--puppet-version", version).stdout
    dry = converge(site, "--dry-run", "--puppet-version", version, status=None)
    assert "cannot be known until Exec[t] has run" in dry and "rror" not in dry
    assert os.listdir(site.out) == ["input"]
    converge(site, "--puppet-version", version, status=2)
    assert json.loads(read(site, "json")) == {"k": [3]}
    assert {name: read(site, name) for name in os.listdir(site.out) if name not in ("input", "json")} == {
        "plain": HOSTILE, "passed": f"{HOSTILE}|{HOSTILE}", "sum": "4 base", "e1": "e1:err", "e2": "e2:err", "y": "y",
        "n1": "n1 got 3 GOT 3", "pp": f"<{HOSTILE}>", "joined": "base",
        "erb": str(len(HOSTILE))}


GUARDED = """
    class_definitions:
      c:
        parameters: { prefix: { default: a } }
        steps:
          - exec: { title: make, command: "touch @OUT@/made; echo $$", creates: "@OUT@/made", register: token }
          - exec: { title: gate, command: "false", onlyif: "test -e @OUT@/closed" }
          - file: { title: "@OUT@/token", content: "%{prefix} %{registered.token.stdout}" }
          - concat: { title: "@OUT@/joined" }
          - concat::fragment: { title: f, target: "@OUT@/joined", content: "%{registered.token.stdout}" }
          - exec: { title: once, command: "echo >>@OUT@/log" }
            when: $registered['token']['ran']
    """


def test_a_step_is_left_as_it_is_only_while_it_is_in_place(site):
    define(site, GUARDED)
    converge(site, status=2)
    token = read(site, "token")
    assert "Left as it is, since Exec[make] had no need to run" in converge(site)
    assert set(statuses(site, "--dry-run")) == {"unchanged"}
    assert (read(site, "token"), "a " + read(site, "joined"), read(site, "log")) == (token, token, "\n")

    site.write("out/token", "tampered")
    assert "token" in site.run("drift", status=None).stdout
    assert "is not as this step left it" in converge(site, status=4)
    site.write("out/token", token)
    converge(site)

    define(site, "c::prefix: b\n" + site.expand(GUARDED))
    assert "has been altered" in converge(site, status=4)
    assert "it may fail" in site.apply("c", "--dry-run").output
    define(site, GUARDED)

    # The command runs again, and the run fails before the file gets the new value.
    (site.out / "made").unlink()
    site.write("out/closed", "")
    converge(site, status=6)
    (site.out / "closed").unlink()
    assert "not been applied with the latest value" in converge(site, status=4)
    assert read(site, "token") == token


def test_no_value_is_never_an_empty_one(site):
    define(site, GUARDED)
    site.write("out/made", "")
    assert "no earlier run has applied this step" in converge(site, status=4)
    (site.out / "made").unlink()
    assert set(statuses(site, "--tags", "file,concat")) == {"left_out"}
    assert os.listdir(site.out) == []

    converge(site, status=2)
    site.run("rollback")
    assert "has been undone" in converge(site, status=4)
    assert not (site.out / "token").exists()


def test_a_refresh_that_runs_nothing_keeps_the_value_good(site):
    define(site, """
        class_definitions:
          c:
            steps:
              - exec: { title: always, command: "true", notify: "Exec[make]" }
              - exec: { title: make, command: "touch @OUT@/made; echo 1", creates: "@OUT@/made", register: t }
              - file: { title: "@OUT@/token", content: "%{registered.t.stdout}" }
        """)
    converge(site, status=2)
    assert statuses(site)[1:] == ["unchanged", "unchanged"]


QUERY = """
    class_definitions:
      c:
        parameters: { text: { default: one } }
        steps:
          - file: { title: "@OUT@/source", content: "%{text}" }
          - exec: { title: ask, command: [cat, "@OUT@/source"], register: q, read_only: true, notify: "Exec[told]" }
          - exec: { title: told, command: "touch @OUT@/told", refreshonly: true }
          - file: { title: "@OUT@/copy", content: "%{registered.q.stdout}", notify: "Exec[reload]" }
          - exec: { title: reload, command: [sh, -c, 'echo $0 >>@OUT@/log', "%{registered.q.stdout}"],
                    refreshonly: true }
    """


def test_a_read_only_command_is_no_change(site):
    define(site, QUERY)
    assert statuses(site, "--dry-run") == ["would_change", "unchanged", "unchanged", "would_change", "would_change"]
    site.apply("c", "--dry-run", "--save-plan", "plan")
    site.apply("c", "--plan", "plan")
    converge(site)
    assert set(statuses(site, "--dry-run")) == {"unchanged"}

    define(site, "c::text: two\n" + site.expand(QUERY))
    converge(site, status=2)
    define(site, QUERY)
    site.run("rollback")
    assert (read(site, "copy"), read(site, "log")) == ("one", "one\ntwo\none\n")
    assert not (site.out / "told").exists()


@pytest.mark.parametrize("how", ["secret: true", "environment: { A: '%{pin}' }", "tries: 1"])
def test_a_secret_stays_masked(site, how):
    site.write("out/input", SECRET)
    if how == "tries: 1":
        site.write("hieradata/secure_system.yaml", f"known: {SECRET}", 0o600)
    define(site, """
        c::pin: '4711'
        lookup_options: { c::pin: { convert_to: Sensitive } }
        type_definitions:
          note:
            parameters: { text: { type: String }, hidden: { type: "Sensitive[String]" } }
            steps: [{file: { title: "@OUT@/note", content: "%{text} %{hidden}" }}]
        class_definitions:
          c:
            parameters: { pin: {} }
            steps:
              - exec: { title: t, command: [cat, "@OUT@/input"], register: t, logoutput: true, HOW }
              - file: { title: "@OUT@/loud", content: "%{= upcase($registered['t']['stdout'])}" }
              - note: { title: n, text: "got %{registered.t.stdout}", hidden: "%{registered.t.stdout}" }
              - notify: { title: status, message: "returned %{registered.t.status}" }
              - notify: { title: say, message: "%{registered.t.stdout}" }
              - exec: { title: fail, command: [sh, -c, 'echo "$A $B $C"; false'], environment: {
                  A: "%{registered.t.stdout}", B: "%{= capitalize($registered['t']['stdout'])}", C: open } }
        """.replace("HOW", how))
    site.write("out/loud", "old\n")
    done = site.apply("c", "--show_diff", "--debug", "--json", status=1)
    assert (read(site, "loud"), read(site, "note")) == (SECRET.upper(), f"got {SECRET} {SECRET}")
    assert "returned 0" in done.output and "[redacted] [redacted] open" in done.output
    stored = [path.read_bytes().decode("latin-1") for folder in ("state", "log")
              for path in (site.root / folder).rglob("*") if path.is_file()]
    assert not any(SECRET in text.lower() for text in [done.output, *stored])


def test_a_rehearsal_is_idempotent_and_hides_the_secret(site, throwaway_host):
    site.write("out/input", SECRET)
    define(site, site.expand(QUERY) + site.expand("""
        # The steps go on.
              - exec: { title: make, command: [cat, "@OUT@/input"], creates: "@OUT@/token", register: t, secret: true }
              - file: { title: "@OUT@/token", content: "%{= upcase($registered['t']['stdout'])}" }
        """))
    output = site.throwaway("agent apply --rehearse --class c").output
    assert "A second run changed nothing" in output and "out/token" in output and "+one" in output
    assert SECRET not in output.lower()


def test_what_cannot_be_taken_fails_by_name(site):
    site.write("modules/old/manifests/run.pp",
               'define old::run($text) { exec { $title: command => "/bin/echo ${text}" } }')
    cases = {
        "nul": ({"exec": {"title": "a", "command": ["echo", "%{registered.t.stdout}"]}}, "holds a NUL byte"),
        "shell": ({"old::run": {"title": "b", "text": "%{registered.t.status}"}}, "cannot be part of the shell text"),
        "long": ({"notify": {"title": "c", "message": "%{registered.t.stderr}"}}, "more than the 256 KiB"),
        "key": ({"notify": {"title": "d", "message": "%{= ['stdot'].map |$k| { $registered['t'][$k] }}"}},
                "did you mean 'stdout'"),
    }
    site.define("base", {"exec": {"title": "t", "register": "t",
                                  "command": r"printf 'a\0\377'; head -c 300000 /dev/zero >&2"}},
                {"file": {"title": site.out / "bytes", "content": "%{registered.t.stdout}"}})
    for name, (step, _) in cases.items():
        site.define(name, step, include=["base"])
    output = site.run("apply", *(f"--class={name}" for name in cases), status=1).output
    assert (site.out / "bytes").read_bytes() == b"a\0\xff"
    assert [message for _, message in cases.values() if message not in output] == []


def test_check_finds_each_misuse_at_its_place(site):
    lines = {
        'notify: { title: a, message: "%{registered.token.stdout}" }': "no step before this one registers",
        'exec: { title: t, command: "true", register: token }': None,
        'notify: { title: b, message: "%{registered.token.stdout} %{registered.tokn.stdout}" }': "did you mean 'token'",
        'notify: { title: c, message: "%{registered.token.stdot}" }': "did you mean 'stdout'",
        'notify: { title: d, message: "%{registered.token.stdout} %{nope}" }': "undefined variable",
        'notify: { title: e, message: "%{= [$registered[\'token\'], $nope]}" }': "unknown variable '$nope'",
        'exec: { title: u, command: "true", register: token }': "registered twice",
        '{exec: { title: "v%{item}", command: "true", register: loop }, for_each: [1, 2]}': "this step is repeated",
        'notify: { title: "%{registered.token.stdout}" }': "must be known before the first step",
        '{notify: { title: f }, for_each: "[$registered]"}': "must be known before the first step",
        'notify: { title: g, require: "Exec[%{registered.token.stdout}]" }': "must be known before the first step",
        'file: { title: h, path: "/%{registered.token.stdout}" }': "cannot use a registered value",
        'exec: { title: i, command: "if", environment: { A: "%{registered.token.stdout}" } }': "syntax error",
        '{exec: { title: j, command: "true", register: never }, when: false}': None,
        '{notify: { title: k, message: "%{registered.never.stdout}" }, when: "$registered[\'never\'][\'ran\']"}': None,
        'notify: { title: l, message: "%{registered.never.stdout}" }': "its step is left out",
        '{notify: { title: q }, when: "$registered[\'never\'][\'ran\'] or $nope"}': "unknown variable '$nope'",
        'exec: { title: m, command: "true", register: a.b }': "cannot be registered",
        'exec: { title: n, command: "true", read_only: true, refreshonly: true }': "is 'read_only'",
        'exec: { title: o, command: ["%{nope}"], register: lost }': "undefined variable",
        'notify: { title: p, message: "%{registered.lost.stdout}" }': None,
        '{class: { title: other }, when: "$registered[\'token\'][\'ran\']"}': "the 'when' of a class",
    }
    head = "class_definitions:\n  other: {}\n  c:\n    steps:\n"
    define(site, head + "".join(f"      - {line}\n" for line in lines))
    found = {error["line"] - head.count("\n") - 1: error["message"]
             for error in site.json("check", "--class", "c", status=1)["errors"]}
    expected = {index: message for index, message in enumerate(lines.values()) if message}
    assert found.keys() == expected.keys(), json.dumps(found, indent=1)
    assert {index: found[index] for index in found if expected[index] not in found[index]} == {}


def test_a_parameter_named_registered_is_still_a_parameter(site):
    site.define("base", {"exec": {"title": "t", "command": "true", "register": "t"}})
    site.define("c", {"file": {"title": site.out / "f", "content": "%{registered}"}, "when": "$registered == 'me'"},
                parameters={"registered": {"default": "me"}}, include=["base"])
    site.apply("c")
    assert read(site, "f") == "me"
