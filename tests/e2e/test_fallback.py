"""A run that needs something unsupported goes whole to the real Puppet, if agent.conf allows it."""

import json
import shutil

import pytest

pytestmark = pytest.mark.once


@pytest.fixture
def site(site, agent):
    site.write("hieradata/controller-0.yaml", "legacy::word: from the host's level\n")
    site.write("modules/legacy/manifests/init.pp", """
        class legacy (String $word, String $command = '/bin/true') {
          file { '@OUT@/first': content => $word }
          exec { $command: }
          file { '/etc/passwd': audit => 'mode' }
        }
    """)
    return site


def test_it_is_off_by_default(site):
    assert "'audit' is not supported" in site.apply("legacy", status=1).stderr
    assert not (site.out / "first").exists()


def test_an_ordinary_error_is_never_handed_over(site):
    site.configure(puppet_fallback=True)
    assert "Puppet" not in site.apply("legasy", status=1).stderr


def test_a_class_with_a_sandbox_is_never_handed_over(site, throwaway):
    site.configure(puppet_fallback=True, classes=[{"name": "legacy", "sandbox": "strict"}])
    assert "must have the sandbox 'strict'" in throwaway("agent apply --class legacy", status=1).stderr


def test_puppet_gets_the_same_data_and_its_success_clears_the_alarm(site, throwaway):
    site.configure(puppet_fallback=True)
    done = throwaway("agent apply --class legacy --config-uuid 013255f8-5568-4260-92c3-b91acbeeb274"
                     " --skip_tags unused --lastrunfile $PWD/out/last.yaml")
    assert "handing this run to Puppet, because" in done.stderr and "'audit'" in done.stderr
    assert "  filebucket: " in (site.out / "last.yaml").read_text()
    assert (site.out / "first").read_text() == "from the host's level"
    assert site.json("alarms") == []


def test_puppets_failure_is_the_runs(site, throwaway):
    site.configure(puppet_fallback=True, paths={"entry_manifest": site.write("entry.pp", "lookup('classes').include")})
    site.write("hieradata/global.yaml", "legacy::command: /bin/false\n")
    done = throwaway("agent apply --class legacy --config-uuid 013255f8-5568-4260-92c3-b91acbeeb274", status=1)
    assert "Puppet failed: '/bin/false' returned 1" in done.stderr
    assert "/bin/false" in site.json("alarms")[0]["reason_text"]


def test_a_lost_noop_is_not_handed_over(site, throwaway):
    site.configure(puppet_fallback=True)
    site.write("hieradata/hiera.yaml", "{version: 5, hierarchy: [{name: a, path: a.conf, data_hash: hocon_data}]}")
    site.write("hieradata/data/a.conf", "")
    site.write("site.pp", "file { '@OUT@/a': content => lookup(word, undef, undef, '') }")
    done = throwaway("echo 'noop: true' >/etc/puppet/puppet.conf; agent apply site.pp", status=1)
    assert "'noop' would be lost" in done.stderr and list(site.out.iterdir()) == []


def test_a_modules_secret_is_masked_and_a_step_that_is_left_out_keeps_the_alarm(site, throwaway):
    if not shutil.which("eyaml"):
        pytest.skip("needs hiera-eyaml")
    keys = {f"pkcs7_{half}_key": f"{site.root}/{half}.pem" for half in ("private", "public")}
    options = [f"--{name.replace('_', '-')}={path}" for name, path in keys.items()]
    site.run("secret", "createkeys", *options)
    sealed = site.run("secret", "encrypt", "-o", "string", *options, input="quiet-otter-77").stdout
    site.write("modules/db/data/a.eyaml", f"db::password: {sealed}")
    site.write("modules/db/hiera.yaml", json.dumps({"version": 5, "hierarchy": [
        {"name": "a", "path": "a.eyaml", "lookup_key": "eyaml_lookup_key", "options": keys}]}))
    site.configure(puppet_fallback=True)
    site.write("site.pp", UNSUPPORTED + "notice(\"it is ${lookup('db::password')}\") notify { a: schedule => never }")
    done = throwaway("agent apply site.pp --config-uuid first", status=1)
    assert "it is [redacted]" in done.stdout
    assert "not all applied, because of tags or a schedule" in done.stderr and len(site.json("alarms")) == 1


CONFINED = [{"name": "::Inner", "sandbox": "standard"}]
UNSUPPORTED = "$x = inline_template('<%= Puppet::Transaction.name %>') file { '@OUT@/before': content => '' }\n"


@pytest.fixture
def inner(site):
    site.configure(puppet_fallback=True)
    site.write("modules/inner/manifests/init.pp",
               "class inner { exec { '/bin/touch @OUT@/ran': unless => '/bin/touch @OUT@/guard; false' } }")


def assert_refused(site, command, name="inner", sandbox="standard"):
    report = json.loads(site.throwaway(f"agent apply --json {command}", status=1).stdout)
    assert report["error"]["message"].startswith(
        f"Puppet cannot take this run, since '{name}' must have the sandbox '{sandbox}': ")
    assert (report["state"], report["by_puppet"], list(site.out.iterdir())) == ("failed", False, [])


@pytest.mark.parametrize("reach, command", [
    ("include inner", "--class outer"),
    ("contain inner", "--class outer --dry-run"),
    ("class { 'inner': }", "-e 'include outer'"),
    ("class heir inherits inner {} include outer::heir", "site.pp"),
    ("lookup('classes').include", "site.pp"),
    ("define late { include join(['in', 'ner']) } outer::late { 'x': }", "site.pp"),
])
def test_a_confined_class_beyond_where_the_compile_stopped(site, inner, throwaway, reach, command):
    site.configure(classes=CONFINED)
    site.write("hieradata/global.yaml", "classes: [inner]\n")
    site.write("modules/outer/manifests/init.pp", f"class outer {{ {UNSUPPORTED} {reach} }}")
    site.write("site.pp", "include outer")
    assert_refused(site, command)


def test_the_main_class_can_be_confined(site, inner, throwaway):
    site.configure(classes=[{"name": "main", "sandbox": "strict"}])
    site.write("site.pp", UNSUPPORTED)
    assert_refused(site, "site.pp", name="main", sandbox="strict")


@pytest.mark.parametrize("fields, sandbox", [({"sandbox": "strict"}, "strict"), ({}, "standard")])
def test_a_modules_class_does_not_stand_in_for_a_confined_yaml_class(site, inner, throwaway, fields, sandbox):
    site.define("inner", {"exec": {"title": "true"}}, **fields)
    site.write("site.pp", UNSUPPORTED + "include inner")
    assert_refused(site, "site.pp", sandbox=sandbox)


def test_routes_cannot_take_the_check_away(site, inner, throwaway):
    site.configure(classes=CONFINED)
    site.write("site.pp", UNSUPPORTED + "include inner")
    done = throwaway("""
        echo 'apply: {catalog: {terminus: compiler}}' >/etc/puppet/routes.yaml
        agent apply site.pp""", status=1)
    assert "'inner' must have the sandbox" in done.stderr and list(site.out.iterdir()) == []


def test_a_puppet_that_cannot_load_the_check_applies_nothing(site, inner, throwaway):
    site.configure(classes=CONFINED)
    site.write("site.pp", UNSUPPORTED + "include inner")
    site.write("bin/puppet", '#!/bin/sh\nunset RUBYLIB\nexec /usr/bin/puppet "$@"\n', mode=0o755)
    assert "agent_guard" in throwaway("PATH=$PWD/bin:$PATH agent apply site.pp", status=1).stderr
    assert list(site.out.iterdir()) == []


def test_confined_classes_that_the_run_does_not_reach_stop_nothing(site, inner, throwaway):
    site.configure(classes=[*CONFINED, {"name": "legacy", "sandbox": "unconfined"}])
    site.define("unrelated", {"exec": {"title": "true"}}, sandbox="strict")
    site.write("site.pp", UNSUPPORTED + """
        if $facts['kernel'] == 'none' { include inner }
        include legacy
        exec { '/bin/echo "$RUBYLIB,$MANIFEST_AGENT_GUARD" >@OUT@/environment': }""")
    assert json.loads(throwaway("RUBYLIB=/own agent apply --json site.pp").stdout)["by_puppet"]
    assert sorted(path.name for path in site.out.iterdir()) == ["before", "environment", "first"]
    assert (site.out / "environment").read_text() == "/own,\n"


@pytest.mark.parametrize("removal, cause", [("rm /usr/bin/puppet", "there is no 'puppet' in the PATH"),
                                            ("ln -sf $AGENT /usr/bin/puppet", "is the agent's own command")])
def test_without_the_real_puppet_the_run_fails_and_says_why(site, throwaway, removal, cause):
    site.configure(puppet_fallback=True)
    site.write("site.pp", UNSUPPORTED)
    done = throwaway(f"{removal}\nagent apply site.pp", status=1, env={"AGENT": str(site.agent)})
    assert "there is no fallback (Puppet is not installed" in done.stderr and cause in done.stderr
    assert "not supported" in done.stderr and "handing this run" not in done.stderr
