"""The service type where systemd does not run: init scripts, own commands, and stand-ins for systemctl."""

import os

import pytest

from support.applies import on_host


@pytest.mark.parametrize("status", [0, 3])
def test_a_stand_in_that_prints_nothing_gives_no_mismatch(site, status):
    site.write("bin/systemctl", f"""
        #!/bin/sh
        case $1 in is-*) exit {status} ;; show | cat) exit ;; esac
        echo "$1" >>@OUT@/calls
        """, mode=0o755)
    site.apply_code("""
        Service { provider => systemd, subscribe => Notify['event'] }
        notify { 'event': }
        service { 'up': ensure => running, enable => true; 'down': ensure => stopped, enable => false;
                  'gone': enable => mask }
        """, status=2, env={"PATH": f"{site.root}/bin:{os.environ['PATH']}"})
    calls = "restart stop disable disable mask restart" if status == 0 else "unmask start unmask enable disable mask"
    assert (site.out / "calls").read_text().split() == calls.split()


def test_starlingx_never_enables(site, throwaway_host):
    site.configure(paths={"platform_conf": site.write("platform.conf", "nodetype=controller\n")})
    on_host(site, r"""
        printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' \
            >/lib/systemd/system/demo.service
        applies 0 'service { "demo": provider => systemd, enable => true }'
        is "$(systemctl is-enabled demo)" disabled
        systemctl enable demo
        settles 'service { "demo": provider => systemd, enable => false }'
        """)


def test_the_real_systemctl_enables_and_masks(site, throwaway_host):
    on_host(site, r"""
        printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' \
            >/lib/systemd/system/demo.service
        for change in true:enabled mask:masked true:enabled false:disabled; do
            settles "service { 'demo': provider => systemd, enable => ${change%:*} }"
            is "$(systemctl is-enabled demo)" "${change#*:}"
        done
        settles 'service { "absent": provider => systemd, enable => mask }'
        applies 4 'service { "demo": provider => systemd, ensure => stopped }'
        says 'has not been booted with systemd'

        export SYSTEMD_OFFLINE=1
        systemctl enable --runtime demo
        settles 'service { "demo": provider => systemd, enable => true }'
        test -L /etc/systemd/system/multi-user.target.wants/demo.service
        """)


def test_an_init_script(site, throwaway_host):
    site.write("script", """
        #!/bin/sh
        ### BEGIN INIT INFO
        # Provides: demo
        # Required-Start:
        # Required-Stop:
        # Default-Start: 2 3 4 5
        # Default-Stop: 0 1 6
        ### END INIT INFO
        case $1 in
        status) exec test -e /run/demo ;;
        stop) rm /run/demo ;;
        *) touch /run/demo ;;
        esac
        echo "$1" >>/run/demo.calls
        """, mode=0o755)
    on_host(site, """
        cp script /etc/init.d/demo
        applies 0 'service { "demo": ensure => running, enable => true }' --noop
        settles 'service { "demo": ensure => running, enable => true }'
        test -L /etc/rc3.d/S??demo
        applies 2 'notify { "event": } ~> service { "demo": }'
        applies 2 'notify { "event": } ~> service { "demo": hasrestart => true, provider => init }'
        settles 'service { "demo": ensure => stopped, enable => false }'
        fails test -L /etc/rc3.d/S??demo
        is "$(xargs </run/demo.calls)" 'start stop start restart stop'
        applies 4 'service { "absent": ensure => running }'
        says 'could not find an init script'
        """)


def test_explicit_commands_and_the_process_table(site, throwaway_host):
    site.write("daemon.pp", "service { 'demo': provider => base, ensure => $facts['want'], pattern => 'sleep 98[7]',\n"
                            "start => 'sleep 987 & until pgrep -x sleep; do :; done' }")
    on_host(site, """
        settles 'service { "demo": provider => base, ensure => running,
                   start => "touch /run/up", status => "test -e /run/up" }'
        # The agent's own command line holds this pattern too.
        applies 0 'service { "only-in-my-'$$'-arguments": provider => base, ensure => stopped }'
        FACTER_want=running agent apply daemon.pp
        FACTER_want=running agent apply --detailed-exitcodes daemon.pp
        FACTER_want=stopped agent apply daemon.pp
        timeout 60 sh -c 'while pgrep -x sleep; do :; done'
        """)


def test_a_start_that_leaves_it_stopped_fails(site):
    done = site.apply_code("service { demo: ensure => running, provider => base, start => 'true', status => 'false' }",
                           status=4)
    assert "its status says that it is not running" in done.stderr


def test_a_status_may_lag_behind_its_command(site):
    def later(command):
        return f"(sleep 0.4; {command} @OUT@/up) >/dev/null 2>&1 &"

    service = f"""service {{ 'demo': provider => base, status => 'test -e @OUT@/up', start => '{later("touch")}',
                                     stop => '{later("rm")}', ensure => %s }}"""
    site.apply_code(service % "running", status=2)
    site.apply_code("notify { 'event': } ~> " + service % "running", status=2)
    assert (site.out / "up").exists()
    site.apply_code(service % "stopped", status=2)
    assert not (site.out / "up").exists()


def test_a_stop_by_pattern_ends_every_match_but_the_agent_and_its_ancestors(site, throwaway_host):
    # Debian 11's unshare leaves SIGTERM ignored.
    site.write("worker", """
        #!/usr/bin/env -S --default-signal=TERM sh
        trap 'sleep 0.3; exit' TERM
        touch "/run/ready-$1"
        while :; do sleep 0.05; done
        """, mode=0o755)
    # This script's own command line holds the pattern, as do those of the agent and its keeper.
    on_host(site, """
        for n in 1 2 3; do ./worker $n demo-pool & pids[n]=$!; done
        ./worker 4 other & other=$!
        for n in 1 2 3 4; do until [[ -e /run/ready-$n ]]; do sleep 0.05; done; done
        settles 'service { "demo": provider => base, ensure => stopped, pattern => "demo-pool|ps -ef" }'
        for pid in "${pids[@]}"; do fails grep -q worker /proc/$pid/cmdline; done
        kill $other

        (trap '' TERM; exec -a stubborn sleep 999) &
        until grep -q stubborn /proc/$!/cmdline && ! grep -q trap /proc/$!/cmdline; do sleep 0.05; done
        applies 6 'notify { event: } ~> service { stubborn: provider => base, start => "touch /run/second" }'
        says 'has not ended'
        fails test -e /run/second

        # An ancestor that is the service itself, as sshd can be, counts as running.
        cp /bin/bash /usr/bin/logind
        export -f agent applies
        logind -ec "applies 0 'service { logind: provider => base, ensure => running }'; true"
        """)


def test_notify_logs_and_anchor_passes_on_a_refresh(site):
    done = site.apply_code("""
        notify { 'hello': } ~> anchor { 'between': } ~> exec { '/bin/touch @OUT@/refreshed': refreshonly => true }
        notify { 'a': message => Sensitive('hunter2'); 'b': message => {1 => [2]}, withpath => true }
        """, status=2)
    assert "Notice: hello\n" in done.stdout and "Notify[b]/message: {1 => [2]}\n" in done.stdout
    assert "hunter2" not in done.output and (site.out / "refreshed").exists()
