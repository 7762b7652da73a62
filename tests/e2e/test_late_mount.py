"""The daemon starts before the folder with its hieradata is mounted."""

import shutil
import textwrap

import pytest

from support.daemon import Daemon, apply_call
from support.site import ROOT, WITH_SYSTEMD, wait_until


@pytest.fixture(autouse=True)
def web(site):
    """share/ is the mount point, and disk/ what will be mounted there."""
    site.write("modules/web/manifests/init.pp", "class web ($port = 80) { file { '@OUT@/web': content => $port } }")
    site.write("disk/puppet/hieradata/system.yaml", "web::port: real")
    (site.root / "share").mkdir()
    site.configure(paths={"hieradata": site.root / "share/puppet/hieradata"})


def mount(site):
    """Appears at once, as a mount does."""
    (site.root / "disk").rename(site.root / "share")


def unmount(site):
    (site.root / "share").rename(site.root / "disk")
    (site.root / "share").mkdir()


def waits(daemon):
    return [wait["detail"] for wait in daemon.status()["waiting"] if wait["for"] == "the hieradata"]


def held_request(daemon, **config_dict):
    number = daemon.request("web", wait=False, **config_dict)["request"]
    assert "is not mounted" in wait_until(lambda: waits(daemon), "the daemon to wait")[0]
    assert daemon.alarms() and daemon.status()["last_run"] is None
    return number


def test_requests_wait_for_the_mount_through_a_restart(site):
    with Daemon(site) as daemon:
        numbers = [held_request(daemon), held_request(daemon)]
        daemon.restart()
        wait_until(lambda: waits(daemon), "the daemon to wait again")
        mount(site)
        assert [daemon.outcome(number)["state"] for number in numbers] == ["applied", "applied"]
        assert (daemon.alarms(), waits(daemon), (site.out / "web").read_text()) == ([], [], "real")

        unmount(site)
        assert daemon.request("web")["state"] == "failed"


def test_a_run_that_a_crash_cut_short_does_not_end_the_wait(site):
    site.write("modules/slow/manifests/init.pp",
               "class slow { exec { '/bin/touch @OUT@/begun; /bin/sleep 100': provider => shell } }")
    mount(site)
    with Daemon(site) as daemon:
        cut, queued = (daemon.request(name, wait=False)["request"] for name in ("slow", "web"))
        wait_until((site.out / "begun").exists)
        daemon.kill()
        unmount(site)
        daemon.start()
        assert daemon.outcome(cut)["state"] == "failed"
        wait_until(lambda: waits(daemon) or not daemon.status()["queued"], "the daemon to wait")
        mount(site)
        assert daemon.outcome(queued)["state"] == "applied"


def test_a_folder_that_was_emptied_is_not_awaited(site):
    mount(site)
    site.apply("web")
    (site.root / "share/puppet/hieradata/system.yaml").unlink()
    with Daemon(site) as daemon:
        assert daemon.request("web")["state"] == "failed"


def test_a_request_fails_when_the_time_is_up(site):
    with Daemon(site) as daemon:
        number = held_request(daemon)
        site.configure(paths={"mount_wait_seconds": 0})
        daemon.reload()
        assert "share/puppet/hieradata" in daemon.outcome(number)["reason"]
        assert daemon.alarms() and not waits(daemon) and not (site.out / "web").exists()


def test_a_misspelt_folder_is_not_awaited(site):
    mount(site)
    site.configure(paths={"hieradata": site.root / "share/pupet/hieradata", "request_roots": [site.root / "share"]})
    with Daemon(site) as daemon:
        assert "has no folder" in daemon.refusal(apply_call("web", puppet_path=f"{site.root}/share/gone"))
        assert "pupet" in daemon.request("web")["reason"]


@pytest.mark.parametrize("name, state", [("puppet", "applied"), ("inside", "applied"), ("outside", "failed"),
                                         ("pruned", "failed")])
def test_a_puppet_path_is_awaited_and_then_judged(site, name, state):
    site.write("elsewhere/hieradata/system.yaml", "web::port: foreign")
    (site.root / "disk/inside").symlink_to("puppet")
    (site.root / "disk/outside").symlink_to("../elsewhere")
    site.configure(paths={"request_roots": [site.root / "share"]})
    with Daemon(site) as daemon:
        number = held_request(daemon, puppet_path=f"{site.root}/share/{name}")
        mount(site)
        assert daemon.outcome(number)["state"] == state
        assert bool(daemon.alarms()) == (state == "failed")
    assert [path.read_text() for path in site.out.iterdir()] == ["real"] * (state == "applied")


@pytest.mark.parametrize("listed, configured", [("share", "share"), ("link/share", "share"), ("share", "link/share")])
def test_data_beneath_a_mount_point_settles_nothing(site, throwaway, listed, configured):
    site.write("share/puppet/hieradata/system.yaml", "web::port: stale")
    (site.root / "link").symlink_to(".")
    site.configure(paths={"hieradata": site.root / configured / "puppet/hieradata"})
    throwaway(f"""
        echo "$PWD/disk $PWD/{listed} none bind,noauto" >/etc/fstab
        ! agent apply --class web --config-uuid first 2>out/request || exit 1
        [[ ! -e out/web ]]
        agent apply --class web 2>out/manual
        agent alarms --json | jq -e 'length == 1'
        mount $PWD/{listed}
        agent apply --class web
        agent alarms --json | jq -e 'length == 0'
    """)
    assert all("is in /etc/fstab and is not mounted" in (site.out / name).read_text() for name in ("request", "manual"))
    assert (site.out / "web").read_text() == "real"


@pytest.fixture
def boot(site, systemd):
    """Boots with the agent's own units and any that are in units/, and runs a script. Old data lies beneath share/."""
    site.write("share/puppet/hieradata/system.yaml", "web::port: stale")
    site.configure(socket={"path": "/run/manifest-agent/agent.sock"}, drift={"watch": True})
    service = (ROOT / "packaging/manifest-agent.service").read_text()
    site.write("units/manifest-agent.service", service.replace("@PREFIX@", "/usr"))
    shutil.copy(ROOT / "packaging/manifest-agent.socket", site.root / "units")

    def run_script(script):
        site.write("script", "until_true() { until eval \"$1\"; do sleep 0.1; done; }\n" + textwrap.dedent(script))
        return site.throwaway(f"""
            ln -sf $AGENT /usr/bin/agent
            install -D -m 644 -t /etc/manifest-agent agent.conf
            mkdir units/multi-user.target.wants
            for unit in units/*.service; do ln -s ../${{unit#*/}} units/multi-user.target.wants; done
            echo "$PWD/disk $PWD/share none bind,noauto" >/etc/fstab
            UNITS=units {WITH_SYSTEMD} timeout 100 bash -eux script""")
    return run_script


@pytest.mark.once
def test_under_systemd_a_request_waits_for_a_mount_by_hand(site, boot):
    site.write("modules/shared/manifests/init.pp", f"class shared {{ file {{ '{site.root}/share/a': content => a }} }}")
    boot("""
        until_true 'systemctl is-active manifest-agent'
        agent request --class web --class shared --wait & request=$!
        until_true 'systemctl show --property StatusText manifest-agent | grep "waiting for the hieradata"'
        [[ ! -e out/web ]]
        agent alarms --json | jq -e 'length == 1'
        mount $PWD/share
        wait $request
        agent alarms --json | jq -e 'length == 0'

        # A managed file on the share has drifted only until it is mounted.
        systemctl stop manifest-agent
        umount share
        systemctl start manifest-agent
        until_true 'agent alarms | grep drifted'
        mount $PWD/share
        until_true '! agent alarms | grep drifted'
    """)
    assert (site.out / "web").read_text() == "real"


@pytest.mark.once
def test_under_systemd_the_service_starts_after_shares(site, boot):
    site.configure(paths={"mount_wait_seconds": 0})
    site.write("units/share.service", f"""
        [Unit]
        Wants=remote-fs.target
        Before=remote-fs.target

        [Service]
        Type=oneshot
        ExecStart=/bin/sh -c 'until test -e @OUT@/server-is-up; do sleep 0.1; done; mount {site.root}/share'
        """)
    boot("""
        until_true 'systemctl is-active manifest-agent.socket'
        agent request --class web --wait & request=$!
        systemctl list-jobs manifest-agent.service | grep waiting
        touch out/server-is-up
        wait $request
    """)
    assert (site.out / "web").read_text() == "real"
