"""Under a real systemd: a service that dies fails the run, and a healthy one does not."""

import pytest

from support.units import under_systemd

pytestmark = pytest.mark.usefixtures("systemd")


@pytest.fixture(autouse=True)
def patient(site):
    """A busy machine may take long to let a process die."""
    site.configure(verify={"settle_ms": 1500})


def test_each_way_to_die_fails_a_start_and_a_restart(site):
    under_systemd(site, """
        unit plain; unit quits; unit late Type=exec; unit idle Type=idle
        unit loops Restart=always RestartSec=0 '[Unit]' StartLimitIntervalSec=0
        unit slow Restart=on-failure RestartSec=1h
        unit blinks Restart=always RestartSec=10ms '[Unit]' StartLimitIntervalSec=0
        unit notifies Type=notify NotifyAccess=all
        unit healthy Restart=always
        declare -A ends=([plain]=bad [quits]=quit [late]=late [idle]=bad [loops]=bad [slow]=bad [blinks]=late
                         [notifies]=bad)
        # all ROUND ATTRIBUTES
        all() {
            for name in "${!ends[@]}"; do
                echo "$(conf $name "${ends[$name]} $name-$1") ~> service { $name: $2 }"
            done
            echo "$(conf healthy "good $1") ~> service { healthy: $2 }"
        }
        all_failed() {
            for name in "${!ends[@]}"; do grep -q "^Error: .*Service\\[$name\\].*last logged '.* $name-$1'" output; done
            says 'its journal:'
            is "$(grep -c ^Error output)" ${#ends[@]}
        }
        applies 6 "$(all first 'ensure => running')"
        all_failed first
        says 'failed (exit status 7)'

        mended=$(for name in "${!ends[@]}"; do echo "$(conf $name good) ~> service { $name: ensure => running }"; done)
        applies 2 "$mended"
        applies 6 "$(all second '')"
        all_failed second
        fails says -first

        # Nothing declares that they run, and no file changes.
        applies 4 "$(all second '')"
        all_failed second
        """)


def test_own_commands_and_earlier_and_later_steps(site):
    under_systemd(site, """
        for name in own asked before after stopped restarted; do unit $name; done
        unit killed Restart=always
        starts own asked before after stopped restarted killed
        sleep 1.6
        applies 6 "
            Exec { path => '/usr/bin:/bin' }
            Service { ensure => running }
            $(conf own late) ~> service { own: restart => 'systemctl restart --no-block own' }
            $(conf asked late) ~> service { asked: status => 'systemctl is-active asked' }
            $(conf before late) -> exec { 'systemctl restart before': } -> service { before: }
            service { stopped: } -> exec { 'systemctl stop stopped': }
            $(conf restarted 'good too') ~> service { restarted: } -> exec { 'systemctl restart restarted': }
            service { killed: } -> exec { 'systemctl kill killed': }
            notify { event: } ~> service { after: } -> exec { 'sleep 1.6': } -> $(conf after late)
                -> exec { 'systemctl restart after': }"
        is "$(grep -Po '^Error: .*?Service\\[\\K\\w+' output | sort | xargs)" 'after asked before own stopped'
        """)


def test_a_restart_that_systemd_has_queued_is_seen_to_its_end(site):
    under_systemd(site, """
        unit base Type=notify NotifyAccess=all
        unit slow 'ExecStartPre=/bin/sleep 1' '[Unit]' PartOf=base.service After=base.service
        for name in well ill; do unit $name '[Unit]' PartOf=base.service After=slow.service; done
        starts base slow well ill
        applies 6 "service { [well, ill]: ensure => running } -> $(conf ill bad) ~> service { base: }"
        is "$(grep -Po '^Error: .*?Service\\[\\K\\w+' output)" ill
        says 'bad setting'
        """)


def test_a_loop_that_was_there_before_is_no_success(site):
    under_systemd(site, """
        unit web Restart=always RestartSec=1ms '[Unit]' StartLimitIntervalSec=0
        echo late >/etc/web.conf
        systemctl start web
        eventually eval '(($(show NRestarts web) > 0))'
        applies 4 'service { web: ensure => running }'
        says 'bad setting'
        settles 'service { web: ensure => stopped }'
        """)


@pytest.mark.once
def test_nor_is_a_loop_that_is_slower_than_the_wait(site):
    site.configure(verify={"settle_ms": 50})
    under_systemd(site, """
        put $lib/web.service '[Service]' Restart=always RestartSec=0 '[Unit]' StartLimitIntervalSec=0 '[Service]' \\
            'ExecStart=/bin/sh -c "test -e /run/slow && sleep 3 || sleep 0.1; exit 1"'
        systemctl start web
        eventually eval '(($(show NRestarts web) > 1))'
        touch /run/slow
        put $lib/paused.service '[Service]' Restart=always RestartSec=1h 'ExecStart=/bin/sh -c "sleep 1; exit 1"'
        systemctl start paused
        eventually has SubState paused auto-restart
        applies 4 'service { [web, paused]: ensure => running }'
        is "$(grep -c ^Error output)" 2
        """)


@pytest.mark.once
def test_only_a_unit_that_does_not_say_when_it_is_ready_is_waited_for(site):
    site.configure(verify={"settle_ms": 60000})
    under_systemd(site, """
        unit notifies Type=notify NotifyAccess=all
        unit once Type=oneshot; unit stays Type=oneshot RemainAfterExit=yes; unit job; unit old
        echo quit | tee /etc/once.conf /etc/stays.conf
        put $lib/forks.service '[Service]' Type=forking 'ExecStart=/bin/sh -c "sleep 999 &"'
        put $lib/job.timer '[Timer]' OnActiveSec=1h
        put $lib/job.socket '[Socket]' ListenStream=/run/job.socket
        put $lib/job.path '[Path]' PathExists=/run/never
        put $lib/group.target '[Unit]' Description=Group
        systemctl start old
        all="service { [notifies, once, stays, forks, 'job.timer', 'job.socket', 'job.path', 'group.target']: }"
        for cause in '' 'notify { event: } ~>'; do
            timeout 50 $AGENT apply --config agent.conf -e "Service { ensure => running } service { old: } $cause $all"
        done
        up notifies; up stays; up forks; up job.timer
        """)


def test_what_ends_by_design_is_no_failure(site):
    under_systemd(site, """
        unit once Type=oneshot; unit idler; unit unmet '[Unit]' ConditionPathExists=/never
        put $lib/idler.socket '[Socket]' ListenStream=/run/idler.socket
        echo quit | tee /etc/once.conf /etc/idler.conf
        applies 2 "service { ['idler.socket', idler, once]: ensure => running }"
        applies 4 "service { unmet: ensure => running }"
        grep -qi 'condition' output
        put $lib/unmet.socket '[Socket]' ListenStream=/run/unmet.socket
        applies 6 "service { ['unmet.socket', unmet]: ensure => running }"
        unit spared Type=oneshot ExecCondition=/bin/false
        put $lib/spared.timer '[Timer]' OnActiveSec=1h
        applies 2 "service { ['spared.timer', spared]: ensure => running }"
        echo bad >/etc/once.conf
        applies 4 'service { once: ensure => running }'
        says 'bad setting'

        echo good >/etc/idler.conf
        systemctl start idler
        applies 6 "service { idler: ensure => stopped } -> exec { '/bin/systemctl start idler': }"
        says 'idler.socket can start it'
        """)


def test_templates_aliases_and_secrets(site):
    under_systemd(site, """
        put $lib/web@.service '[Service]' 'ExecStart=/usr/local/bin/daemon /etc/%i.conf'
        unit real
        ln -s real.service $lib/other.service
        applies 6 "file { '/etc/one.conf': content => Sensitive('bad hunter2-secret') } -> $(conf two good)
                   -> $(conf real 'bad here') -> service { ['web@one', 'web@two', other]: ensure => running }"
        is "$(grep -c ^Error output)" 2
        says 'bad setting [redacted]'
        says 'bad setting here'
        agent status --json | tee -a output | grep 'bad setting'
        fails says hunter2
        """)


@pytest.mark.parametrize("attributes", ["", "ensure => running, enable => true"])
def test_a_rollback_brings_it_back(site, attributes):
    under_systemd(site, f"""
        unit web '[Install]' WantedBy=multi-user.target; unit loops Restart=always RestartSec=1h; unit off
        starts web loops
        broken="[$(conf web late), $(conf loops bad), $(conf off bad)]
                ~> [Service[web, loops], service {{ off: }}] service {{ [web, loops]: {attributes} }}"
        applies 6 "$broken" --rollback-on-failure
        up web; up loops; fails up off
        applies 6 "$broken"
        fails up web
        agent rollback
        up web; up loops; fails up off
        """)


def test_what_an_operator_stopped_stays_stopped(site):
    under_systemd(site, """
        unit web
        starts web
        applies 2 "$(conf web 'good 1') ~> service { web: }"
        systemctl stop web
        applies 2 "$(conf web 'good 2') ~> service { web: }"
        fails up web

        starts web
        applies 6 "$(conf web bad) ~> service { web: }"
        applies 0 'service { web: ensure => stopped }'
        applies 2 "$(conf web good) ~> service { web: }"
        fails up web
        """)


def test_quick_runs_do_not_hit_the_start_limit(site):
    site.configure(verify={"settle_ms": 0})
    under_systemd(site, """
        limit=('[Unit]' StartLimitIntervalSec=1h StartLimitBurst=2)
        unit web "${limit[@]}" Requires=setup.service After=setup.service
        put $lib/setup.service '[Service]' Type=oneshot ExecStart=/bin/true "${limit[@]}" {Requires,After}=early.service
        put $lib/early.service '[Service]' Type=oneshot ExecStart=/bin/true "${limit[@]}"
        unit part "${limit[@]}" PartOf=web.service
        put $lib/part.timer '[Timer]' OnActiveSec=1h "${limit[@]}" PartOf=web.service
        put $lib/group.target '[Unit]' PartOf=web.service
        unit member "${limit[@]}" PartOf=group.target
        unit behind "${limit[@]}" Requires=behind.socket After=behind.socket
        put $lib/behind.socket '[Socket]' ListenStream=/run/behind.socket "${limit[@]}"
        put $lib/job.service '[Service]' Type=oneshot 'ExecStart=/bin/sh -c "echo >>/run/ran"' "${limit[@]}"
        put $lib/job.timer '[Timer]' OnActiveSec=1ms AccuracySec=1ms "${limit[@]}"
        unit broken "${limit[@]}" PartOf=web.service
        echo bad >/etc/broken.conf
        # A reload would reset the counts by itself. This tells the agent on any version that none is needed.
        put /lib/systemd/system-generators/any '#!/bin/sh' 'touch $1/any.target'
        chmod +x /lib/systemd/system-generators/any
        systemctl daemon-reload
        : >/run/ran
        systemctl start web part part.timer group.target member behind job.timer broken
        eventually systemctl is-failed broken
        for n in 1 2 3 4; do
            eventually eval "is \\$(wc -l </run/ran) $n && has ActiveState job inactive"
            applies 2 "notify { event: } ~> service { [web, 'behind.socket', 'job.timer']: ensure => running }"
            for name in part part.timer member behind; do eventually up $name; done
            up web; has Result early success
        done
        systemctl is-failed broken

        # One that others have driven into the limit is started.
        for n in 1 2 3; do systemctl restart part || true; done
        has Result part start-limit-hit
        settles 'service { part: ensure => running }'
        """)
