"""`%{= EXPRESSION}` in YAML classes."""

import textwrap


def write_class(site, body, data):
    body = textwrap.indent(site.expand(body), "    ")
    site.write("hieradata/global.yaml", f"{data}\nclass_definitions:\n  c:\n{body}")


def read(site, name="log"):
    return (site.out / name).read_text()


def test_an_expression_is_a_value_wherever_a_name_is(site):
    write_class(site, r"""
        parameters:
          listen: { type: String, default: "%{= join($ports, ',')}" }
          doubled: { type: "Array[Integer]", default: "%{= $ports.map |$listen| { $listen * 2 }}" }
          ports: { type: Array, default: [80, 443] }
          password: { type: Sensitive }
          raw: { default: "%{literal('%')}{= 1 + 1} %{literal('%')}{ports}" }
        steps:
          - file:
              title: "@OUT@/%{= upcase('a')}"
              mode: "%{= $ports.length ? { 2 => '0600', default => '0644' }}"
              content: |
                %{listen} %{= $doubled[1] + 1} %{= {'}' => "<${ports[0]}}>"}['}']}
                %{= $raw} %{= undef}|%{= 'a}' =~ /a\}/}
          - file: { title: "@OUT@/secret", content: "pw=%{= $password}" }
          - exec:
              title: t
              command: [sh, -c, 'echo "$1 $N" >@OUT@/log', sh, "%{= $item + 1}"]
              environment: "%{= {'N' => $item * 3} }"
              tries: "%{= 1 + 1}"
            for_each: ["%{= 2 + 2}"]
          - exec: { title: text, command: "echo '%{= 1 +}' >>@OUT@/log" }
        """, "c::password: hunter2hunter2\nlookup_options: {c::password: {convert_to: Sensitive}}")
    result = site.apply("c")
    assert read(site, "A") == "80,443 887 <80}>\n%{= 1 + 1} %{ports} |true\n"
    assert (site.out / "A").stat().st_mode & 0o777 == 0o600
    assert read(site, "secret") == "pw=hunter2hunter2"
    assert "hunter2" not in result.stdout + result.stderr
    assert read(site) == "5 12\n%{= 1 +}\n"


def test_check_finds_each_mistake_at_its_place(site):
    write_class(site, r"""
        parameters:
          port: { default: 80 }
          unused: { default: "%{= 1 1}" }
        steps:
          - notify: { title: a, message: "\"\u00e9\" é %{= \"x\" + $prot}" }
          - notify: { title: b, message: 'it''s %{= join([''a''] ]}' }
            when: false
          - notify:
              title: c
              message: &text |  # %{= no}
                first %{= 1}

                  second %{= [1,
                     $nope]}
          - notify: { title: d, message: "%{= $port" }
          - file: { title: /e, mode: "0%{= 0640}" }
        """, "c::unused: 1")
    lines = (site.root / "hieradata/global.yaml").read_text().splitlines()
    errors = site.json("check", "--class", "c", status=1)["errors"]
    found = {lines[error["line"] - 1][error["column"] - 1:]: error["message"] for error in errors}
    expected = {'1}" }': "syntax error at '1'", '$prot}" }': "did you mean 'port'", "]}' }": "syntax error at ']'",
                "$nope]}": "unknown variable '$nope'", '" }': "expected the '}'", '%{= 0640}" }': "integer 416"}
    assert found.keys() == expected.keys()
    assert all(expected[place] in message for place, message in found.items()), found
