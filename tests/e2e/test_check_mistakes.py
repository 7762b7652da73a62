"""The usual mistakes in classes and data: what check, apply and lookup say of them."""

import pytest


def messages(report, kind):
    return "\n".join(finding["message"] for finding in report[kind])


def test_every_command_warns_of_data_that_goes_unused(site):
    site.define("c", {"notify": {"title": "port %{port}"}}, parameters={"port": {"default": 80}})
    site.write("hieradata/system.yml", "c::port: 1\n")
    site.write("hieradata/hiera.yml", "version: 5\n")
    site.write("hieradata/runtime.yaml", "a: 0644\n---\n")
    site.write("hieradata/static.yaml", """
        "c::port\u00a0": 2
        c::\u200bport: 3
        deep: [{"a\u2060b": 1}]
        c:port: 4
        class_definition: {d: {steps: []}}
        other:
          class_definitions: {e: {steps: []}}
        ---
        c::port: 5
    """)
    parts = ("system.yml' is never read", "hiera.yml' is never read", "U+00A0", "U+200B", "U+2060", "mean 'c::port'",
             "mean 'class_definitions'", "is indented", "static.yaml:8:1: a second document")
    for command in (("apply", "--class", "c"), ("compile", "--class", "c"), ("lookup", "a")):
        lines = site.run(*command).stderr.splitlines()
        assert len(lines) == len(parts) and all(line.startswith("Warning: ") for line in lines), lines
        assert all(any(part in line for line in lines) for part in parts), lines
    warnings = site.run("check", "--all", status=None).stderr
    assert all(warnings.count(part) >= 1 for part in parts) and warnings.count("system.yml") == 1

    site.configure(paths={"platform_conf": site.write("platform.conf", "nodetype=controller\n")})
    done = site.apply("c")
    assert "Warning" not in done.output and "U+00A0" in done.stdout


def test_endings_are_told_in_any_level_and_either_way_round(site):
    site.write("hieradata/hiera.yaml", """
        version: 5
        hierarchy:
          - {name: host, path: "hosts/%{this_host.name}.yml"}
          - {name: parts, glob: "parts/*.yaml"}
          - {name: both, paths: [common.yaml, common.yml]}
    """)
    for name in ("hosts/controller-0.yaml", "hosts/other.yaml", "parts/a.yml", "common.yaml", "common.yml"):
        site.write(f"hieradata/data/{name}", "a: 1\n")
    warnings = site.run("lookup", "a").stderr
    assert warnings.count("Warning") == 2 and "controller-0.yaml' is" in warnings and "a.yml' is" in warnings
    assert messages(site.json("check", "--all"), "warnings").count("is never read") == 3


def test_other_spellings_of_a_parameter(site):
    site.define("c", parameters={name: {"default": 1} for name in ("one", "two", "three", "four")})
    site.write("hieradata/system.yaml", "c.one: 2\nC::two: 2\nc: {three: 2}\nother:\n  c::four: 2\n")
    warnings = messages(site.json("check", "--class", "c"), "warnings")
    assert all(f"write 'c::{name}:'" in warnings for name in ("one", "two", "three", "four")), warnings


def test_secrets_that_others_can_read(site):
    site.define("c")
    site.write("hieradata/secure_static.yaml", "a: a long password\n", 0o640)
    assert site.run("check", "--all").stderr == ""
    site.write("hieradata/secure_static.yaml", "a: a long password\n")
    site.write("hieradata/secure_other.yaml", "a: another password\n")
    warnings = site.run("check", "--all").stderr
    assert warnings.count("every user can read") == 2 and "password" not in warnings


@pytest.fixture
def fleet(site, agent):
    site.configure(host={"name": "ci", "personalities": []})
    site.write("hieradata/hiera.yaml", """
        version: 5
        hierarchy:
          - {name: host, path: "hosts/%{facts.networking.fqdn}.yaml"}
          - {name: zone, glob: "zones/%{this_host.labels.zone}/*.yaml"}
          - {name: role, path: "roles/%{this_host.personality}.yaml"}
          - {name: os, path: "os/%{facts.os.family}.yaml"}
          - {name: common, path: common.yaml}
    """)
    site.write("hieradata/data/common.yaml", """
        class_definitions:
          web:
            parameters:
              port: {type: Integer, default: 80}
              mode: {type: String, default: "0644"}
            steps:
              - file: {title: /srv/web, mode: "%{mode}"}
              - notify: {title: "%{nowhere}"}
                when: $this_host['name'] == 'odd-1' or $this_host['personality'] == 'odd'
          db:
            parameters: {id: {type: Integer}, size: {type: Integer}}
            steps: [{notify: {title: "%{id} %{size}"}}]
    """)
    site.write("hieradata/data/roles/db.yaml", "db::size: 1\n")
    site.write("hieradata/data/hosts/db-1.example.org.yaml", "db::id: 1\n")
    return site


def test_all_says_for_which_hosts_a_fault_arises(fleet):
    assert fleet.run("check", "--all").stderr == ""
    for name, text in {"hosts/web-2": "web::port: many", "hosts/web-3": "web::port: [8080", "hosts/odd-1": "db::id: 2",
                       "hosts/web-4": "web::prot: 1\ndb::id: 4", "zones/b/x": "web::mode: '999'", "roles/odd": "",
                       "os/Other": "- a list", "roles/new": "class_definitions: {new: {steps: [{fiel: {title: a}}]}}",
                       "hosts/web-5": "db::id: 5\nloop: \"%{lookup('loop')}\""}.items():
        fleet.write(f"hieradata/data/{name}.yaml", text + "\n")
    report = fleet.json("check", "--all", "--junit", "out/check.xml", status=1)
    found = {tuple(error.get("for", [error["file"].rsplit("/", 1)[1]])): error["message"] for error in report["errors"]}
    expected = {("host web-2",): "expects an Integer", ("web-3.yaml",): "invalid YAML", ("host web-4",): "mean 'port'",
                ("host odd-1", "personality odd"): "nowhere", ("label zone=b",): "mode",
                ("Other.yaml",): "must be a map", ("personality new",): "mean 'file'",
                ("host web-5",): "recursive lookup"}
    assert found.keys() == expected.keys() and len(report["errors"]) == len(expected), report["errors"]
    assert all(part in found[hosts] for hosts, part in expected.items()), found
    statuses = {each["name"]: each["status"] for each in report["classes"]}
    assert statuses == {"web": "failed", "db": "ok", "new": "failed"}
    assert "'db::id' has no value" in messages(report, "warnings") and report["warnings"][0]["for"] == ["host web-2"]
    assert "(for host web-2)" in (fleet.out / "check.xml").read_text()


def test_a_shared_fault_is_told_once_and_hosts_share_compiles(fleet):
    fleet.write("modules/counted/manifests/init.pp", """
        class counted (Integer $n = 0) { generate('/bin/sh', '-c', 'echo >>@OUT@/compiles') }
    """)
    common = fleet.hieradata / "data/common.yaml"
    common.write_text(common.read_text().replace('title: "%{id}', 'mesage: a, title: "%{id}'))
    for number in range(100):
        fleet.write(f"hieradata/data/hosts/h{number}.yaml", f"db::id: {number}\ncounted::n: {number % 2}\n")
    (error,) = fleet.json("check", "--all", status=1)["errors"]
    assert "mean 'message'" in error["message"] and "for" not in error
    assert (fleet.out / "compiles").read_text().count("\n") == 3


def test_hosts_share_no_compile_that_reads_their_names(fleet):
    fleet.write("hieradata/data/common.yaml", """
        by_data::id: "%{this_host.name}"
        by_certname::id: "%{trusted.certname}"
        by_part::port: "%{alias('ports.web')}"
        ports: {web: 80}
        class_definitions:
          by_data: &named
            parameters: {id: {type: "Pattern[/^[a-z0-9.-]+$/]"}}
            steps: []
          by_certname: *named
          by_step:
            steps: [{notify: {title: "%{this_host.name}"}}, {notify: {title: B_2, message: other}}]
          by_part:
            parameters: {port: {type: Integer}}
            steps: []
    """)
    fleet.write("hieradata/data/hosts/A_1.yaml", "")
    fleet.write("hieradata/data/hosts/B_2.yaml", "ports: {ssh: 22}\n")
    errors = fleet.json("check", "--all", status=1)["errors"]
    assert sorted(error["for"] for error in errors) == [["host A_1"]] * 2 + [["host B_2"]] * 4, errors


def test_a_host_is_checked_with_the_personality_that_completes_its_class(fleet):
    fleet.write("hieradata/data/roles/mail.yaml", """
        mail::path: /srv/mail
        class_definitions:
          mail:
            parameters: {path: {}, mode: {type: String, default: "0644"}}
            steps: [{file: {title: "%{path}", mode: "%{mode}"}}]
    """)
    fleet.write("hieradata/data/zones/a/x.yaml", "base: /srv\nstore::path: \"%{lookup('base')}/store\"\n")
    with open(fleet.hieradata / "data/common.yaml", "a") as common:
        common.write("""  store:
    parameters: {path: {}, mode: {default: "0644"}}
    steps: [{file: {title: "%{path}", mode: "%{mode}"}}]\n""")
    fleet.write("hieradata/data/hosts/good.yaml", "mail::mode: '0600'\nstore::mode: '0600'\n")
    assert fleet.json("check", "--all")["errors"] == []
    for name, text in {"m-1": "mail::mode: 1", "m-2": "mail::mod: '0600'", "m-3": "store::mode: '999'",
                       "m-4": "web::mode: \"%{lookup('web::mode')}\""}.items():
        fleet.write(f"hieradata/data/hosts/{name}.yaml", text + "\n")
    assert sorted(error["for"] for error in fleet.json("check", "--all", status=1)["errors"]) == [
        ["host m-1 with personality mail"], ["host m-2 with personality mail"], ["host m-3"], ["host m-4"]]


def test_a_wrong_value_is_told_only_of_the_level_that_has_it(fleet):
    fleet.write("hieradata/data/roles/db.yaml", "db::size: big\n")
    (error,) = fleet.json("check", "--all", status=1)["errors"]
    assert error["for"] == ["personality db"] and error["file"].endswith("roles/db.yaml")


def test_a_missing_value_is_an_error_where_the_class_is_meant(fleet):
    fleet.write("hieradata/data/hosts/db-2.yaml", "db::size: 2\n")
    (error,) = fleet.json("check", "--all", status=1)["errors"][:1]
    assert error["for"] == ["host db-2"] and "'id'" in error["message"]


def test_all_covers_the_standard_levels(site):
    site.define("c", parameters={"port": {"type": "Integer", "default": 80}})
    site.write("hieradata/system.yaml", "other: 1\n")
    for name in ("worker", "worker-1", "web"):
        site.write(f"hieradata/{name}.yaml", f"c::port: {name}\n")
    hosts = [error["for"] for error in site.json("check", "--all", status=1)["errors"]]
    assert sorted(hosts) == [["host or personality web"], ["host worker-1"], ["personality worker"]]


def test_a_class_may_work_only_as_a_part_of_another(site):
    site.define("part", {"notify": {"title": "%{word}", "notify": "Notify[whole]"}}, parameters={"word": {}})
    site.define("whole", {"class": {"title": "part", "word": "a"}}, {"notify": {"title": "whole"}})
    site.define("install", {"notify": {"title": "b", "notify": "Notify[service]"}})
    site.define("service", {"notify": {"title": "service"}}, include=["install"])
    rows = site.run("check", "--all").stdout
    assert "part: only as a part of whole" in rows and "install: only as a part of service" in rows
    site.run("check", "--class", "install", status=1)
    site.define("careless", include=["install"])
    classes = site.json("check", "--all", status=1)["classes"]
    assert [each["name"] for each in classes if each["status"] == "failed"] == ["careless"]
    site.define("careless")
    site.define("service", {"notify": {"title": "servise"}}, include=["install"])
    assert "Notify[service]" in site.run("check", "--all", status=1).stderr


def test_slips_that_are_valid_as_they_stand(site):
    site.define("demo", {"file": {"title": "/srv/${port}", "content": "{{ port }} {{ other }} ${HOME}"}},
                {"file": {"title": "/srv/run", "content": "port=1; echo ${port}"}, "when": "$port != '80'"},
                parameters={"port": {"type": "Integer", "default": 80}})
    site.write("hieradata/system.yaml", "deom::port: 1\ndemos::list: []\nstray: {steps: [{file: {title: /a}}]}\n")
    report = site.json("check", "--all")
    parts = ("'${port}' stays", "'{{ port }}' stays", "never equal", "no class 'deom'", "'stray' is plain data")
    assert all(part in messages(report, "warnings") for part in parts) and len(report["warnings"]) == len(parts)


def test_a_program_is_not_missed_if_a_step_installs_a_package_of_its_name(site):
    site.define("c", {"package": {"title": "made-up"}}, {"exec": {"title": "a", "command": ["made-up"]}},
                {"exec": {"title": "b", "command": ["other-made-up"]}})
    warnings = site.json("check", "--class", "c")["warnings"]
    assert [warning["message"] for warning in warnings] == \
        ["Exec[b]: the program 'other-made-up' in 'command' is not installed here"]
