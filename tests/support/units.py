"""For scripts that apply manifests under a real systemd."""

import textwrap

from support.applies import FUNCTIONS
from support.site import WITH_SYSTEMD

UNIT_FUNCTIONS = r"""
etc=/etc/systemd/system lib=/lib/systemd/system
# put PATH LINE...
put() { mkdir -p "${1%/*}"; printf '%s\n' "${@:2}" >"$1"; }
# unit NAME LINE...: a service that runs /usr/local/bin/daemon, which reads /etc/NAME.conf.
unit() {
    echo good >"/etc/$1.conf"
    put "$lib/$1.service" '[Service]' "ExecStart=/usr/local/bin/daemon /etc/$1.conf" "${@:2}"
}
# conf NAME TEXT: the resource for that file.
conf() { echo "file { '/etc/$1.conf': content => '$2' }"; }
show() { systemctl show --value --property "$1" -- "$2"; }
up() { systemctl is-active "$1"; }
eventually() { for _ in {1..600}; do "$@" && return; sleep 0.05; done; false; }
has() { is "$(show "$1" "$2")" "$3"; }
# starts NAME...: unlike systemctl, it waits until each daemon has read its file, which may then be changed.
starts() {
    systemctl start "$@"
    for started; do eventually grep -qx sleep "/proc/$(show MainPID "$started")/comm"; done
}
"""

DAEMON = """
    #!/bin/bash
    read -r word rest <"$1"
    case $word in
    good) [[ ! $NOTIFY_SOCKET ]] || systemd-notify --ready; exec sleep 999 ;;
    late) sleep 0.1 ;;
    quit) echo "nothing to do $rest"; exit 0 ;;
    esac
    echo "bad setting $rest" >&2
    exit 7
"""


def under_systemd(site, script):
    """As `on_host`. The test needs the fixture `systemd`."""
    site.write("daemon", DAEMON, mode=0o755)
    (site.root / "script").write_text(FUNCTIONS + UNIT_FUNCTIONS + site.expand(textwrap.dedent(script)))
    return site.throwaway(f"""
        cp daemon /usr/local/bin/
        {{ declare -f agent; cat script; }} >/var/tmp/script
        {WITH_SYSTEMD} timeout 200 bash -eux /var/tmp/script""")
