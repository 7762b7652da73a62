"""`agent fanout --site` refuses a class that the site does not define, and no class that it does."""

import pytest

from support.site import Site, run, wait_until


def defines(*names):
    return "class_definitions:\n" + "".join(f"  {name}: {{steps: []}}\n" for name in names)


def test_a_misspelt_class_reaches_no_host(fleet):
    fleet.empower()
    hosts = fleet.join(fleet.make_host("controller-0", ["controller", "worker"]), fleet.make_host("worker-0"))
    for host in hosts:
        host.site.write("modules/local/manifests/init.pp", "class local {}")
    checkout = Site(fleet.folder / "checkout", fleet.agent)
    checkout.write("hieradata/global.yaml", b"\xef\xbb\xbf" + defines("role::web").replace("\n", "\r\n").encode())
    checkout.write("hieradata/worker.yaml", defines("for_workers"))
    checkout.write("hieradata/worker-0.yaml", defines("for_one"))
    checkout.write("hieradata/storage.yaml", defines("broken") + "  [")
    checkout.write("modules/ntp/manifests/init.pp", "class ntp { class inner {} }\ndefine ntp::peer() {}")
    checkout.write("modules/ntp/manifests/sevrer.pp", "class ntp::server {}")
    checkout.write("site/profile/manifests/init.pp", "class profile {}")
    site = ("--site", checkout.root)

    for arguments, complaint in [
        ("--class role::wbe", "no class 'role::wbe'; did you mean 'role::web'?"),
        ("--class ntp --health agent::ntpp", "did you mean 'agent::ntp'?"),
        ("--class ntp::peer", "no class 'ntp::peer'"),
        ("--class ntp::iner --dry-run", "did you mean 'ntp::inner'?"),
        ("--class local --standing all", "add --no-class-check"),
        ("--class for_workers", "only in hieradata/worker.yaml, which is no level of controller-0"),
        ("--class for_one --personality worker", "no level of controller-0"),
        ("--class ntp::server", "only in modules/ntp/manifests/sevrer.pp, where no host looks"),
        ("--class profile", "only in site/profile/manifests/init.pp"),
        ("--class broken", "hieradata/storage.yaml:"),
    ]:
        assert complaint in fleet.operator.run("fanout", *site, *arguments.split(), status=1).stderr
    assert "name a class" in fleet.operator.run("fanout", *site, status=64).stderr
    done = fleet.operator.run("fanout", "--site", checkout.hieradata, "--class", "ntp", status=1)
    assert "is not a site" in done.stderr

    digest = run(fleet.agent, "site", "digest", checkout.root).stdout.strip()
    rows = fleet.fanout(*site, "--class", "Role::Web", "ntp", "ntp::inner", "for_workers", "--personality", "worker")
    assert [(row["state"], row["site"], row["drift"]) for row in rows.values()] == [("applied", digest, [])] * 2
    assert [len(host.site.json("runs")) for host in hosts] == [1, 1]
    assert fleet.states(*site, "--class", "for_one", "--host", "worker-0") == {"worker-0": "applied"}
    assert set(fleet.states(*site, "--class", "local", "--no-class-check").values()) == {"applied"}
    assert not any(host.alarms() for host in hosts)

    # The hosts agree with each refusal.
    for name in ("ntp::server", "profile"):
        row = fleet.fanout(*site, "--class", name, "--no-class-check", "--dry-run", status=1)["worker-0"]
        assert f"unknown class '{name}'" in row["reason"]


@pytest.mark.once
def test_a_control_repository_may_define_a_class_by_facts_or_name_none(fleet):
    fleet.empower()
    host = fleet.add("worker-0")
    checkout = Site(fleet.folder / "checkout", fleet.agent)
    checkout.write("environment.conf", "modulepath = ./site:modules:$basemodulepath\r\n")
    checkout.write("hiera.yaml", "version: 5\nhierarchy: [{name: kernel, path: '%{facts.kernel}.yaml'}]\n")
    checkout.write("data/Linux.yaml", defines("by_fact"))
    checkout.write("site/role/manifests/web.pp", "class role::web {}")
    checkout.write("vendor/ntp-1.0/manifests/a.pp", "class ntp::a::b {}\nclass ntp::a { fail('no') }")
    (checkout.modules / "ntp").symlink_to("../vendor/ntp-1.0")
    checkout.write("manifests/site.pp",
                   f"class inline {{}}\nnode default {{ file {{ '{host.site.out}/node': content => 'x' }} }}")
    site = ("--site", checkout.root)

    assert "did you mean 'by_fact'" in fleet.operator.run("fanout", *site, "--class", "by_fcat", status=1).stderr
    assert "only in manifests/site.pp" in fleet.operator.run("fanout", *site, "--class", "inline", status=1).stderr
    assert fleet.states(*site, "--class", "by_fact", "role::web", "ntp::a::b") == {"worker-0": "applied"}
    assert fleet.states(*site) == {"worker-0": "applied"}
    assert (host.site.out / "node").exists()

    row = fleet.fanout(*site, "--class", "inline", "--no-class-check", "--dry-run", status=1)["worker-0"]
    assert "unknown class 'inline'" in row["reason"]
    row = fleet.fanout(*site, "--class", "ntp::a", status=1)["worker-0"]
    assert row["reason"].startswith("modules/ntp/manifests/a.pp:2:")
    wait_until(lambda: ": modules/ntp/manifests/a.pp:2:" in (fleet.listed()["worker-0"]["alarm_reason"] or ""))
