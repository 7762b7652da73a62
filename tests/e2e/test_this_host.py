"""The host's name, personality and labels in a site's own hiera.yaml, and in its classes."""

import pytest
from support.daemon import Daemon
from support.site import wait_until

KEYS = ("c::host", "c::zone", "c::role")


def levels(site, *paths):
    site.write("hieradata/hiera.yaml", "version: 5\nhierarchy:\n" + "".join(
        f'  - {{name: l{number}, path: "{path}"}}\n' for number, path in enumerate((*paths, "common.yaml"))))


@pytest.fixture
def site(site, agent):
    site.configure(host={"name": "one", "personalities": ["web", "db"], "labels": ["zone=a", "rack=r/1"]})
    levels(site, "hosts/%{this_host.name}.yaml", "%{this_host.labels.zone}/zone.yaml",
           "roles/%{this_host.personality}.yaml")
    for name, key in (("hosts/one", "host"), ("hosts/two", "host"), ("a/zone", "zone"), ("b/zone", "zone"),
                      ("roles/web", "role"), ("roles/db", "role")):
        site.write(f"hieradata/data/{name}.yaml", f"c::{key}: {name}\n")
    site.write("hieradata/data/common.yaml", """
        c::host: none
        c::zone: none
        c::role: none
        class_definitions:
          c:
            parameters: {host: {}, zone: {}, role: {}}
            steps:
              - file: {title: @OUT@/c, content: "%{host} %{zone} %{role}"}
    """)
    return site


def found(site, *options):
    return " ".join(site.json("lookup", *KEYS, *options).values())


def test_settings_and_options_choose_the_levels(site):
    other = ("--host", "two", "--personality", "db", "--label", "zone=b")
    assert found(site) == "hosts/one a/zone roles/web"
    assert found(site, *other) == "hosts/two b/zone roles/db"
    assert found(site, "--label", "", "--personality", "") == "hosts/one none none"
    assert "/zone.yaml" not in site.run("lookup", "c::zone", "--explain", "--label", "").stdout
    assert "hosts/two b/zone roles/db" in site.run("compile", "--class", "c", *other).stdout
    assert site.apply("c", *other).stderr == ""
    assert (site.out / "c").read_text() == "hosts/two b/zone roles/db"


def test_classes_see_them(site):
    site.write("hieradata/data/hosts/one.yaml", """
        class_definitions:
          d:
            steps:
              - notify: {title: "%{this_host.name} in %{this_host.labels.rack} is %{this_host.personality}"}
                when: $this_host['personality'] == web
    """)
    assert "one in r/1 is web" in site.apply("d").stdout
    assert "r/1" not in site.apply("d", "--personality", "db").stdout


def test_the_personality_is_a_fact_only_where_a_level_names_it_so(site):
    code = "notice([$facts['personality'], 'personality' in $facts, defined('$personality')])"
    assert "[, false, false]" in site.run("apply", "-e", code).output
    levels(site, "roles/%{::personality}.yaml")
    assert "[web, true, true]" in site.run("apply", "-e", code).output
    assert "personality" not in site.json("facts")


def test_a_site_may_have_these_names_for_itself(site):
    levels(site, "hosts/%{::this_host}.yaml", "roles/%{personality}.yaml")
    code = "$this_host = two $personality = db notice(lookup('c::host'), lookup('c::role'))"
    assert "hosts/two roles/db" in site.run("apply", "-e", code).output
    levels(site, "hosts/%{this_host.short}.yaml")
    facts = site.write("facts.yaml", "this_host: {short: two}\n")
    assert found(site, "--facts", facts) == "hosts/two none none"


def test_a_real_fact_wins_and_an_idle_option_is_told(site):
    levels(site, "roles/%{facts.personality}.yaml", "hosts/%{facts.hostname}.yaml")
    assert found(site, "--personality", "db") == "none none roles/db"
    done = site.run("lookup", "c::role", "--personality", "db", "--host", "two", "--label", "zone=b",
                    env={"FACTER_personality": "web"})
    assert done.stdout == "roles/web\n"
    for option in ("--personality", "--host", "--label zone"):
        assert f"Warning: {option} has no effect" in done.stderr
    levels(site)
    assert "--personality has no effect" in site.apply("c", "--personality", "db").stderr
    assert site.apply("c", "--host", "two").stderr == ""


def test_no_value_leads_out_of_the_data(site):
    for option in ("--host=../x", "--personality=..", "--label=zone=..", "--label=zone=/etc",
                   "--label=zone=%{facts.path}"):
        assert "cannot stand for %{this_host." in site.run("lookup", "c::zone", option, status=1).stderr
    assert "key=value" in site.run("lookup", "c::zone", "--label", "zone", status=1).stderr
    levels(site, "%{personality}/x.yaml")
    assert "cannot stand for" in site.run("lookup", "c::zone", "--personality", "..", status=1).stderr
    levels(site, "%{this_host.role}.yaml")
    assert "this_host has name, personality and labels" in site.run("lookup", "c::zone", status=1).stderr


def test_a_plan_holds_to_them(site):
    site.apply("c", "--dry-run", "--save-plan", "plan")
    site.apply("c", "--dry-run", "--save-plan", "labelled", "--label", "zone=a")
    site.configure(host={"labels": ["zone=b"]})
    site.run("apply", "--plan", "plan", status=1)
    site.run("apply", "--plan", "labelled")
    assert (site.out / "c").read_text() == "hosts/one a/zone roles/web"


def test_a_repair_keeps_the_labels_of_its_run(site):
    site.configure(drift={"repair": True})
    site.apply("c", "--label", "zone=b")
    with Daemon(site):
        (site.out / "c").write_text("spoilt")
        wait_until(lambda: (site.out / "c").read_text() == "hosts/one b/zone roles/web", "the repair")


def test_a_repeated_request_runs_again_with_other_labels(site):
    for zone in "ab":
        site.configure(host={"labels": [f"zone={zone}"]})
        with Daemon(site):
            site.run("request", "--class", "c", "--personality", "db", "--wait",
                     "--config-uuid", "013255f8-5568-4260-92c3-b91acbeeb274")
        assert (site.out / "c").read_text() == f"hosts/one {zone}/zone roles/db"


@pytest.mark.slow
@pytest.mark.once
def test_puppet_reads_the_same_levels_as_the_fallback(site, throwaway):
    site.configure(puppet_fallback=True)
    site.write("modules/old/manifests/init.pp", """
        class old {
          $found = "${lookup('c::host')} ${lookup('c::zone')} ${lookup('c::role')}"
          file { '@OUT@/old': content => "${found} ${defined('$personality')}" }
          file { '/etc/passwd': audit => 'mode' }
        }
    """)
    assert "handing this run to Puppet" in throwaway("agent apply --class old --personality db").stderr
    assert (site.out / "old").read_text() == "hosts/one a/zone roles/db false"

    levels(site, "hosts/%{::this_host}.yaml", "roles/%{personality}.yaml")
    manifest = site.write("own.pp", "$this_host = two\ninclude old\n")
    assert "handing this run to Puppet" in throwaway(f"agent apply {manifest} --personality db").stderr
    assert (site.out / "old").read_text() == "hosts/two none roles/db true"
