"""Rollouts that restart or stop the agent itself, under a real systemd."""

import pytest

from support.own_service import PROXY, boot_with_agent


@pytest.mark.once
def test_the_operator_hears_of_each_end_and_nothing_runs_twice(systemd, fleet, bridge):
    site = fleet.operator
    (site.root / "keys").mkdir()
    fleet.trust(fleet.key, site.root / "keys")
    site.configure(broker={"trusted_keys": site.root / "keys"})
    for name, command in [("again", "systemctl restart manifest-agent"), ("off", "systemctl stop manifest-agent"),
                          ("spoil", "echo 'histroy = 1;' >>/etc/manifest-agent/agent.conf\n"
                                    "service manifest-agent restart")]:
        site.define(name, {"exec": {"title": name, "command": f"echo {name} >>{site.out}/runs; {command}"}})
    boot_with_agent(site, f"""
        systemd-socket-activate --listen 127.0.0.1:{fleet.broker.port} {PROXY} {bridge} &
        rollout() {{ agent fanout --timeout 60 --json --class "$@" | jq -r '.hosts[].state'; }}
        until_true 'agent fleet --json | jq -e .hosts[0].last_contact'
        [[ $(rollout again --standing always) == applied ]]
        settled
        [[ $(property MainPID) != $first && $(rollout off) == applied ]]
        until_true '! agents'
        systemctl start $unit
        [[ $(rollout spoil) == failed ]]
    """)
    assert (site.out / "runs").read_text().split() == ["again", "off", "spoil"]
