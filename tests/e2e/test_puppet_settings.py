"""Puppet's settings, from puppet.conf and as options: docs/puppet-settings.md."""

import json
import stat

import pytest
import yaml

UUID = "013255f8-5568-4260-92c3-b91acbeeb274"
TWO_FILES = "file { '@OUT@/a': content => 'a', tag => one } file { '@OUT@/b': content => 'b', tag => two }"


def conf(site, text):
    """The options that make a run read this puppet.conf."""
    site.write("etc/puppet.conf", text)
    return ["--confdir", site.root / "etc", "--publicdir", site.root / "public", "--statedir", site.root / "public",
            "--hieradata", site.hieradata, "--modulepath", site.modules]


def made(site):
    return sorted(path.name for path in site.out.iterdir())


def summary(site):
    return yaml.safe_load((site.root / "public/last_run_summary.yaml").read_text())


def test_each_form_of_an_option_wins_over_the_file(site):
    options = conf(site, "[main]\nserver = file\nreport = true\nruninterval = 1h\nca_server = ca.$server\n")
    code = "warning(\"${settings::ca_server} ${settings::report} ${$settings::runinterval + 1} ${settings::splay}\")"
    assert "ca.file true 3601 false" in site.run("compile", *options, "-e", code).stderr
    done = site.run("compile", *options, "--server", "a", "--no-report", "--runinterval=2m", "--splay=true", "-e", code)
    assert "ca.a false 121 true" in done.stderr and "the setting 'splay' has no effect here" in done.stderr


@pytest.mark.parametrize("text, complaint", [
    ("[main]\nnoop = yes", "puppet.conf: noop must be true or false, not 'yes'"),
    ("[main]\nnoop: true", "puppet.conf:2: this line is no [section]"),
    ("prerun_command /bin/gate --for=all", "so the setting 'prerun_command' would be lost"),
    ("[agent]\n[main\nskip_tags = one", "puppet.conf:2: this line is no [section]"),
    ("use_cached_catalog = true\ncatalog_cache_terminus = json", "holds this host to a cached catalog"),
    ("http_proxy_port =", "http_proxy_port must be a whole number"),
    ("[user]\nfacts_terminus = yaml", "the setting 'facts_terminus = yaml' is not supported"),
    ("node_terminus = ldap", "the setting 'node_terminus = ldap' is not supported"),
    ("environment = lab", "there is no environment 'lab'"),
    ("server = $ca_server", "a setting refers to itself"),
])
def test_a_bad_or_refused_setting_stops_the_run(site, text, complaint):
    assert complaint in site.apply_code(TWO_FILES, *conf(site, text), "--puppet-version", "7", status=1).stderr
    assert made(site) == [] and summary(site)["resources"]["failed"] == 1


@pytest.mark.parametrize("text, warning", [
    ("[main]\nserver puppet\ntags = one", "puppet.conf:2: this line is no [section]"),
    ("tags = one\n[agent]\nnoop: true\nskip_tags = one", "puppet.conf:3: this line is no [section]"),
    ("tags = one\nuse_cached_catalog = true", "'use_cached_catalog' has no effect here"),
    ("tags = one\nhttp_proxy_port =", "puppet.conf: http_proxy_port must be a whole number"),
    ("tags = one\npreprocess_deferred = no", "puppet.conf: preprocess_deferred must be true or false"),
])
def test_a_mistake_that_puppet_goes_past_is_a_warning_and_the_rest_holds(site, text, warning):
    done = site.apply_code(TWO_FILES, *conf(site, text), "--puppet-version", "5.5", status=2)
    assert done.stderr.count(warning) == 1 and made(site) == ["a"]


def test_a_bad_value_in_the_file_does_not_stop_classes(site):
    site.define("app", {"file": {"title": "@OUT@/a", "content": "a"}})
    options = conf(site, "[main]\nhttp_proxy_port =\ndigest_algorithm = crc\n")
    assert "digest_algorithm" in site.run("apply", "--class", "app", *options, "--digest_algorithm=x", status=1).stderr
    assert made(site) == []
    done = site.run("apply", "--class", "app", *options)
    assert done.stderr.count("http_proxy_port must be a whole number, not ''; using the default") == 1
    assert made(site) == ["a"]
    site.run("check", "--class", "app", *options)
    site.write("hieradata/global.yaml", "word: found")
    assert "found" in site.run("lookup", "word", *options).stdout


@pytest.mark.parametrize("link", ["hiera.yaml", "production"])
def test_a_link_to_puppets_data_that_leads_nowhere_stops_the_run(site, link):
    site.write("etc/puppet.conf", "codedir = $confdir\nenvironmentpath = $confdir")
    (site.root / "etc" / link).symlink_to("gone")
    done = site.run("compile", "--confdir", site.root / "etc", "-e", "lookup(word, undef, undef, '')", status=1)
    assert str(site.root / "etc" / link) in done.stderr


def test_an_unknown_setting_is_warned_of(site):
    done = site.apply_code("", *conf(site, b"\xef\xbb\xbf[main]\r\nnooop = true\r\n[agent]\r\ntasks = true\r\n[Main]"))
    assert "[Main] is not one of Puppet's sections" in done.stderr
    assert "'nooop' is not one of Puppet's settings; did you mean 'noop'?" in done.stderr


def test_noop_makes_a_dry_run_and_settles_nothing(site):
    options = conf(site, "[main]\nnoop = true\n")
    manifest = site.write("site.pp", TWO_FILES)
    assert site.json("apply", *options, manifest)["state"] == "planned"
    assert summary(site)["events"] == {"failure": 0, "success": 0, "noop": 2, "total": 2}
    assert "sets noop" in site.run("apply", *options, manifest, "--config-uuid", UUID, status=1).stderr
    site.run("apply", *options, manifest)
    assert made(site) == [] and len(site.json("alarms")) == 1
    site.run("apply", *options, manifest, "--no-noop", "--config-uuid", UUID)
    assert made(site) == ["a", "b"] and site.json("alarms") == []


def test_noop_lets_an_exempt_step_through_in_a_recorded_run(site):
    options = conf(site, "noop = true\npostrun_command = echo $$ >>@OUT@/calls")
    code = """class gate { file { '@OUT@/a': content => "${settings::noop} ${clientnoop}", noop => false } }
              include gate
              file { '@OUT@/b': content => 'b' }
              exec { '/bin/touch @OUT@/c': refreshonly => true, subscribe => Class['gate'] }"""
    site.apply_code(code, *options, "--dry-run")
    assert "is not applied either" in site.apply_code(code, *options, "--noop").stderr
    assert made(site) == ["calls"]
    report = site.json("apply", *options, "-e", site.expand(code))
    assert (report["dry_run"], report["run"]) == (False, 1)
    assert (report["counts"]["changed"], report["counts"]["would_change"]) == (1, 2)
    assert made(site) == ["a", "calls"] and (site.out / "a").read_text() == "true true"
    assert len((site.out / "calls").read_text().split()) == 2
    site.run("rollback", "1")
    assert made(site) == ["calls"]


@pytest.mark.parametrize("setting", ["prerun_command", "postrun_command"])
def test_a_failed_command_leaves_the_alarm_raised(site, setting):
    site.define("app", {"file": {"title": site.out / "a", "content": "a"}})
    site.apply("app", "--config-uuid", UUID, f"--{setting}", "/bin/false", status=1)
    assert len(site.json("alarms")) == 1
    site.apply("app", f"--{setting}", "/bin/false", status=1)
    assert len(site.json("alarms")) == 1


def test_the_files_log_binds_no_dry_run_and_stops_no_run(site):
    options = conf(site, "logdest = @OUT@/log\nlog_level = err")
    assert "(noop)" in site.apply_code(TWO_FILES, *options, "--dry-run").stdout
    assert made(site) == []
    assert "cannot open the log" in site.apply_code(TWO_FILES, *conf(site, "logdest = @OUT@/no/log"), status=2).stderr


@pytest.mark.once
def test_the_hosts_commands_and_files_are_for_roots_real_runs(site, throwaway):
    site.write("puppet.conf", "vardir = /var/lib/puppet\nlogdest = /var/log/run.log\nwrite_catalog_summary = true\n"
                              "lastrunfile = /var/log/run.yaml\nprerun_command = touch /var/log/run.pre")
    throwaway("""
        mkdir -p /etc/puppet; cp puppet.conf /etc/puppet
        install $AGENT /usr/local/bin/agent
        install -d -o nobody /srv/home; cd /srv/home
        echo 'paths = { state = "/srv/home/state"; };' >agent.conf
        setpriv --reuid nobody --regid nogroup --clear-groups /usr/local/bin/agent apply --config agent.conf -e '' 2>err
        test ! -s err
        for trial in --dry-run --rehearse; do $AGENT apply -e '' $trial; done
        test -z "$(find /var/log -name 'run.*')"
        $AGENT apply -e ''
        ls /var/log/run.{log,yaml,pre}""")


@pytest.mark.once
def test_a_dry_run_that_goes_to_puppet_changes_nothing(site, throwaway):
    site.configure(puppet_fallback=True)
    site.write("puppet.conf", "[main]\nprerun_command = /bin/touch @OUT@/before\nlastrunfile = @OUT@/last.yaml")
    site.write("site.pp", "file { '/etc/passwd': audit => 'mode' } file { '@OUT@/a': content => 'a', noop => false }")
    done = throwaway("cp puppet.conf /etc/puppet; agent apply --dry-run site.pp")
    assert "handing this run to Puppet" in done.stderr and "/a]/ensure" in done.stdout
    assert made(site) == []


def test_tags_limit_a_run_and_fail_a_request(site):
    site.configure(puppet_fallback=True)
    options = conf(site, "tags = one, three\n")
    manifest = site.write("site.pp", TWO_FILES)
    assert "leave out File[" in site.run("apply", *options, manifest, "--config-uuid", UUID, status=1).stderr
    assert made(site) == []
    site.run("apply", *options, manifest)
    assert made(site) == ["a"] and len(site.json("alarms")) == 1
    site.run("apply", *options, manifest, "--tags", "")
    assert made(site) == ["a", "b"]


def test_classes_alone_are_not_bound_by_the_file_and_say_so(site):
    site.define("app", {"file": {"title": site.out / "a", "content": "a"}})
    done = site.apply("app", *conf(site, "noop = true\nprerun_command = /bin/false\ntasks = true"))
    assert "hold only when a manifest is run: noop, prerun_command, tasks" in done.stderr
    assert made(site) == ["a"] and not (site.root / "public").exists()


@pytest.mark.once
def test_noop_fails_a_request_to_the_daemon(site, throwaway):
    site.write("modules/app/manifests/init.pp", "class app { file { '@OUT@/a': content => 'a' } }")
    site.configure(paths={"entry_manifest": site.write("entry.pp", "lookup('classes').include")})
    site.write("hieradata/global.yaml", "a: 1")
    done = throwaway("""
        mkdir -p /etc/puppet; echo 'noop = true' >/etc/puppet/puppet.conf
        agent serve &
        await_daemon
        agent request --class app --wait""", status=1)
    assert "sets noop, so nothing was applied" in done.output
    assert made(site) == [] and len(site.json("alarms")) == 1


@pytest.mark.parametrize("before, after, option, files, status", [
    ("true", "true", "--no-noop", ["a", "after", "b", "before"], 2),
    ("false", "true", "--no-noop", ["after", "before"], 1),
    ("true", "false", "--no-noop", ["a", "after", "b", "before"], 1),
    ("true", "true", "--noop", ["after", "before"], 0),
    ("true", "true", "--dry-run", [], 0),
])
def test_the_commands_around_a_run(site, before, after, option, files, status):
    options = conf(site, f"prerun_command = touch @OUT@/before; {before}\npostrun_command = touch @OUT@/after; {after}")
    site.apply_code(TWO_FILES, *options, option, status=status)
    assert made(site) == files
    if option == "--dry-run":
        assert not (site.root / "public").exists()
    else:
        assert summary(site)["resources"]["failed"] == (status == 1)


@pytest.mark.parametrize("version, mode, has_application", [("5.5", 0o644, False), ("8", 0o640, True)])
def test_a_failed_compile_leaves_a_summary_that_says_so(site, version, mode, has_application):
    site.apply_code("fail('no')", *conf(site, ""), "--puppet-version", version, status=1)
    found = summary(site)
    assert (found["version"]["config"], found["resources"]["failed"], found["events"]["failure"]) == (None, 1, 1)
    assert ("application" in found) == has_application
    assert stat.S_IMODE((site.root / "public/last_run_summary.yaml").stat().st_mode) == mode


def test_what_a_run_leaves_and_prints(site):
    options = conf(site, "lastrunfile = @OUT@/last.yaml { owner = root, mode = 604 }\nlog_level = warning\n")
    done = site.apply_code("class app { notify { 'a': } } include app", *options, "--summarize",
                           "--write-catalog-summary", status=2)
    assert "Notice" not in done.stdout and "Resources:\n          Changed: 1\n" in done.stdout
    assert stat.S_IMODE((site.out / "last.yaml").stat().st_mode) == 0o604
    assert (site.root / "public/classes.txt").read_text() == "settings\napp\n"
    assert (site.root / "public/resources.txt").read_text() == "notify[a]\n"


def test_a_manifest_on_stdin(site):
    site.run("apply", input=site.expand("\ufeff" + TWO_FILES + "\r\n"))
    assert made(site) == ["a", "b"]
    assert "NUL" in site.run("apply", "-", input="n\0o\0", status=1).stderr
    assert "name what to apply" in site.run("apply", input="", status=64).stderr


@pytest.fixture
def environments(site):
    for name in ("production", "lab"):
        site.write(f"envs/{name}/environment.conf", "modulepath = site\nmanifest = main.pp")
        site.write(f"envs/{name}/main.pp", f"node 'n1' {{ notify {{ 'n1 in {name}': }} }} node default {{ }}")
        site.write(f"envs/{name}/hiera.yaml", "{version: 5, hierarchy: [{name: a, path: '%{role}.yaml'}]}")
        site.write(f"envs/{name}/data/web.yaml", f"base::word: {name}")
        site.write(f"envs/{name}/site/base/manifests/init.pp",
                   "class base ($word, $port = 1) { notify { \"${word} ${port} ${role} ${kernel}\": } }")
        site.write(f"envs/{name}/site/app/manifests/init.pp", "class app ($size = 0) { include base }")
    return ["--environmentpath", "envs", "--codedir", "envs", "--confdir", "envs"]


def notices(done):
    return [each["title"] for each in json.loads(done.stdout)["resources"] if each["type"] == "Notify"]


def test_an_environment_has_its_own_manifest(site, environments):
    assert notices(site.run("compile", *environments, "-E", "lab", "--node_name_value", "n1")) == ["n1 in lab"]
    assert notices(site.run("compile", *environments, "-E", "production", "--node_name_fact", "mine",
                            env={"FACTER_mine": "n1"})) == ["n1 in production"]


def classifier(site, answer, mode=0o755):
    site.write("answer", answer)
    program = site.write("enc", f'#!/bin/sh\necho "$@" >{site.root}/asked\ncat {site.root}/answer\n', mode=mode)
    return ["--node_terminus", "exec", "--external_nodes", f"{program} --flag"]


def test_a_classifier_gives_classes_variables_and_the_environment(site, environments):
    options = classifier(site, """
        classes: {app: {size: 2}, base: {port: 80}}
        parameters: {role: web, kernel: mine}
        environment: lab""")
    done = site.run("compile", *environments, *options, "--certname", "n1", "--include_legacy_facts")
    assert notices(done) == ["n1 in lab", "lab 80 web mine"]
    assert (site.root / "asked").read_text() == "--flag n1\n"


@pytest.mark.parametrize("answer, complaint", [
    ("", "printed nothing"), ("[a]", "must be a map"), ("classes: [[a]]", "a class must be a name"),
    ("classes: [nope]", "nope"), ("environment: nope", "there is no environment 'nope'"),
])
def test_a_bad_answer_stops_the_run(site, answer, complaint):
    assert complaint in site.apply_code(TWO_FILES, *classifier(site, answer), status=1).stderr
    assert made(site) == []


def test_the_answer_is_an_input_of_the_run(site):
    for answer in ("parameters: {a: 1}", "parameters: {a: 2}", "parameters: {a: 1}"):
        site.apply_code("", *classifier(site, answer), "--config-uuid", UUID)
    first, second, third = (each["inputs"] for each in site.json("runs"))
    assert first == third != second


@pytest.mark.once
def test_root_refuses_a_classifier_that_others_can_write(site, throwaway):
    options = classifier(site, "classes: []", mode=0o777)
    assert str(site.root / "enc") in site.apply_code("", *options, status=1).stderr
    assert not (site.root / "asked").exists()


@pytest.mark.once
def test_the_layout_of_puppets_own_packages(site, throwaway):
    site.write("up/code/environments/production/hiera.yaml", "version: 5")
    site.write("up/code/environments/production/data/common.yaml", "app::word: upstream")
    site.write("up/puppet/puppet.conf", "[main]\nnoop = true")
    site.write("app/manifests/init.pp", "class app ($word = 'default') { file { '@OUT@/a': content => $word } }")
    throwaway("""
        apply() { "$AGENT" apply -e 'include app' "$@" >log 2>&1; }
        mkdir -p /etc/puppet/code /opt/puppetlabs/puppet/modules
        cp -r up /etc/puppetlabs; cp -r app /opt/puppetlabs/puppet/modules
        apply; test ! -e out/a
        apply --no-noop; grep -x upstream out/a
        test -n "$(find /opt/puppetlabs -name last_run_summary.yaml)"

        echo '{version: 5, defaults: {datadir: /srv}, hierarchy: []}' >/etc/puppet/hiera.yaml
        if apply; then false; fi; grep "both /etc/puppet and /etc/puppetlabs hold a site" log
        rm /etc/puppet/hiera.yaml

        mkdir /etc/puppet/code/modules; cp -r app /etc/puppet/code/modules
        if apply; then false; fi; grep "both /etc/puppet and /etc/puppetlabs hold a site.*'noop'" log
        apply --confdir /etc/puppetlabs/puppet --no-noop; grep -x upstream out/a
        : >/etc/puppetlabs/puppet/puppet.conf
        apply; grep -x default out/a; grep "Warning: '/etc/puppetlabs/puppet/puppet.conf' is not read" log
        """)


def test_ruby_is_told_noop_during_a_check(site):
    code = """warning(inline_template('<%= Puppet[:noop] %> <%= Puppet[:node_name_value] %>'), $settings::noop)"""
    assert "true n1 false" in site.run("check", "--certname", "n1", "-e", code).output
