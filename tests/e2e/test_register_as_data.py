"""A registered value gives what the same value gives as a parameter, stays text, and keeps its secrets."""

import json
import random

import pytest

WORDS = ["a", "B c", "10", "true", "'", '"', "$(id)", "%{facts.os}", "%{= 1}", "<%= 1 %>", "\\n",
         "x\ny", "é", ",", "${v}"]
FORMS = ["upcase(X)", "[X, 'k'].join('-')", "X.split(',').map |$w| { \"<${w}>\" }.join", "String(X.length)",
         "(X ? { /a/ => 'has a', 'true' => 'yes', default => X })", "(if X =~ /(\\w)/ { $1 } else { 'none' })",
         "to_json({'k' => X})", "regsubst(X, 'a', 'b', 'G')", "with(X) |$x| { \"${x}${x}\" }",
         "inline_epp('[<%= $p %>]', {'p' => X})", "pick(X, 'other')", "String(X in ['a', '10'])"]


def files_in(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode, path.stat().st_uid) for path in folder.iterdir()}


def steps_for(seed, folder, value):
    chance = random.Random(seed)

    def expression():
        text = value
        for form in chance.choices(FORMS, k=chance.randint(0, 2)):
            text = form.replace("X", text)
        return text
    steps = []
    for index in range(30):
        path, text = f"{folder}/{index}", "%{= " + expression() + "}"
        steps.append(chance.choice([
            {"file": {"title": path, "content": f"<{text}> %{{= {expression()}}}"}},
            {"file": {"title": path, "content": "x",
                      "mode": f"%{{= {expression()}.length % 2 ? {{ 0 => '600', 1 => '0640' }}}}",
                      "owner": f"%{{= {expression()}.length * 0}}"}},
            {"file": {"title": path, "ensure": f"%{{= {expression()}.length % 2 ? {{ 0 => 'file', 1 => 'absent' }}}}",
                      "replace": f"%{{= {expression()} == 'a'}}"}},
            {"file": {"title": path, "content": text}, "when": f"{expression()}.length % 2 == 0"},
            {"file": {"title": path + "-%{item}", "content": "%{item}" + text}, "for_each": [1, "b"]},
            {"outer": {"title": path, "text": text, "size": f"%{{= {expression()}.length}}"}},
            {"outer": {"title": path, "text": text}, "when": f"{expression()} =~ /a/"},
            {"json_setting": {"title": path, "path": path, "key": "k", "value": {"list": [text, 1]}}},
            {"exec": {"title": path, "command": ["sh", "-c", 'printf "%s %s" "$1" "$A" >"$0"; exit 2', path, text],
                      "environment": {"A": text}, "returns": f"%{{= {expression()}.length * 0 + 2}}"}},
        ]))
    return steps


@pytest.mark.parametrize("seed", range(6))
def test_late_and_eager_evaluation_agree(site, seed):
    value = "".join(random.Random(seed).choices(WORDS, k=1 + seed))
    site.write("out/input", value.encode())
    site.write("hieradata/templates/t.epp", "<%= $text %>|<%= $loud %>|<% $parts.each |$p| { %><%= $p %>;<% } %>")
    types = {
        "outer": {"parameters": {"text": {"type": "String"},
                                 "size": {"type": "Integer", "default": "%{= $text.length}"}},
                  "steps": [{"inner": {"title": "%{title}", "text": "%{size}:%{text}",
                                       "parts": ["%{text}", "%{size}"]}}]},
        "inner": {"parameters": {"text": {}, "parts": {"type": "Array"}, "loud": {"default": "%{= $text.upcase}"}},
                  "steps": [{"file": {"title": "%{title}", "template": "t.epp"}, "when": "$text !~ /^3:/"}]}}
    ask = {"exec": {"title": "ask", "command": ["cat", str(site.out / "input")], "read_only": True, "register": "t",
                    "secret": seed % 2 == 1}}
    classes = {
        "eager": {"parameters": {"v": {"default": f"%{{= file('{site.out}/input')}}"}},
                  "steps": steps_for(seed, site.out / "eager", "$v")},
        "late": {"steps": [ask, *steps_for(seed, site.out / "late", "$registered['t']['stdout']")]}}
    site.write("hieradata/global.yaml", json.dumps({"type_definitions": types, "class_definitions": classes}).encode())
    for name in classes:
        (site.out / name).mkdir()
        site.apply(name)
    assert len(files_in(site.out / "eager")) > 10
    assert files_in(site.out / "late") == files_in(site.out / "eager")


SECRET = "left0half-right0half"


@pytest.mark.parametrize("source", ["secret", "secure"])
def test_no_error_quotes_a_part_of_a_secret(site, source):
    site.write("out/input", SECRET)
    site.write("hieradata/secure_system.yaml", f"word: {SECRET[::-1]}\n", 0o600)
    ask = ({"command": ["cat", site.out / "input"], "secret": True} if source == "secret" else
           {"command": ["sh", "-c", "echo $0 | rev; echo $0 | rev >&2", "%{lookup('word')}"], "logoutput": True})
    part = "$registered['t']['stdout'].split('-')[0]"
    site.write("modules/typed/manifests/init.pp", "define typed(Enum[a] $word) { notify { $title: message => $word } }")
    cases = [
        {"notify": {"title": "a", "message": f"%{{= Integer({part}.upcase)}}"}},
        {"notify": {"title": "b"}, "when": f"[notice({part}), warning({part}), fail({part})]"},
        {"typed": {"title": "c", "word": f"%{{= {part}}}"}},
        {"notify": {"title": "d", "message": "%{= parsejson($registered['t']['stderr'].upcase)}"}},
        {"notify": {"title": "e", "message": f"%{{= [{part}].map |$k| {{ $registered['t'][$k] }}}}"}},
        {"file": {"title": site.out / "f", "content": "x", "mode": f"%{{= {part}}}"}},
        {"file": {"title": site.out / "g", "content": "x", "owner": f"%{{= {part}.upcase}}"}},
        {"exec": {"title": "h", "command": [f"%{{= {part}.capitalize}}"]}},
    ]
    site.define("base", {"exec": {"title": "ask", "register": "t", **ask}},
                {"file": {"title": site.out / "json", "content": f"%{{= to_json({{'k' => {part}}})}}"}},
                {"json_setting": {"title": "k", "path": site.out / "set", "key": "k",
                                  "value": {"a": f"%{{= {part}}}"}}})
    for index, step in enumerate(cases):
        site.define(f"c{index}", step, include=["base"])
    site.write("out/json", "old\n")
    done = site.run("apply", *(f"--class=c{index}" for index in range(len(cases))), "--show_diff", "--debug", "--json",
                    status=1)
    assert sum(step["status"] == "failed" for step in json.loads(done.stdout)["steps"]) == len(cases)
    shown = [done.output, site.run("log").output, site.run("why", site.out / "json").output,
             site.run("rollback", "--dry-run", "--show_diff", status=None).output]
    shown += [path.read_bytes().decode("latin-1") for folder in ("state", "log")
              for path in (site.root / folder).rglob("*") if path.is_file()]
    assert [line for text in shown for line in text.lower().splitlines() if "0half" in line] == []


def test_a_value_is_not_read_as_a_mark_or_as_shell_text(site, throwaway_host):
    value = "%{registered.t.stdout}"
    site.write("out/input", "50% '$(touch owned)'")
    validator = ["sh", "-c", f'printf %s "$0" >{site.out}/seen'.replace("%s", '"$(printf "\\045s")"'), value]
    site.write("modules/old/manifests/job.pp", "define old::job($text) { cron { $title: command => [$text] } }")
    site.define("base", {"exec": {"title": "ask", "command": ["cat", site.out / "input"], "register": "t"}})
    site.define("marked", {"file": {"title": site.out / "f", "content": "x", "validate_cmd": validator}},
                include=["base"])
    site.define("other", {"file": {"title": site.out / "f", "content": "x", "validate_cmd": validator,
                                   "validate_replacement": "@@"}}, include=["base"])
    site.define("job", {"old::job": {"title": "j", "text": value}}, include=["base"])
    assert "choose another mark" in site.apply("marked", status=1).output
    site.apply("other")
    assert (site.out / "seen").read_text() == (site.out / "input").read_text()
    assert "cannot be part of the shell text" in site.throwaway("agent apply --class job", status=1).output


def test_check_doubts_an_unknown_name_in_a_step_that_is_left_out(site):
    site.define("c", {"exec": {"title": "t", "command": "true", "register": "token"}, "when": False},
                {"notify": {"title": "a", "message": "%{registered.tokn.stdout}"}, "when": False},
                {"notify": {"title": "b", "message": "%{= $registered['token']['stdot']}"}, "when": False},
                {"notify": {"title": "c", "message": "%{registered.token.stdout}"}, "when": False})
    output = site.run("check", "--class", "c").output
    assert output.count("left out here") == 2 and "did you mean 'token'" in output and "did you mean 'stdout'" in output


def test_check_finds_what_would_fail_at_the_steps_turn(site):
    site.define("c", {"exec": {"title": "t", "command": "true", "register": "t"}},
                {"notify": {"title": "a", "message": "%{= upcas($registered['t']['stdout'])}"}},
                {"file_line": {"title": "b", "line": "%{registered.t.stdout}"}})
    output = site.run("check", "--class", "c", status=1).output
    assert "did you mean 'upcase'" in output and "'path' is required" in output


def test_a_bad_parameter_is_one_error_and_has_advice(site):
    site.write("hieradata/system.yaml", "{ c::version: 1.10, c::password: open-sesame }")
    site.define("c", {"exec": {"title": "t", "command": ["echo", "%{version}"], "register": "t"}},
                {"notify": {"title": "a"}, "when": "$registered['t']['stdout'] == 'x'"},
                parameters={"version": {"type": "String"}, "password": {"type": "Sensitive[String]"}})
    output = site.run("check", "--class", "c", status=1).output
    assert "2 errors" in output and "put quotes around it" in output and "convert_to: Sensitive" in output


def test_a_printed_catalog_has_no_digest_of_a_secret(site):
    site.define("c", {"exec": {"title": "t", "command": "true", "register": "t"}},
                {"notify": {"title": "a", "message": "%{registered.t.stdout} %{lookup('word')}"}})
    printed = []
    for word in ("first-secret", "other-secret"):
        site.write("hieradata/secure_system.yaml", f"word: {word}\n", 0o600)
        printed.append(json.loads(site.run("compile", "--class", "c").stdout)["resources"])
    assert printed[0] == printed[1]
