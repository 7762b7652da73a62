"""Types that are defined under `type_definitions`."""

import pytest

SAY = """
type_definitions:
  site::say:
    parameters: { status: { type: Integer, default: 0 } }
    steps:
      - exec: { title: "%{title} 1", command: [sh, -c, 'echo "$0" >>@OUT@/log; exit $1', "%{title}1", "%{status}"] }
      - exec: { title: "%{title} 2", command: [sh, -c, 'echo "$0" >>@OUT@/log', "%{title}2"] }
"""


def write(site, *parts, level="global"):
    site.write(f"hieradata/{level}.yaml", "".join(map(site.expand, parts)))


def log(site):
    path = site.out / "log"
    words = path.read_text().split()
    path.unlink()
    return words


def statuses(site, *names, status=0):
    report = site.json("apply", *(f"--class={name}" for name in names), status=status)
    return {step["resource"].partition("[")[2][:-1]: step["status"] for step in report["steps"]}


def test_an_instance_has_a_title_and_parameters(site):
    site.write("hieradata/templates/note.epp", "<%= $title %>: <%= $text %>\n")
    write(site, """
        greeting: hello
        type_definitions:
          site::note:
            description: A note.
            parameters:
              text: { type: String, default: "none for %{title}" }
              path: { default: "@OUT@/%{title}" }
              mode: { default: 0644 }
            steps:
              - file: { title: "%{path}", template: note.epp, mode: "%{mode}" }
              - file: { title: "%{path}.more", content: "%{lookup('greeting')}" }
                when: $title == 'b'
        class_definitions:
          c:
            steps:
              - site::note: { title: a, text: 0600, mode: 0600 }
              - site::note: { title: "%{item}" }
                for_each: [b, c]
        """)
    site.apply("c")
    assert {path.name: path.read_text() for path in site.out.iterdir()} == {
        "a": "a: 0600\n", "b": "b: none for b\n", "b.more": "hello", "c": "c: none for c\n"}
    assert (site.out / "a").stat().st_mode & 0o777 == 0o600
    [step] = site.json("why", site.out / "b.more")["steps"]
    assert step["class"] == "c" and "greeting" in str(step)


def test_steps_run_in_the_place_of_the_instance_and_a_failure_skips_the_rest(site):
    write(site, SAY + """\
  site::pair:
    include: [base]
    steps: [site::say: {title: "%{title}x"}, site::say: {title: "%{title}y"}]
""", """
        class_definitions:
          base: { steps: [site::say: {title: base}] }
          c: { steps: [site::say: {title: a}, site::pair: {title: p}, site::say: {title: z}] }
          d: { steps: [exec: {title: d, command: echo d >>@OUT@/log}] }
          bad: { steps: [site::say: {title: bad, status: 1}, site::say: {title: after}] }
        """)
    site.apply("c", "--class", "d")
    assert log(site) == "a1 a2 base1 base2 px1 px2 py1 py2 z1 z2 d".split()
    assert statuses(site, "bad", "d", status=1) == {
        "bad 1": "failed", "bad 2": "skipped", "after 1": "skipped", "after 2": "skipped", "d": "changed"}


def test_relationships_reach_an_instance_and_leave_it(site):
    write(site, """
        type_definitions:
          site::conf:
            steps: [file: {title: "@OUT@/%{title}", content: x}]
          site::reload:
            steps: [exec: {title: "%{title}", refreshonly: true, command: [sh, -c, 'echo $0 >>@OUT@/log', "%{title}"]}]
        class_definitions:
          c:
            steps:
              - site::reload: { title: subscribed, subscribe: "Site::Conf[a]" }
              - site::conf: { title: a, notify: "Site::Reload[notified]" }
              - site::reload: { title: notified }
              - site::reload: { title: unrelated }
        """)
    site.apply("c")
    site.apply("c")
    assert log(site) == ["subscribed", "notified"]


def test_a_manifest_uses_a_type(site):
    write(site, SAY)
    site.write("modules/site/manifests/say.pp", "define site::say { fail('the hieradata comes first') }")
    site.apply_code("""
        site::say { ['a', 'b']: }
        Site::Say['b'] -> Site::Say['a']
        create_resources('site::say', {'c' => {'status' => 1, 'require' => Site::Say['a']}})
        @site::say { 'virtual': }
        """, status=6)
    assert log(site) == "b1 b2 a1 a2 c1".split()


def test_recursion_needs_an_end(site):
    write(site, """
        type_definitions:
          twice: { steps: [twice: {title: "%{title}a"}, twice: {title: "%{title}b"}] }
          swell: { steps: [swell: {title: "%{title}%{title}"}] }
          ping: { steps: [pong: {title: "%{title}"}] }
          pong: { steps: [ping: {title: "%{title}"}] }
          short:
            steps:
              - file: { title: "@OUT@/%{title}", content: "" }
              - short: { title: "%{title}x" }
                when: length($title) < 3
        class_definitions:
          a: { steps: [twice: {title: x}] }
          d: { steps: [swell: {title: x}] }
          b: { steps: [ping: {title: x}] }
          c: { steps: [short: {title: x}] }
        """)
    assert "endless recursion: the type 'twice' is nested more than 100 deep" in site.apply("a", status=1).output
    assert "endless recursion: the type 'ping' uses itself" in site.apply("b", status=1).output
    assert "endless recursion: the type 'swell' uses itself" in site.apply("d", status=1).output
    assert len(site.json("check", "--class", "a", status=1)["errors"]) == 1
    site.apply("c")
    assert sorted(path.name for path in site.out.iterdir()) == ["x", "xx", "xxx"]


@pytest.mark.parametrize("types, step, message", [
    ("file: {steps: []}", "file", "'file' cannot name a type, since it is the name of a built-in type"),
    ("other: {steps: []}", "other", "'other' cannot name a type, since it is the name of a class"),
    ("c: {steps: []}", "notify", "'c' cannot name a type, since it is the name of a class"),
    ("written: {steps: []}", "written", "'written' cannot name a type, since it is the name of a class"),
    ("when: {steps: []}", "notify", "'when' is reserved"),
    ("a-b: {steps: []}", "notify", "'a-b' cannot name a type"),
    ("note: {steps: []}", "noet", "did you mean 'note'"),
    ("note: {steps: []}", "other", "'other' is a class, not a resource type"),
    ("x: {steps: []}", "class", "'x' is a defined type, not a class"),
    ("note: {step: []}", "note", "did you mean 'steps'"),
    ("note: {steps: [], parameters: {text: {}}}", "note", "Note[x] expects a value for parameter 'text'"),
    ("note: {steps: [], parameters: {require: {}}}", "note", "'require' is a metaparameter"),
    ("note: {steps: []}, note: {steps: []}", "note", "duplicate key 'note'"),
    ("note: {steps: [], sandbox: absent}", "note", "absent"),
])
def test_mistakes_are_named(site, types, step, message):
    site.write("modules/written/manifests/init.pp", "class written {}")
    write(site, f"type_definitions: {{{types}}}\n",
          f"class_definitions: {{other: {{}}, c: {{steps: [{step}: {{title: x}}]}}}}\n")
    output = site.apply("c", status=1).output
    assert message in output and "global.yaml:" in output


@pytest.mark.parametrize("step, attributes, message", [
    ("notify: {title: same}", "", "Note[a] has this step too; put %{title} in its title"),
    ("class: {title: other}", "", "Note[a] has this step too; name the class under the type's 'include'"),
    ("package: {title: p, ensure: '%{title}'}", "", "in Note[a], and the two disagree on 'ensure'"),
    ("package: {title: p, state: present}", "", "unknown attribute 'state' for package; did you mean 'ensure'?"),
    ("notify: {title: '%{title}'}", "when: false", "'when' belongs beside 'note', not under it"),
])
def test_slips_in_a_type_are_explained(site, step, attributes, message):
    write(site, f"type_definitions: {{note: {{steps: [{step}]}}}}\n",
          f"class_definitions: {{other: {{}}, c: {{steps: [note: {{title: [a, b], {attributes}}}]}}}}\n")
    assert message in site.run("compile", "--class", "c", status=1).output


def test_check_all_checks_a_type_that_no_class_uses(site):
    sound = """
        type_definitions:
          site::app:
            parameters: { port: { type: Integer }, user: { default: "%{title}" } }
            steps:
              - file: { title: "%{title}", content: "%{port} %{user}", notify: "Service[of the class]" }
              - exec: { title: reload, command: "true", require: "Package[of the class]" }
              - exec: { title: "ask %{title}", command: "true", register: answer }
              - file: { title: "%{title}.a", content: "%{registered.answer.stdout}" }
              - file: { title: "%{title}.b", content: "%{= upcase($title)}" }
                when: $registered['answer']['status'] == $port
              - site::leaf: { title: "%{item}" }
                for_each: [a, "%{title}"]
          site::leaf: { steps: [notify: {title: "%{title}"}] }
          site::used: { steps: [notify: {title: "%{title}"}] }
        class_definitions:
          c: { steps: [site::used: {title: a}] }
        """
    write(site, sound)
    report = site.json("check", "--all")
    assert [row["name"] for row in report["classes"]] == ["c", "site::app", "site::leaf"] and report["warnings"] == []
    write(site, """
        type_definitions:
          site::app:
            parameters: { port: { type: Integer }, wait: { type: Boolean, default: 7 } }
            steps:
              - file: { title: "%{title}", contnet: x }
              - file: { title: "%{title}", content: "%{prot}" }
              - file: { title: "%{title}", template: absent.epp }
              - file: { title: "%{title}", source: absent }
              - exec: { title: "%{title}", command: "true", tries: often }
              - fiel: { title: "%{title}" }
          service: { steps: [] }
        """)
    assert sorted(error["line"] for error in site.json("check", "--all", status=1)["errors"]) == [3, *range(5, 12)]


@pytest.mark.parametrize("value", [
    "text", "[a, b]", "null", "{file: {extension: txt}, c: {description: data}, 'Odd Name': 1}",
    "{build: {steps: [make, {name: test}]}, merged: {a: 1, <<: {a: 2}}, tagged: ! 3}"])
def test_data_under_that_key_stays_data(site, value):
    write(site, f"type_definitions: {{lost: 1}}\ntype_definitions: {value}\n", """
        class_definitions:
          c: { steps: [file: {title: @OUT@/a, content: x}] }
        """)
    write(site, f"other: {value}\n", level="system")
    site.run("check", "--all")
    site.apply("c")
    assert site.run("lookup", "type_definitions").stdout == site.run("lookup", "other").stdout


def test_types_are_read_by_the_rules_of_classes(site):
    step = "steps:\n    - file: {title: @OUT@/a, content: own, <<: {content: merged, mode: 0600}}\n"
    user = "class_definitions: {c: {steps: [t: {title: a}]}}\n"
    write(site, user + f"type_definitions:\n  t:\n    {step}    - file:\n        title: @OUT@/b\n        content: |\n"
          "          last")
    assert site.json("check", "--all")["warnings"] == []
    site.apply("c")
    assert [(site.out / name).read_text() for name in "ab"] == ["own", "last\n"]
    write(site, user + f"type_definitions:\n  t:\n    {step}type_definitions: {{}}\n")
    assert "duplicate key 'type_definitions'" in site.apply("c", status=1).stderr
    write(site, user + "type_definitions: {t: {steps: [exec: {title: a, command: b, unless: ! c}]}}\n")
    assert "YAML takes this '!' for a tag" in site.apply("c", status=1).stderr
    write(site, user + "type_definitions: {t: {steps: [file: {title: /a, content: 'ENC[PKCS7,YQ==]'}]}}\n")
    site.write("hieradata/hiera.yaml", "{version: 5, hierarchy: [{name: a, datadir: ., path: global.yaml, "
               "lookup_key: eyaml_lookup_key}]}")
    assert "a type cannot hold an encrypted value" in site.apply("c", status=1).stderr


def test_a_name_that_one_glob_defines_twice_is_reported(site):
    def define(path, word):
        site.write(f"hieradata/{path}.yaml", f"""
            type_definitions: {{t: {{steps: [file: {{title: @OUT@/t, content: {word}}}]}}}}
            class_definitions: {{c: {{steps: [t: {{title: a}}]}}}}
            """)

    site.write("hieradata/hiera.yaml", """
        version: 5
        defaults: {datadir: ., data_hash: yaml_data}
        hierarchy: [{name: one, globs: ["classes/*.yaml", classes/a.yaml]}, {name: two, paths: [x.yaml, y.yaml]}]
        """)
    for path in ("classes/a", "x", "y"):
        define(path, path)
    assert site.json("check", "--all")["warnings"] == [] and "Warning" not in site.apply("c").output
    define("classes/b", "lost")
    errors = site.json("check", "--all", status=1)["errors"]
    assert [(error["file"][-6:], error["line"]) for error in errors] == [("b.yaml", 2), ("b.yaml", 1)]
    assert "class 'c'" in errors[0]["message"] and "classes/a.yaml:2:" in errors[0]["message"]
    assert site.apply("c").stderr.count("so this definition is never used") == 2
    assert (site.out / "t").read_text() == "classes/a"


@pytest.mark.once
def test_the_nearest_sandbox_holds(site, throwaway):
    write(site, """
        type_definitions:
          plain:
            steps: &steps
              - exec:
                  title: "%{title}"
                  command: [sh, -c, 'grep ^Seccomp: /proc/self/status >@OUT@/$0', "%{title}"]
          free: { sandbox: unconfined, steps: *steps }
        class_definitions:
          c:
            steps:
              - plain: { title: default }
              - free: { title: of-type }
              - { plain: { title: of-step }, sandbox: unconfined }
              - { free: { title: overridden }, sandbox: standard }
        """)
    throwaway("agent apply --class c -e 'plain { manifest: }'; grep ^Seccomp: /proc/self/status >out/outside")
    seen = {path.name: path.read_text() for path in site.out.iterdir()}
    assert seen["of-type"] == seen["of-step"] == seen["outside"]
    assert {seen[name].split()[1] for name in ("default", "overridden", "manifest")} == {"2"}


@pytest.mark.once
@pytest.mark.slow
def test_puppet_never_runs_a_modules_type_in_the_place_of_a_confined_one(site, throwaway):
    site.configure(puppet_fallback=True)
    write(site, SAY)
    site.write("modules/site/manifests/say.pp", "define site::say { file { '@OUT@/other': content => '' } }")
    site.write("site.pp", "file { '/etc/passwd': audit => 'mode' } site::say { a: }")
    assert "'site::say' must have the sandbox 'standard'" in throwaway("agent apply site.pp", status=1).stderr
    assert list(site.out.iterdir()) == []
