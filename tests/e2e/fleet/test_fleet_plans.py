"""A fleet's dry runs, and `agent fanout --save-plan` and `--plan`."""

import json
import os

import pytest

from support.fleet import payload_of

CLASSES = """
    class_definitions:
      app:
        parameters: {out: {type: String}}
        steps:
          - exec: {title: install, command: echo unheard-of > app, cwd: "%{out}", creates: "%{out}/app"}
"""


@pytest.mark.once
def test_a_plan_goes_from_a_dry_run_to_exactly_its_hosts(fleet):
    desk = fleet.operator
    fleet.empower()
    one, two, done = fleet.join(*(fleet.make_host(name) for name in ("w1", "w2", "w3")))
    desk.write("repo/hieradata/global.yaml", CLASSES)
    for name, host in fleet.hosts.items():
        desk.write(f"repo/hieradata/{name}.yaml", f"app::out: {host.site.out}\n")
    done.site.write("out/app", "there")
    dry_run = ("--site", "repo", "--class", "app", "--config-uuid", "u1", "--dry-run")

    rows = fleet.fanout(*dry_run)
    assert {name: (row["state"], row["would_change"]) for name, row in rows.items()} == {
        "w1": ("planned", True), "w2": ("planned", True), "w3": ("planned", False)}
    assert "would run: echo unheard-of" in rows["w1"]["plan"]
    reports = fleet.records("reports:w1", lambda report: report.get("result", {}).get("state") == "planned")
    assert payload_of(reports[-1])["result"]["sealed"] and b"unheard-of" not in b"".join(reports)

    text = desk.run("fanout", *dry_run, "--save-plan", "plan").stdout
    assert "Plan of w1, w2:" in text and "Plan of w3:" in text and text.count("unheard-of") == 1
    assert "3 of 3 hosts made a plan: 2 would change, 1 would not" in text
    saved = (desk.root / "plan").read_text()
    assert (desk.root / "plan").stat().st_mode & 0o777 == 0o600 and list(json.loads(saved)["hosts"]) == list(rows)

    # The operator refuses what it can see itself.
    late = fleet.add("w4")
    assert "does not cover the host w4" in desk.run("fanout", "--plan", "plan", "--host", "w4", status=1).stderr
    assert "another --class" in desk.run("fanout", "--plan", "plan", "--class", "count", status=1).stderr
    assert "does not go with --dry-run" in desk.run("fanout", "--plan", "plan", "--dry-run", status=64).stderr
    assert "needs --dry-run" in desk.run("fanout", "--class", "app", "--save-plan", "plan", status=64).stderr
    desk.write("repo/hieradata/global.yaml", CLASSES.replace("unheard-of", "other"))
    assert "'hieradata/global.yaml' has changed" in desk.run("fanout", "--plan", "plan", status=1).stderr
    desk.write("repo/hieradata/global.yaml", CLASSES)

    two.site.write("out/app", "by hand")
    rows = fleet.fanout("--plan", "plan", status=1)
    assert {name: row["state"] for name, row in rows.items()} == {"w1": "applied", "w2": "refused", "w3": "applied"}
    assert "Exec[install] would no longer run" in rows["w2"]["reason"]
    assert (one.site.out / "app").read_text() == "unheard-of\n" and one.status()["config_applied"] == "u1"
    for host in (two, late):
        status = host.status()
        assert status["up_to_date"] and not status["alarms"]
        assert (status["site"], status["config_target"], status["last_run"]) == (None, None, None)

    (two.site.out / "app").unlink()
    assert fleet.states("--plan", "plan", "--host", "w2") == {"w2": "applied"}

    # A host that has applied it is done, for as long as its work stands.
    done.site.write("out/app", "its content is not managed")
    assert set(fleet.states("--plan", "plan").values()) == {"already applied"}
    assert one.status()["up_to_date"] and one.status()["config_applied"] == "u1" and not one.status()["alarms"]
    for host in (one, done):
        (host.site.out / "app").unlink()
    rows = fleet.fanout("--plan", "plan", status=1)
    assert {name: row["state"] for name, row in rows.items()} == {
        "w1": "applied", "w2": "already applied", "w3": "refused"}
    assert "applied it before" in rows["w3"]["reason"] and "Exec[install] is not as it was left" in rows["w3"]["reason"]


def test_a_plan_on_the_hosts_own_data_leaves_out_who_made_none_and_is_kept_for_a_while(fleet):
    desk = fleet.operator
    good, bad = fleet.join(fleet.make_host("good"), fleet.make_host("bad"))
    bad.site.write("hieradata/global.yaml", "{}")
    assert fleet.states("--class", "count", "--dry-run", "--save-plan", "plan", status=1) == {
        "bad": "failed", "good": "planned"}

    data = good.site.hieradata / "global.yaml"
    before = data.read_text()
    data.write_text(before.replace("echo run", "echo other"))
    assert "global.yaml' has changed" in fleet.fanout("--plan", "plan", status=1)["good"]["reason"]
    data.write_text(before)
    assert "leaves out the hosts that made none: bad" in desk.run("fanout", "--plan", "plan").stderr
    assert fleet.states("--plan", "plan") == {"good": "already applied"} and good.runs() == 1
    assert fleet.states("--plan", "plan", "--force") == {"good": "applied"}

    kept = good.site.root / "state/plans"
    os.utime(next(kept.iterdir()), (0, 0))
    for number in range(19):
        (kept / f"{number}.plan").touch()
    fleet.fanout("--class", "count", "--host", "good", "--dry-run", "--save-plan", "newer")
    assert len(list(kept.iterdir())) == 20
    assert "does not have that plan" in fleet.fanout("--plan", "plan", status=1)["good"]["reason"]
    assert good.runs() == 2
