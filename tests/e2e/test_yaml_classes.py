"""YAML classes, applied for real in a temporary folder."""

import json
import textwrap

import pytest

HOSTILE = "'; touch @OUT@/owned; ' $(touch @OUT@/owned) `id` \"a b\" * \\n\n%{literal('%')}{x}"


def write_class(site, body, data="", level="global"):
    """Defines the class `c`."""
    body = textwrap.indent(site.expand(body), "    ")
    site.write(f"hieradata/{level}.yaml", f"{site.expand(data)}\nclass_definitions:\n  c:\n{body}")


def apply(site, body, data="", **options):
    write_class(site, body, data)
    return site.apply("c", **options)


def read(site, name="log"):
    return (site.out / name).read_text()


def note(site, word, **more):
    return {"exec": {"title": word, "command": f"echo {word} >>{site.out}/log", **more}}


def test_the_designs_example(site):
    site.write("hieradata/templates/api.conf.epp", "issuer = <%= $issuer_url %> <%= $example::api::wait %>\n")
    site.write("hieradata/global.yaml", """
        example::api::issuer_url: https://login.example.org
        class_definitions:
          example::base:
            steps: [{file: {title: @OUT@/etc, ensure: directory}}]
          example::api:
            description: Point the API server at the login service.
            parameters:
              issuer_url: { type: "Optional[String]", default: null }
              wait: { type: Boolean, default: true }
            include: [example::base]
            steps:
              - file:
                  title: @OUT@/etc/api.conf
                  mode: 0600
                  template: api.conf.epp
                  notify: Exec[reload api]
              - exec:
                  title: reload api
                  refreshonly: true
                  environment: { ISSUER: "%{issuer_url}" }
                  command: |
                    umask 077
                    echo "$ISSUER" >>@OUT@/log
              - exec: { title: wait, command: [test, "%{issuer_url}/ready", =, "https://login.example.org/ready"] }
                when: $wait and $issuer_url != undef
        """)
    site.apply("example::api")
    site.apply("example::api")
    assert read(site, "etc/api.conf") == "issuer = https://login.example.org true\n"
    assert read(site) == "https://login.example.org\n"
    assert {(site.out / name).stat().st_mode & 0o7777 for name in ("log", "etc/api.conf")} == {0o600}


def test_scalars_are_typed_by_their_attribute(site):
    cases = {"no": "0600", "0644": "600", "1.10": "0o600", "1:30": "'0600'", "0,1": "u=rw,go=", "2024-01-31": "600"}
    apply(site, "steps:\n" + "".join(
        f"- file:\n    title: @OUT@/{text}\n    content: {text}\n    mode: {mode}\n    replace: yes\n"
        for text, mode in cases.items()) + "- exec: {title: 1, command: true, tries: 02, logoutput: no, returns: [0]}")
    for text in cases:
        assert read(site, text) == text and (site.out / text).stat().st_mode & 0o7777 == 0o600


def test_data_never_becomes_shell_text(site):
    site.write("hieradata/system.yaml", json.dumps({"c::text": HOSTILE}))
    apply(site, """
        parameters: {text: {type: String}, number: {default: 7}, unset: {default: null}}
        steps:
          - exec: {title: a, environment: {TEXT: "%{text}"}, command: 'printf %s "$TEXT" >@OUT@/environment'}
          - exec:
              title: b
              command: [sh, -c, 'printf "%s|" "$@" >@OUT@/arguments', sh,
                        "%{text}", "%{number}", "%{unset}", no, 010, ~]
              onlyif: [test, -n, "%{text}"]
              unless: [test, "%{text}", =, other]
          - exec: {title: "%{text}", command: "echo '%{text}' >@OUT@/verbatim", onlyif: "test '%{text}' = %\\\\{text}"}
        """)
    text = site.expand(HOSTILE).replace("%{literal('%')}", "%")
    assert read(site, "environment") == text and read(site, "arguments") == f"{text}|7||no|010|~|"
    assert read(site, "verbatim") == "%{text}\n" and not (site.out / "owned").exists()


def test_when_and_for_each(site):
    apply(site, """
        parameters:
          names: {default: [a, b, c]}
          ports: {default: {web: 80}}
          none: {default: null}
        steps:
          - {exec: &log {title: "%{item}", environment: {I: "%{item}"}, command: 'echo $I >>@OUT@/log'},
             for_each: $names, when: "$item != 'b'"}
          - {exec: *log, for_each: $none, when: $none != undef}
          - {exec: *log, for_each: [1, 010]}
          - {exec: {environment: {I: "%{item.0}=%{item.1}"}, <<: *log, title: pair}, for_each: $ports}
          - {exec: {title: never, command: 'false'}, when: no}
        """)
    assert read(site).split() == ["a", "c", "1", "010", "web=80"]


def test_key_order_never_matters(site):
    apply(site, """
        steps:
          - when: $item == $early
            for_each: [x-1, y]
            file: {content: "%{item}", title: @OUT@/log}
        parameters:
          early: {default: "%{late}-%{number}"}
          late: {default: x}
          number: {default: 1, type: String}
        """)
    assert read(site) == "x-1"


def test_a_failed_step_skips_the_rest_of_its_class_and_what_includes_it(site):
    site.define("base", note(site, "first"), {"exec": {"title": "fails", "command": "false\ntrue"}}, note(site, "rest"))
    site.define("middle", include="base")
    site.define("top", note(site, "top"), include=["middle"])
    site.define("apart", note(site, "apart"))
    site.apply("top", "apart", status=1)
    assert read(site).split() == ["first", "apart"]


def test_the_highest_level_wins_a_class_whole_and_comes_before_modules(site):
    site.write("modules/c/manifests/init.pp", "class c { fail('module') }")
    write_class(site, "steps: [{file: {title: @OUT@/low, content: x}}]")
    write_class(site, "steps: [{file: {title: @OUT@/high, content: x}}]", level="system")
    site.apply("c")
    assert [path.name for path in site.out.iterdir()] == ["high"]
    assert "agent::dns" in site.apply("agent::dsn", status=1).stderr


def test_yaml_and_puppet_classes_use_each_other(site):
    site.write("modules/m/manifests/init.pp", "class m { include inner }")
    site.write("modules/m/manifests/tuned.pp", "class m::tuned (Integer $n) { m::conf { 'tuned': port => $n } }")
    site.write("modules/m/manifests/conf.pp", """
        define m::conf (Integer $port, String $version = '', $mode = '0644', $enabled = true, $content = '') {
          file { "@OUT@/${title}": mode => $mode, content => String([$port, $version, $enabled, $content], '%p') }
        }""")
    site.write("hieradata/a.epp", "<%- | $n | -%>\n<%= $n + 1 %>")
    site.write("hieradata/system.yaml", """
        class_definitions:
          inner: {steps: [{file: {title: @OUT@/inner, content: inner}}]}
        """)
    apply(site, """
        include: m
        parameters: {n: {default: 1}}
        steps:
          - m::conf: {title: a, port: 80, version: 1.5, mode: 600, enabled: no, template: a.epp}
          - class: {title: m::tuned, n: 5}
          - exec: {title: all, command: 'cd @OUT@; cat inner a tuned >log', require: "M::Conf['a']"}
        """)
    assert read(site) == "inner[80, '1.5', false, '2'][5, '', true, '']"
    assert (site.out / "a").stat().st_mode & 0o777 == 0o600


def test_a_sensitive_parameter_reaches_files_and_commands_but_no_output(site):
    done = apply(site, """
        parameters: {key: {type: "Sensitive[String]"}}
        steps:
          - file: {title: @OUT@/log, content: "key=%{key}"}
          - exec: {title: show, environment: {KEY: "%{key}"}, command: 'echo "got $KEY"; false'}
        """, "c::key: s3cr3t\nlookup_options: {c::key: {convert_to: Sensitive}}", status=1)
    assert read(site) == "key=s3cr3t" and "s3cr3t" not in done.output
    done = apply(site, 'parameters: {key: {type: "Sensitive[String]"}}', "c::key: s3cr3t", status=1)
    assert "expects a Sensitive[String]" in done.stderr and "s3cr3t" not in done.output


@pytest.mark.parametrize("step, message", [
    ("exec: {title: 'true'}", "needs a 'command': a title is never run"),
    ("exec: {command: 'true'}", "needs a 'title'"),
    ("exec: {title: a, comand: x}", "did you mean 'command'"),
    ("exce: {title: a}", "did you mean 'exec'"),
    ("{exec: {title: a, command: x}, wehn: $a}", "did you mean 'when'"),
    ("{exec: {title: a, command: x}, file: {title: /a}}", "start each step with its own '-'"),
    ("{exec: {title: a, command: x}, exec: {title: b, command: x}}", "duplicate key 'exec'"),
    ("{exec: {title: a, command: x, when: $list}}", "belongs beside 'exec'"),
    ("{when: $list}", "no resource type"),
    ("{exec: {title: a, comand: x}, when: false}", "unknown attribute 'comand'"),
    ("{exec: {title: a, command: x}, when: list}", "did you mean '$list'"),
    ("{exec: {title: a, command: x}, when: $mode and !list}", "did you mean '$list'"),
    ("""{exec: {title: a, command: x}, when: "'%{mode}' == 'a'"}""", "never interpolated"),
    ("{exec: {title: a, command: x}, when: $lsit}", "lsit"),
    ("{exec: {title: a, command: x}, when: '$list =='}", "in 'when'"),
    ("{exec: {title: a, command: x}, for_each: $mode}", "needs an Array or a Hash"),
    ("{exec: {title: a, command: x}, sandbox: stict}", "stict"),
    ("exec: {title: a, command: [echo, '%{list}']}", "must be one value, not a list"),
    ("exec: {title: a, command: x, unless: ! grep a /b}", "takes this '!' for a tag"),
    ("{exec: {title: a, command: x}, when: ! $list}", "takes this '!' for a tag"),
    ("exec: {title: a, command: x, onlyif: [test -f /a, test -f /b]}", "'test -f /a' is no program's name"),
    ("exec: {title: a, command: x, onlyif: [ -f /a ]}", "write shell text in quotes"),
    ("exec: {title: a, command: x, tries: many}", "tries"),
    ("file: {title: /a, content: '%{nothing}'}", "'%{nothing}' names an undefined variable"),
    ("file: {title: /a, content: \"%{lookup('nothing')}\"}", "'nothing' is not in the hieradata"),
    ("file: {title: /a, content: 'a %{lits}'}", "did you mean 'list'"),
    ("file: {title: /a, mode: '%{mode}'}", "as the integer 416"),
    ("file: {title: /a, mode: '0%{mode}'}", "as the integer 416"),
    ("file: {title: /a, template: absent.epp}", "cannot find the template 'absent.epp'"),
    ("file: {title: /a, template: a.epp, content: a}", "not both"),
    ("file: {title: /a, notify: 'Exec[absent]'}", "Exec[absent]"),
])
def test_a_bad_step_stops_the_run_before_any_change(site, step, message):
    done = apply(site, f"""
        parameters: {{mode: {{}}, list: {{default: [a]}}}}
        steps:
          - file: {{title: @OUT@/first, content: x}}
          - {step}
        """, "c::mode: 0640", status=1)
    assert message in done.stderr and "global.yaml:7:" in done.stderr
    assert list(site.out.iterdir()) == []


@pytest.mark.parametrize("body, message", [
    ("step: []", "did you mean 'steps'"),
    ("steps: {exec: {}}", "'steps' must be a list, not a map"),
    ("# nothing", "must be a map, and is empty"),
    ("parameters: {a: {tpye: String}}", "did you mean 'type'"),
    ("parameters: {a: {type: string}}", "is not a type"),
    ("parameters: {a: {type: Integer, default: x}}", "expects an Integer"),
    ("parameters: {a: null}", "'a'"),
    ("parameters: {a-b: null}", "cannot name a parameter"),
    ("parameters:\n  a:\n    type:\u00a0String", "a no-break space"),
    ("include: [absent]", "absent"),
])
def test_a_bad_class_is_refused(site, body, message):
    assert message in apply(site, body, status=1).stderr
