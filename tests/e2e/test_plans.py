"""`agent apply --save-plan` and `--plan` on one host."""

import base64
import hashlib
import json
import subprocess

import pytest

from support.applies import on_host
from support.site import ROOT, Site, run, wait_until

CODE = """
    file { '@OUT@/conf': content => "port ${lookup('port')}\\n", mode => '0640' }
    ~> exec { 'reload': command => '/bin/echo reload >> @OUT@/reloads', refreshonly => true }
    file { '@OUT@/steady': content => 'steady' }
    file { '@OUT@/copy': source => 'puppet:///modules/app/copy' }
    file { '@OUT@/secret': content => Sensitive('hunter2') }
    file { '@OUT@/log': mode => '0600' }
    file { '@OUT@/zone': content => String($facts['zone']) }
    exec { 'once': command => '/bin/touch @OUT@/once', creates => '@OUT@/once' }
"""
ZONE = {"FACTER_zone": "east"}


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.iterdir()}


def save(site, *arguments, **options):
    return site.run("apply", "--dry-run", "--save-plan", "plan", *arguments, **options)


def apply(site, *arguments, **options):
    return site.run("apply", "--plan", "plan", *arguments, **options)


@pytest.fixture
def planned(site):
    site.write("hieradata/global.yaml", "port: 80\n")
    site.write("modules/app/files/copy", "first")
    for name in ("conf", "steady", "secret", "log"):
        site.write(f"out/{name}", name)
    save(site, site.write("site.pp", CODE).name, env=ZONE)
    return site


def test_a_plan_is_applied_from_anywhere_with_no_other_option_and_only_once(planned):
    site = planned
    assert (site.out / "conf").read_text() == "conf"
    site.write("out/log", "its content is not managed")
    site.write("hieradata/unread.yaml", "port: 1\n")
    assert site.json("apply", "--plan", "plan", "--dry-run", env=ZONE)["state"] == "planned"

    done = run(site.agent, "apply", "--plan", "../plan", "--json", "--junit", "report.xml", cwd=site.modules, env=ZONE)
    result = json.loads(done.stdout)
    assert (result["state"], result["run"], result["counts"]["changed"]) == ("applied", 1, 7)
    assert (site.out / "conf").read_text() == "port 80\n" and (site.out / "reloads").read_text() == "reload\n"
    assert (site.modules / "report.xml").exists()
    assert "Exec[once] would no longer run" in apply(site, status=1, env=ZONE).stderr


@pytest.mark.parametrize("name, content, mode, named", [
    ("hieradata/global.yaml", "port: 81\n", 0o644, "global.yaml' has changed"),
    ("hieradata/global.yaml", "port: [\n", 0o644, "global.yaml' has changed; a dry run now fails"),
    ("hieradata/controller.yaml", "port: 80\n", 0o644, "controller.yaml' has changed"),
    ("modules/app/files/copy", "second", 0o644, "files/copy' has changed"),
    ("site.pp", CODE + "notify { 'more': }", 0o644, "Notify[more] is a new step"),
    ("out/conf", "edited", 0o644, "out/conf' has changed in content"),
    ("out/conf", "conf", 0o666, "out/conf' has changed in mode"),
    ("out/secret", "edited", 0o644, "out/secret' has changed in content"),
    ("out/steady", "edited", 0o644, "out/steady] would now change 'content'"),
    ("out/copy", "first", 0o644, "out/copy' has changed from absent to file"),
    ("out/once", "", 0o644, "Exec[once] would no longer run"),
])
def test_what_has_moved_is_named_and_nothing_changes(planned, name, content, mode, named):
    planned.write(name, content, mode)
    before = contents(planned.out)
    result = planned.json("apply", "--plan", "plan", "--config-uuid", "u1", status=1, env=ZONE)
    assert named in result["error"]["details"] and result["run"] is None
    assert contents(planned.out) == before
    assert not (planned.root / "state/state.db").exists()


def test_a_value_that_a_fact_drives_binds(planned):
    assert "out/zone] has another value for 'content'" in apply(planned, status=1, env={"FACTER_zone": "west"}).stderr


def test_the_file_is_private_shows_the_changes_and_holds_no_secret(site):
    code = site.expand("file { '@OUT@/a': content => Sensitive('hunter2') } file { '@OUT@/b': content => 'open' }")
    site.write("plan", "older", 0o644)
    save(site, input=code)
    text = (site.root / "plan").read_text()
    plan = json.loads(text)
    assert (site.root / "plan").stat().st_mode & 0o777 == 0o600
    assert "+open" in plan["steps"][1]["changes"][0]["diff"]
    everything = text.encode() + base64.b64decode(plan["sealed"])
    for trace in (b"hunter2", hashlib.sha256(b"hunter2").hexdigest().encode(), b"content => "):
        assert trace not in everything

    site.write("plan", b"\xef\xbb\xbf" + json.dumps(plan, indent=1, sort_keys=True).replace("\n", "\r\n").encode())
    apply(site)
    assert (site.out / "a").read_text() == "hunter2"


def test_a_bad_plan_is_refused_with_its_cause(planned, tmp_path_factory):
    site = planned
    text = (site.root / "plan").read_text()
    other = Site(tmp_path_factory.mktemp("other"), site.agent)
    assert "made on another host" in other.run("apply", "--plan", site.root / "plan", status=1).stderr
    for content, cause in [(text[:200], "it is damaged or is no plan"), ("", "is no plan"), ("[]", "it is no plan"),
                           (text.replace("port 80", "port 81"), "it has been edited"),
                           (text.replace('"sealed": "', '"sealed": "?'), "it is damaged"),
                           (text.replace('"version": 1', '"version": 2'), "another version"),
                           (text.replace("host plan", "fleet plan"), "it is for 'agent fanout --plan'")]:
        site.write("plan", content.encode())
        assert cause in apply(site, status=1, env=ZONE).stderr
    assert "No such file" in site.run("apply", "--plan", "none", status=1).stderr
    assert (site.out / "conf").read_text() == "conf"


def test_no_plan_comes_of_a_run_that_is_real_fails_or_would_go_to_puppet(site):
    assert "needs --dry-run" in site.run("apply", "-e", "", "--save-plan", "plan", status=64).stderr
    assert "no plan was saved" in save(site, "-e", "fail('no')", status=1).stderr
    assert "it is a directory" in site.run("apply", "-e", "", "--noop", "--save-plan", "out", status=1).stderr
    site.configure(puppet_fallback=True)
    refused = save(site, "-e", "file { '/a': staging_location => '/b' }", status=1)
    assert "staging_location" in refused.stderr and not (site.root / "plan").exists()


def test_a_change_that_only_an_earlier_step_brings_about_is_not_made(site):
    for name in ("source", "kept"):
        site.write(f"out/{name}", "old")
    save(site, site.write("site.pp", """
        Exec { path => '/bin' }
        exec { 'first': command => 'cd @OUT@; touch flag; echo new | tee source kept made', provider => shell }
        exec { 'guarded': command => 'touch @OUT@/guarded', onlyif => 'test -e @OUT@/flag' }
        exec { 'refreshed': command => 'touch @OUT@/refreshed', onlyif => 'test -e @OUT@/flag',
               refreshonly => true, subscribe => Exec[first] }
        exec { 'idle': command => 'false', onlyif => 'false', refreshonly => true, subscribe => Exec[first] }
        exec { 'needless': command => 'false', creates => '@OUT@/flag' }
        file { '@OUT@/copy': source => '@OUT@/source' }
        file { '@OUT@/hidden': source => Sensitive('@OUT@/source') }
        file { '@OUT@/kept': content => 'old' }
        file { '@OUT@/made': content => 'as shown', mode => '0600' }
    """))
    steps = site.json("apply", "--plan", "plan", status=1)["steps"]
    assert [step["status"] for step in steps] == [
        "changed", "failed", "failed", "changed", "unchanged", "failed", "failed", "failed", "changed"]
    assert all("the plan did not show this" in step["error"]["message"] for step in steps if step["error"])
    assert {name: text for name, (text, _) in contents(site.out).items()} == {
        "flag": b"", "source": b"new\n", "kept": b"new\n", "made": b"as shown"}


def test_a_catalog_that_differs_only_in_the_real_run_takes_no_step(site):
    save(site, site.write("site.pp", """
        file { '@OUT@/first': content => 'a' }
        unless $clientnoop { file { '@OUT@/hidden': content => 'b' } }
    """))
    assert "hidden] is a new step" in apply(site, status=1).stderr
    assert not contents(site.out)


def test_edits_of_one_file_are_applied_and_bound_to_the_rest_of_it(site):
    conf = site.write("out/conf", "port=1\n")
    site.define("edit", {"file_line": {"title": "port", "path": conf, "line": "port=2", "match": "^port="}},
                {"file_line": {"title": "more", "path": conf, "line": "more=1"}})
    site.define("other", {"notify": {"title": "other"}})
    save(site, "--class", "edit", "--config-uuid", "u1", "--strict", "error", "--strict_variables")
    assert "made for other classes" in apply(site, "--class", "other", status=1).stderr
    conf.write_text("port=3\n")
    assert "conf' has changed in content" in apply(site, status=1).stderr
    conf.write_text("port=1\n")
    apply(site, "--detailed-exitcodes", status=2)
    assert conf.read_text() == "port=2\nmore=1\n" and site.json("status")["config_applied"] == "u1"


@pytest.mark.parametrize("work", [("--class", "app"), ()])
def test_a_site_binds_by_its_digest_as_a_folder_or_as_a_pack(site, work):
    site.write("repo/hieradata/global.yaml", """
        class_definitions:
          app: {steps: [{file: {title: "@OUT@/banner", source: "puppet:///modules/app/banner"}}]}
    """)
    site.write("repo/modules/app/files/banner", "hello")
    site.write("repo/manifests/site.pp", "include app")
    run(site.agent, "site", "pack", "repo", "--output", "repo.site", cwd=site.root)
    save(site, "--site", "repo", *work)
    site.write("repo/README", "unread")
    assert "holds: in the site, 'README' is new\n" in apply(site, status=1).stderr

    save(site, "--site", "repo.site", *work)
    apply(site)
    assert (site.out / "banner").read_text() == "hello"


def test_the_plan_is_checked_once_the_run_before_it_has_ended(site):
    save(site, "-e", site.expand("file { '@OUT@/conf': content => 'planned' }"))
    site.define("slow", {"exec": {"title": "wait", "command": site.expand(
        "cd @OUT@; touch began; until test -e go; do sleep 0.02; done; echo other > conf")}})
    start = [site.agent, "apply", "--config", site.config]
    log = site.root / "waiting.log"
    with subprocess.Popen([*start, "--class", "slow"], stdout=subprocess.DEVNULL), log.open("w") as output:
        try:
            wait_until((site.out / "began").exists)
            bound = subprocess.Popen([*start, "--plan", site.root / "plan"], stdout=output, stderr=output)
            wait_until(lambda: "Waiting for the run" in log.read_text())
        finally:
            (site.out / "go").touch()
        assert bound.wait() == 1
    assert "conf' has changed from absent to file" in log.read_text()


def test_a_deferred_value_binds_before_the_run_and_at_its_turn(site):
    site.configure(puppet_version="8")
    token = site.write("out/token", "old")
    site.write("out/setting", "A=1")
    save(site, site.write("site.pp", """
        file { '@OUT@/token': content => 'new' }
        -> exec { 'use': command => '/bin/touch @OUT@/used', environment => Deferred('file', ['@OUT@/setting']) }
        -> file { '@OUT@/copy': content => Deferred('file', ['@OUT@/token']) }
    """))
    site.write("out/setting", "A=2")
    assert "Exec[use] has another value for 'environment'" in apply(site, status=1).stderr
    site.write("out/setting", "A=1")
    assert "copy] has another value for 'content'" in apply(site, status=1).stderr
    assert token.read_text() == "new" and not (site.out / "copy").exists()


@pytest.mark.once
def test_packages_share_a_transaction_only_for_what_was_shown(site, throwaway_host):
    site.write("packages", "one 1\none 2\ntwo 1\nthree 1\n")
    site.write("site.pp", """
        exec { '/usr/bin/dpkg -r three': }
        package { 'one': ensure => latest; 'two': ; 'three': }
    """)
    on_host(site, f"""
    python3 -B {ROOT}/tests/support/debs.py <packages
    dpkg -i /repository/three_1.deb
    agent apply site.pp --dry-run --save-plan plan
    dpkg -i /repository/one_1.deb
    if agent apply --plan plan 2>errors; then false; fi
    grep -F "Package[one] would change 'ensure' from another state" errors
    agent apply site.pp --dry-run --save-plan plan
    if agent apply --plan plan 2>errors; then false; fi
    grep -F "did not show this: Package[three] would now change 'ensure'" errors
    is "$(dpkg -l one two three | awk '/^ii/ {{ print $2, $3 }}' | xargs)" 'one 2 two 1'
    """)


@pytest.mark.once
def test_what_a_package_brings_to_a_fresh_host_is_made_as_declared(site, throwaway_host):
    site.write("packages", "web 1; postinst: cp /bin/true /usr/bin/webctl && touch /run/web /etc/made-up/sample\n")
    site.write("site.pp", """
        package { 'web': }
        -> file { '/etc/made-up/sample': ensure => absent;
                  '/opt/web': ensure => directory, recurse => true, purge => true }
        -> exec { 'set up': command => '/bin/touch /run/set-up', onlyif => '/usr/bin/webctl' }
        -> service { 'web': ensure => stopped, provider => base, status => 'test -e /run/web', stop => 'rm /run/web' }
    """)
    on_host(site, f"""
    python3 -B {ROOT}/tests/support/debs.py <packages
    fails agent apply site.pp --dry-run
    agent apply site.pp --dry-run --save-plan plan 2>output
    says "Could not find command '/usr/bin/webctl'"
    agent apply --plan plan --dry-run
    agent apply --plan plan
    is "$(ls /opt/web /etc/made-up/sample /run/web /run/set-up | xargs)" '/run/set-up /opt/web:'
    """)


@pytest.mark.once
def test_the_password_that_is_to_be_replaced_binds(site, throwaway_host):
    on_host(site, """
    useradd --password first someone
    agent apply -e "user { 'someone': password => Sensitive('planned') }" --dry-run --save-plan plan
    usermod --password second someone
    fails agent apply --plan plan 2>output
    says "User[someone] would change 'password' from another state"
    usermod --password first someone
    agent apply --plan plan
    """)


def test_a_step_whose_provider_an_earlier_one_brings_is_shown_as_changing(site):
    site.write("modules/tool/lib/puppet/type/gadget.rb", "Puppet::Type.newtype(:gadget) { ensurable; newparam(:name) }")
    site.write("modules/tool/lib/puppet/provider/gadget/plain.rb", """
        Puppet::Type.type(:gadget).provide(:plain) do
          commands :tool => '@OUT@/tool'
          def exists?; File.exist?(resource[:name]); end
          def create; tool(resource[:name]); end
        end
    """)
    gadget = "gadget { '@OUT@/made': ensure => present }"
    assert "no plan was saved" in save(site, "-e", site.expand(gadget), status=1).stderr
    code = site.expand("file { '@OUT@/tool': source => '/bin/touch', links => follow, mode => '0755' } -> " + gadget)
    assert "/ensure: would be as declared" in save(site, "-e", code).stdout
    apply(site)
    assert (site.out / "made").exists()


def test_the_content_of_a_file_that_is_to_be_purged_binds(site):
    stray = site.write("out/stray", "old")
    save(site, "-e", site.expand("file { '@OUT@': ensure => directory, recurse => true, purge => true }"))
    stray.write_text("precious")
    assert "stray' has changed in content" in apply(site, status=1).stderr
    stray.write_text("old")
    apply(site)
    assert not stray.exists()
