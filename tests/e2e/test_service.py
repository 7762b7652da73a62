"""The service type. Init scripts and unit files are real; a running systemd is played by a script."""

import os

import pytest

from support.applies import on_host

SYSTEMCTL = """
    #!/bin/sh
    case $1 in
    is-enabled | is-active) echo "${STATE%:*}"; exit "${STATE#*:}" ;;
    show) echo "NeedDaemonReload=${RELOAD:-no}" ;;
    cat) exit "${MISSING:-0}" ;;
    *) echo "$*" | sed 's/ -- unit//' >>@OUT@/calls; exit "${FAILS:-0}" ;;
    esac
"""

# systemctl(1), "is-enabled": each state with its exit code, and the calls for true, false and mask.
ENABLE, MASK = ["unmask", "enable"], ["disable", "mask"]
UNIT_FILE_STATES = {
    "enabled:0": ([], ["disable"], MASK),
    "enabled-runtime:0": ([], ["disable --runtime", "disable"], MASK),
    "linked:1": (ENABLE, [], MASK),
    "linked-runtime:1": (["unmask --runtime", *ENABLE], [], MASK),
    "alias:0": ([], ["disable"], MASK),
    "masked:1": (ENABLE, [], []),
    "masked-runtime:1": (["unmask --runtime", "unmask", "enable"], [], MASK),
    "static:0": ([], [], MASK),
    "indirect:0": ([], [], MASK),
    "disabled:1": (ENABLE, [], MASK),
    "generated:0": ([], [], MASK),
    "transient:0": ([], [], MASK),
    "not-found:4": (ENABLE, [], MASK),
}
# `systemctl --state=help`: each active state, and the calls for running, stopped and a refresh.
START = ["unmask", "start"]
ACTIVE_STATES = {
    "active:0": ([], ["stop"], ["restart"]),
    "reloading:0": ([], ["stop"], ["restart"]),
    "inactive:3": (START, [], []),
    "failed:3": (START, [], []),
    "maintenance:3": (START, [], []),
    "activating:3": (START, ["stop"], ["restart"]),
    "deactivating:3": (START, ["stop"], ["restart"]),
}
REFRESH = "subscribe => Notify['event'] } notify { 'event':"


def calls(site, attributes, state, status=None, **variables):
    site.configure(puppet_version="7")
    site.write("bin/systemctl", SYSTEMCTL, mode=0o755)
    site.write("bin/journalctl", "#!/bin/sh\necho port in use\n", mode=0o755)
    record = site.write("out/calls", "")
    site.done = site.apply_code(f"service {{ 'unit': provider => systemd, {attributes} }}", status=status,
                                env={"PATH": f"{site.root}/bin:{os.environ['PATH']}", "STATE": state, **variables})
    assert status or site.done.returncode in (0, 2), site.done.output
    return record.read_text().splitlines()


@pytest.mark.once
@pytest.mark.parametrize("state", UNIT_FILE_STATES)
def test_unit_file_states(site, state):
    assert tuple(calls(site, f"enable => {wanted}", state) for wanted in ("true", "false", "mask")) == \
        UNIT_FILE_STATES[state]


@pytest.mark.once
@pytest.mark.parametrize("state", ACTIVE_STATES)
def test_active_states(site, state):
    assert tuple(calls(site, wanted, state) for wanted in ("ensure => running", "ensure => stopped", REFRESH)) == \
        ACTIVE_STATES[state]


def test_a_service_that_was_just_started_is_not_restarted(site):
    assert calls(site, f"ensure => running, {REFRESH}", "inactive:3", RELOAD="yes") == ["daemon-reload"] + START


def test_a_failure_shows_the_journal(site):
    calls(site, "ensure => stopped", "active:0", status=4, FAILS="1")
    assert "could not stop it" in site.done.stderr and "port in use" in site.done.stderr


def test_starlingx_never_enables_and_masks_what_does_not_exist(site):
    site.configure(paths={"platform_conf": site.write("platform.conf", "nodetype=controller\n")})
    assert calls(site, "enable => true", "disabled:1") == [] and site.done.returncode == 0
    assert calls(site, "enable => false", "enabled:0") == ["disable"]
    assert calls(site, "enable => mask", ":1", MISSING="1") == ["mask"]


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


def test_notify_logs_and_anchor_passes_on_a_refresh(site):
    done = site.apply_code("""
        notify { 'hello': } ~> anchor { 'between': } ~> exec { '/bin/touch @OUT@/refreshed': refreshonly => true }
        notify { 'a': message => Sensitive('hunter2'); 'b': message => {1 => [2]}, withpath => true }
        """, status=2)
    assert "Notice: hello\n" in done.stdout and "Notify[b]/message: {1 => [2]}\n" in done.stdout
    assert "hunter2" not in done.output and (site.out / "refreshed").exists()
