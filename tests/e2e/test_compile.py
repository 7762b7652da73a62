"""`agent compile`, and what the compiler does that Puppet has no answer for: messages, limits and YAML classes."""

import json
import random

import pytest

from support.site import run


def compile_code(site, code, *arguments, **options):
    return site.run("compile", site.write("site.pp", code), *arguments, **options)


def resources(done):
    return {f"{item['type']}[{item['title']}]": item.get("parameters", {})
            for item in json.loads(done.stdout)["resources"]}


def test_only_the_catalog_goes_to_standard_output(site):
    site.configure(puppet_version="7")
    done = site.run("compile", "-e", "notice('aside') notify { 'n': message => $unknown }", "--host", "web-1")
    assert json.loads(done.stdout)["name"] == "web-1"
    assert resources(done)["Notify[n]"] == {}
    assert "aside" in done.stderr and "unknown variable '$unknown'" in done.stderr


def test_nothing_to_compile_is_wrong_usage(site):
    assert "--class" in site.run("compile", status=64).stderr


def test_graph(site):
    graph = compile_code(site, """notify { 'say "hi"': } ~> notify { 'b': }""", "--graph").stdout
    assert graph.startswith("digraph")
    assert r'r3 [label="Notify[say \"hi\"]"];' in graph
    assert 'r3 -> r4 [label="refresh"];' in graph


def test_a_folder_of_manifests_is_read_in_order_and_as_one(site):
    site.write("site/20.pp", "class late { notify { \"late ${early}\": } }")
    site.write("site/10/a.pp", "$early = 'set' include late")
    assert "Notify[late set]" in resources(site.run("compile", site.root / "site"))


def test_an_error_shows_its_line_and_the_chain_of_includes(site):
    site.write("modules/shop/manifests/init.pp", "class shop {\n  shop::till { 'front': }\n}\n")
    site.write("modules/shop/manifests/till.pp", "define shop::till {\n  $total = 1 / 0\n}\n")
    lines = [line.strip() for line in compile_code(site, "\n\ninclude shop\n", status=1).stderr.splitlines()]
    assert lines[0].endswith("till.pp:2:14: division by zero")
    assert lines[1:3] == ["2 |   $total = 1 / 0", "|              ^"]
    assert lines[3].endswith("init.pp:2:3: in Shop::Till[front], declared here")
    assert lines[4].endswith("site.pp:2:1: in Class[Shop], included here")


@pytest.mark.parametrize("code, nearest", [
    ("include shop::tillss", "shop::tills"),
    ("include shpo", "shop"),
    ("fiel { '/a': }", "file"),
    ("shop::tlil { 'a': }", "shop::till"),
    ("$x = Fiel['/a']", "File"),
    ("$x = Shop::Prot", "Shop::Port"),
    ("file { '/a': moed => '0600' }", "mode"),
    ("class { 'shop': prot => 1 }", "port"),
    ("shop::till { 'a': flaot => 1 }", "float"),
    ("notify { 'first': require => Notify['frist'] }", "first"),
    ("$total = 1 $x = $totla", "total"),
    ("$x = lokup('a')", "lookup"),
])
def test_the_nearest_name_is_suggested(site, code, nearest):
    site.write("modules/shop/manifests/init.pp", "class shop ($port = 1) { }")
    site.write("modules/shop/manifests/tills.pp", "class shop::tills { }")
    site.write("modules/shop/manifests/till.pp", "define shop::till ($float = 1) { }")
    site.write("modules/shop/types/port.pp", "type Shop::Port = Integer")
    assert f"did you mean '{nearest}'?" in compile_code(site, code, "--strict_variables", status=1).stderr


def test_exporting_and_collecting_warn_and_do_nothing(site):
    done = compile_code(site, "@@notify { 'a': }\nNotify <<| |>>")
    assert "Notify[a]" not in resources(done)
    assert "site.pp:1:3: without 'storeconfigs'" in done.stderr and "site.pp:2:" in done.stderr


@pytest.mark.parametrize("code", ["@@notify { 'a': }", "Notify <<| |>>", "create_resources('@@notify', { a => {} })"])
def test_exporting_and_collecting_are_refused_with_storeconfigs(agent, throwaway_host, code):
    done = run(throwaway_host, "sh", "-c", 'echo storeconfigs = true >/etc/puppet/puppet.conf && exec "$@"', "-",
               agent, "compile", "-e", code, status=1)
    assert "with 'storeconfigs' on" in done.stderr and "not supported" in done.stderr


@pytest.mark.parametrize("code, named", [
    ("$x = inline_template('<%= Puppet::Transaction.name %>')", "Puppet::Transaction"),
])
def test_what_is_unsupported_is_refused_by_name(site, code, named):
    error = compile_code(site, f"\n\n{code}", status=1).stderr
    assert "site.pp:2:" in error and named in error and "not supported" in error


@pytest.mark.parametrize("code, complaint", [
    ("function f($n) { [1].map |$x| { f($n + 1) } } f(0)", "calls are nested more than 1000 deep"),
    ("$t = '<%= inline_epp($t) %>' notice(inline_epp($t))", "calls are nested more than 1000 deep"),
    ("define d ($n) { d { \"${$n + 1}\": n => $n + 1 } } d { '0': n => 0 }", "nested more than 1000 deep"),
    ("class a inherits b { } class b inherits a { } include a", "inherits from itself"),
])
def test_runaway_recursion_is_a_short_error(site, code, complaint):
    error = compile_code(site, code, status=1).stderr
    assert complaint in error and len(error.splitlines()) < 30


@pytest.mark.once
def test_the_number_of_resources_is_limited(site):
    error = compile_code(site, "Integer[0, 250000].each |$n| { stage { \"${n}\": } }", status=1).stderr
    assert "more than 250000 resources" in error


def test_a_definition_outside_its_namespace_is_a_warning(site):
    site.write("modules/shop/manifests/init.pp", "class shop { stray { 'a': } }\ndefine stray { }")
    done = compile_code(site, "include shop")
    assert "Stray[a]" in resources(done)
    assert "init.pp:2:1" in done.stderr and "outside the namespace" in done.stderr


def test_code_at_the_top_of_a_module_file_is_refused(site):
    site.configure(puppet_version="7")
    site.write("modules/shop/manifests/init.pp", "class shop { }\nnotify { 'lost': }")
    assert "init.pp:2:1" in compile_code(site, "include shop", status=1).stderr


@pytest.mark.parametrize("expression, gathers", [
    ("$facts['kernel']", False), ("$::facts.dig('os', 'family')", False), ("$facts.get('os.family')", False),
    ("getvar('facts.os.family')", False), ("$::kernel", False), ("'kernel' in $facts", False),
    ("defined('$facts')", False), ("$facts.length", True),
])
def test_only_the_facts_that_are_read_are_gathered(site, expression, gathers):
    site.configure(puppet_version="7")
    site.write("modules/shop/lib/facter/costly.rb", "Facter.add(:costly) { setcode { File.write('@OUT@/ran', '') } }")
    assert resources(compile_code(site, f"notify {{ 'n': message => {expression} }}"))["Notify[n]"]["message"]
    assert (site.out / "ran").exists() == gathers


def test_check_reports_each_fault_once_and_none_that_only_follow(site):
    done = site.run("check", site.write("site.pp", """
        class a (Integer $n = 'one', $needed) {
          $broken = nothing()
          notify { 'lost': message => [$broken, $n] }
          include absent, b
        }
        class b { if true { file { '/a': moed => 1, onwer => 2 } fail('first') fail('second') } }
        define d { fail('each') }
        include a
        d { ['1', '2']: require => [Notify['lost'], Class['absent'], Notify['never']] }
        """), status=1)
    for fault in ("parameter 'n'", "parameter 'needed'", "function 'nothing'", "class 'absent'", "attribute 'moed'",
                  "attribute 'onwer'", ": first", ": second", ": each"):
        assert done.output.count(fault) == 1, fault
    assert "resource 'Notify[never]'" in done.output
    assert "'Notify[lost]'" not in done.output and "$broken'" not in done.output


@pytest.mark.root
def test_root_refuses_a_manifest_that_others_can_write(site):
    path = site.write("modules/shop/manifests/init.pp", "class shop { }", mode=0o666)
    assert str(path) in compile_code(site, "include shop", status=1).stderr


def test_puppet_conf_fills_in_what_nothing_else_says(site, throwaway):
    site.write("code/modules/shop/manifests/init.pp", "class shop ($from) { notify { \"from ${from}\": } }")
    site.write("code/hiera.yaml", "version: 5")
    site.write("code/data/common.yaml", "shop::from: puppet.conf")
    site.write("hieradata/global.yaml", "shop::from: hieradata")
    site.write("puppet.conf", f"[main]\r\ncodedir = '{site.root}/code'\r\nstrict_variables = false\r\n"
                              "[agent]\r\nmodulepath = /nowhere\r\n[user]\r\n  strict_variables = true")
    throwaway("""
        install -D -m 644 puppet.conf /etc/puppet/puppet.conf
        "$AGENT" compile --class shop | grep -F 'from puppet.conf'
        "$AGENT" compile --class shop --hieradata hieradata | grep -F 'from hieradata'
        if "$AGENT" compile -e 'notice($unknown)'; then false; fi
        printf '[main]\\nnoop = true\\n' >/etc/puppet/puppet.conf
        "$AGENT" apply -e '' 2>&1 | grep -F 'Finished a dry run'
        """)


def test_the_environment_names_its_own_module_path(site, throwaway):
    site.write("code/environments/lab/environment.conf", "modulepath = site:$basemodulepath")
    site.write("code/environments/lab/site/role/manifests/init.pp", "class role { include shop }")
    site.write("code/modules/shop/manifests/init.pp",
               """class shop { notify { inline_template('<%= @environment %> <%= Puppet[:server] %>'): } }""")
    site.write("puppet.conf", f"codedir = {site.root}/code\nenvironment = lab\nserver = hub")
    throwaway("""
        install -D -m 644 puppet.conf /etc/puppet/puppet.conf
        "$AGENT" compile --class role | grep -F 'Notify[lab hub]'
        """)


def test_manifests_can_tell_a_dry_run(site):
    code = 'warning("noop: ${clientnoop} ${settings::noop}")'
    assert "noop: true true" in site.run("apply", "--dry-run", "-e", code).stderr
    assert "noop: false false" in site.run("apply", "-e", code).stderr


def test_deferred_values_are_resolved_before_anything_changes(site):
    site.configure(puppet_version="7")
    first = f"file {{ '{site.out}/a': content => Sensitive(Deferred('join', [[Deferred('$facts', [kernel]), 1]])) }}"
    done = site.run("apply", "-e", first + " notify { n: message => Deferred('missing') }", status=1)
    assert "Notify[n]: message: unknown function 'missing'" in done.stderr and not (site.out / "a").exists()
    site.run("apply", "-e", first)
    assert (site.out / "a").read_text() == "Linux1"


def test_a_deferred_function_cannot_declare_resources(site):
    site.configure(puppet_version="7")
    code = "class a {} notify { n: message => Deferred('include', [a]) }"
    assert "cannot declare resources" in site.run("apply", "-e", code, status=1).stderr


def step(name, command=None, **attributes):
    """An exec that appends its name to out/log."""
    return {"exec": {"title": name, "command": command or f"echo {name} >>out/log", **attributes}}


def applied(site, status=0):
    site.apply("shop", status=status)
    log = site.out / "log"
    return log.read_text().split() if log.exists() else []


def test_a_failed_step_skips_the_rest_even_across_one_that_is_left_out(site):
    site.define("shop", step("a"), step("b", "false"), {**step("c"), "when": "false"}, step("d"))
    assert applied(site, status=1) == ["a"]


def test_an_explicit_relationship_reorders_steps_and_the_chain_follows(site):
    site.define("shop", step("a", subscribe="Exec[d]", refreshonly=True), step("b", require="Exec[d]"),
                step("c"), step("d"), step("e"))
    assert applied(site) == ["c", "d", "a", "b", "e"]


def test_a_postponed_step_that_fails_still_skips_the_later_ones(site):
    site.define("shop", step("a", "false"), step("b", before="Exec[a]"), step("c"))
    assert applied(site, status=1) == ["b"]


def test_steps_that_require_each_other_are_a_cycle(site):
    site.define("shop", step("a", require="Exec[b]"), step("b", require="Exec[a]"))
    assert "cycle" in site.apply("shop", status=1).stderr


@pytest.mark.parametrize("seed", range(12))
def test_steps_follow_any_relationships_that_are_no_cycle(site, seed):
    chance = random.Random(seed)
    names = [f"s{number}" for number in range(12)]
    wanted = chance.sample(names, len(names))
    needs = {name: chance.sample(wanted[:index], min(index, chance.choice([0, 0, 1, 2])))
             for index, name in enumerate(wanted)}
    steps = [step(name, require=[f"Exec[{other}]" for other in needs[name]]) for name in names]
    site.define("base", *steps[:4])
    site.define("other", *steps[4:7], include=["base"])
    site.define("shop", *steps[7:], include=["other", "base"])
    order = applied(site)
    assert sorted(order) == sorted(names)
    assert all(order.index(other) < order.index(name) for name in names for other in needs[name])


def test_a_step_waits_for_the_contents_of_a_defined_type(site):
    site.write("modules/say/manifests/init.pp",
               'define say { exec { "echo ${title} >>out/log": provider => shell } }')
    site.define("shop", step("a"), {"say": {"title": "b"}}, step("c"))
    assert applied(site) == ["a", "b", "c"]


def test_a_failure_in_what_an_included_manifest_includes_skips_the_steps(site):
    site.write("modules/base/manifests/init.pp",
               "class base { include base::deep } class base::deep { exec { '/bin/false': } }")
    site.define("shop", step("a"), include=["base"])
    assert applied(site, status=1) == []


@pytest.mark.parametrize("install, expected", [(None, ["install", "configure", "restart"]), ("false", [])])
def test_a_step_may_notify_a_step_of_an_included_class(site, install, expected):
    site.define("base", step("install", install), step("restart", refreshonly=True))
    site.define("shop", step("configure", notify="Exec[restart]"), include=["base"])
    assert applied(site, status=1 if install else 0) == expected


def test_classes_may_include_each_other(site):
    site.define("base", step("base"), include=["shop"])
    site.define("shop", step("shop"), include=["base"])
    assert applied(site) == ["base", "shop"]


def test_a_manifest_can_declare_a_yaml_class(site):
    site.define("shop", {"notify": {"title": "port %{port}"}}, parameters={"port": {"type": "Integer"}})
    assert "Notify[port 80]" in resources(compile_code(site, "class { 'shop': port => 80 }"))


def test_an_unknown_variable_in_a_yaml_condition_is_an_error(site):
    site.define("shop", {**step("a"), "when": "$wiat"}, parameters={"wait": {"default": True}})
    assert "did you mean 'wait'" in site.apply("shop", status=1).stderr
