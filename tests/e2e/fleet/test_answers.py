"""A rollout counts a host only by its answer to that request, and the answer holds when it is given."""

import os
import signal

import pytest

from support.fleet import payload_of
from support.site import wait_until

pytestmark = pytest.mark.any_release

GOOD = ("--class", "good", "--config-uuid", "good")


def add_host(fleet, name="worker-0"):
    """The classes `good` and `bad` write their names to out/web."""
    host = fleet.make_host(name)
    for word in ("good", "bad"):
        host.site.define(word, {"file": {"title": host.site.out / "web", "content": word}}, include=["count"])
    return fleet.join(host)[0]


def result_of(fleet, request, host="worker-0"):
    """The host's last word on the request."""
    def is_it(report):
        result = report.get("result", {})
        return result.get("request") == request and result["state"] != "queued"
    return payload_of(fleet.records(f"reports:{host}", is_it)[-1])["result"]["state"]


def send_unanswered(fleet, *arguments, timeout=1):
    """Gives the request's id."""
    result = fleet.operator.json("fanout", *arguments, "--timeout", timeout, status=1)
    assert [(row["state"], row["succeeded"]) for row in result["hosts"]] == [("missing", False)]
    return result["request"]


def send(fleet, *classes, config_uuid):
    request = fleet.request("worker-0", *classes, config_uuid=config_uuid)
    fleet.publish("requests", fleet.seal("request", request))
    return request["id"]


@pytest.mark.once
@pytest.mark.parametrize("first, second", [((), ()), (("--standing", "a"), ()), ((), ("--standing", "b")),
                                           (("--standing", "a"), ("--standing", "b"))],
                         ids=["ordinary", "behind a standing one", "standing", "both standing"])
def test_a_host_that_is_down_is_missing_and_takes_what_waits_in_order(fleet, first, second):
    host = add_host(fleet)
    assert fleet.states(*GOOD) == {"worker-0": "applied"}
    host.stop()
    send_unanswered(fleet, "--class", "bad", "--config-uuid", "bad", *first)
    request = send_unanswered(fleet, *GOOD, *second)

    host.start()
    assert result_of(fleet, request) == "applied"
    assert [record["config_uuid"] for record in reversed(host.site.json("runs"))] == ["good", "bad", "good"]
    assert (host.site.out / "web").read_text() == "good"


@pytest.mark.once
def test_a_slow_host_is_waited_for(fleet):
    host = add_host(fleet)
    fleet.fanout(*GOOD)
    os.kill(host.process.pid, signal.SIGSTOP)
    try:
        request = send_unanswered(fleet, *GOOD, timeout=3)
    finally:
        os.kill(host.process.pid, signal.SIGCONT)
    assert (result_of(fleet, request), host.runs()) == ("already applied", 1)


def test_a_rerun_runs_nothing_and_counts_no_host_that_it_did_not_reach(fleet):
    hosts = [add_host(fleet, f"worker-{number}") for number in range(3)]
    fleet.fanout(*GOOD)
    for options in ((), ("--batch", "1"), ("--standing", "web")):
        rows = fleet.fanout(*GOOD, *options).values()
        assert [(row["state"], row["reason"]) for row in rows] == [("already applied", None)] * 3
    hosts[0].stop()
    assert fleet.states(*GOOD, "--batch", "1", "--timeout", "1", status=1) == {
        "worker-0": "missing", "worker-1": "not sent", "worker-2": "not sent"}
    assert [host.runs() for host in hosts] == [1, 1, 1]


def test_other_work_in_the_queue_is_not_overtaken(fleet):
    host = add_host(fleet)
    fleet.fanout(*GOOD)
    send(fleet, "slow", config_uuid="good")
    send(fleet, "bad", config_uuid="good")
    request = send(fleet, "good", config_uuid="good")
    fleet.records("reports:worker-0", lambda report: report.get("result", {}).get("request") == request)
    (host.site.out / "go").touch()
    assert result_of(fleet, request) == "applied"
    assert (host.site.out / "web").read_text() == "good"


def test_a_dry_run_in_the_queue_is_no_reason_to_run_again(fleet):
    host = fleet.make_host("worker-0")
    host.site.define("asks", {"exec": {"title": "ask", "command": "true", "onlyif": (
        f"touch {host.site.out}/asked; until test -e {host.site.out}/go; do sleep 0.05; done")}})
    fleet.join(host)
    fleet.fanout("--class", "count", "--config-uuid", "1")
    fleet.publish("requests", fleet.seal("request", fleet.request("worker-0", "asks", dry_run=True)))
    wait_until((host.site.out / "asked").exists)
    states = fleet.states("--class", "count", "--config-uuid", "1")
    (host.site.out / "go").touch()
    assert (states, host.runs()) == ({"worker-0": "already applied"}, 1)


def test_a_report_gives_an_older_fanout_nothing_to_take_for_an_answer(fleet):
    add_host(fleet)
    fleet.fanout(*GOOD)
    reports = fleet.records("reports:worker-0", lambda report: report["config_applied"] == "good")
    assert {payload_of(report)["work"] for report in reports} == {None}
