"""Scripts on a throwaway host with a real systemd, for tests in which the agent runs as a service."""

import textwrap

from support.site import ROOT, WITH_SYSTEMD

PROXY = "/lib/systemd/systemd-socket-proxyd"

# `settled` waits until one daemon is left, and has taken over.
HELPERS = """
unit=manifest-agent
until_true() {
    for _ in $(seq 1200); do ! eval "$1" || return 0; sleep 0.05; done
    echo "never: $1"; false
} 2>/dev/null
fails() { ! "$@"; }
property() { systemctl show --value --property "$1" $unit; }
agents() { pgrep --runstates D,R,S,T --exact 'agent|agent-listener|agent-messenger|step-keeper'; }
settled() { until_true '[[ $(agent status --json | jq "select(.waiting == []).daemon.pid") == $(property MainPID) ]]'; }
is_clear() { agent alarms --json | jq -e 'length == 0'; }
trap '[[ $? == 0 ]] || { set +x; ps -ef; journalctl --no-pager --lines 60; }' EXIT
"""


def boot(site, script, before=""):
    """Runs `before`, boots, and runs the script in the site's folder. The script's `agent` is the one on PATH."""
    site.write("script", HELPERS + "set -eux -o pipefail\n" + textwrap.dedent(script))
    return site.throwaway(f"{textwrap.dedent(before)}\nUNITS=${{UNITS:-}} {WITH_SYSTEMD} timeout 280 bash script",
                          timeout=300)


def boot_with_agent(site, script):
    """The same once the build under test runs, with the site's agent.conf and the units in units/. Without that folder
    they are the shipped ones."""
    site.configure(socket={"path": "/run/manifest-agent/agent.sock"})
    if not (site.root / "units").exists():
        for name in ("manifest-agent.service", "manifest-agent.socket"):
            site.write(f"units/{name}", (ROOT / "packaging" / name).read_text().replace("@PREFIX@", "/usr"))
    return boot(site, "systemctl start $unit\nfirst=$(property MainPID)\n" + textwrap.dedent(script), before="""
        ln -sf $AGENT /usr/bin/agent
        install -D -m 644 -t /etc/manifest-agent agent.conf
        UNITS=units""")
