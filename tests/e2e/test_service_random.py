"""Random units in random states get random declarations, under a real systemd.

The probe asks the kernel and reads links, and never systemd. SERVICE_SEEDS picks other seeds, as in `100-199`.
"""

import os
import random

import pytest

from support.units import under_systemd

FIRST, LAST = map(int, os.environ.get("SERVICE_SEEDS", "1-200" if os.environ.get("LONG_TESTS") else "1-10").split("-"))
SEEDS_PER_BOOT = 10

PROBE = r"""
        # What its process was started with, or "down"; what the next boot does with it; and its pid.
        probe() {
            local pid level=down boot=off
            if pid=$(pgrep -fx "/bin/sh /usr/local/bin/idler $1"); then
                level=$(tr '\0' '\n' </proc/$pid/environ | sed -n 's/^LEVEL=//p')
            fi
            [[ ! -L $etc/multi-user.target.wants/$1.service ]] || boot=on
            [[ $(readlink $etc/$1.service) != /dev/null ]] || boot=masked
            echo "$1 $level $boot ${pid:-0}"
        }
        put /usr/local/bin/idler '#!/bin/sh' 'grep -q good /etc/$1.conf || exit 1' \
            '[ -z "$NOTIFY_SOCKET" ] || systemd-notify --ready' 'read -r _ </run/never'
        chmod +x /usr/local/bin/idler
        mkfifo /run/never
        # attempt CODE: prints the exit status.
        attempt() { agent apply --detailed-exitcodes -e "$1" >&2 && echo 0 || echo $?; }
"""


class Unit:
    def __init__(self, rng, stem):
        self.name = f"{stem}@x" if rng.random() < 0.25 else stem
        self.file = self.name.replace("@x", "@") + ".service"
        self.kind = rng.choice(["simple", "exec", "notify"])
        self.restart = rng.choice(["no", "always", "on-failure"])
        self.state = rng.choice(["running", "running", "stopped", "crashed"])
        self.links = rng.sample(["enable", "enable --runtime"], rng.randrange(3))
        self.links += rng.choice([[], [], [], ["mask"], ["mask --runtime"]])
        self.is_declared = rng.random() < 0.8
        self.ensure = rng.choice(["running", "running", "stopped", None])
        self.enable = rng.choice(["true", "false", None, None if self.ensure == "running" else "mask"])
        self.drop_in = rng.choice([None, self.name + ".service.d", self.file + ".d"])
        self.is_broken = rng.random() < 0.05
        # systemd restarts no masked unit, and most runs are to succeed.
        self.is_masked = self.enable == "mask" or any("mask" in link for link in self.links)
        if self.is_masked and self.state != "stopped" and rng.random() < 0.8:
            self.drop_in = None

    def setup(self):
        name = self.name
        lines = [f"put $lib/{self.file} '[Service]' Type={self.kind} Restart={self.restart} RestartSec=1h "
                 f"NotifyAccess=all Environment=LEVEL=old 'ExecStart=/usr/local/bin/idler {name}' "
                 "'[Install]' WantedBy=multi-user.target"]
        if self.state == "crashed":
            lines += [f"systemctl start {name} || true", f"eventually has ExecMainStatus {name} 1"]
        lines.append(f"echo good >/etc/{name}.conf")
        if self.state == "running":
            lines += [f"systemctl start {name}", f"eventually eval '[[ $(probe {name}) == *old* ]]'"]
        return lines + [f"systemctl --no-reload {verb} {name}" for verb in self.links]

    def declaration(self):
        notify = f"notify => Service['{self.name}']"
        code = f"service {{ '{self.name}': ensure => {self.ensure or 'undef'}, enable => {self.enable or 'undef'} }}"
        if self.drop_in:
            code += f""" file {{ '$etc/{self.drop_in}': ensure => directory; '$etc/{self.drop_in}/level.conf':
                                 content => '[Service]\nEnvironment=LEVEL=new', {notify} }}"""
        if self.is_broken:
            code += f" file {{ '/etc/{self.name}.conf': content => bad, {notify} }}"
        return code

    def may_fail(self):
        """It is broken, or is to be restarted under a mask."""
        return self.is_declared and self.ensure != "stopped" and (self.is_broken or self.is_masked and self.drop_in)

    def check(self, before, after):
        if not self.is_declared:
            assert after == before
            return
        level, boot, pid = after
        is_refreshed = self.drop_in or self.is_broken
        is_looping = self.state == "crashed" and self.restart != "no"
        if self.ensure == "running" or not self.ensure and self.state == "running":
            assert level == ("new" if self.drop_in else "old")
            assert (pid == before[2]) == (self.state == "running" and not is_refreshed)
        elif self.ensure == "stopped" or not (is_looping and is_refreshed):
            assert level == "down"
        if self.enable:
            assert boot in {"true": ["on"], "false": ["off", "masked"], "mask": ["masked"]}[self.enable]
        elif before[1] != "masked":
            assert boot == before[1]


@pytest.mark.once
@pytest.mark.parametrize("first", range(FIRST, LAST + 1, SEEDS_PER_BOOT))
def test_after_a_success_the_host_is_as_declared(site, systemd, first):
    site.configure(puppet_version="8", verify={"settle_ms": 500})
    rounds, script = {}, []
    for seed in range(first, first + SEEDS_PER_BOOT):
        rng = random.Random(seed)
        units = rounds[seed] = [Unit(rng, f"s{seed}u{n}") for n in range(4)]
        code = " ".join(unit.declaration() for unit in units if unit.is_declared)
        probes = "; ".join(f"probe {unit.name}" for unit in units)
        script += [line for unit in units for line in unit.setup()]
        script += ["systemctl daemon-reload"] * rng.randrange(2)
        script += [f"{{ {probes}; }} >out/{seed}.before", f'attempt "{code}" >out/{seed}.status',
                   f"{{ {probes}; }} >out/{seed}.after", f'attempt "{code}" >>out/{seed}.status']
    under_systemd(site, PROBE + "\n".join(script))

    successes = 0
    for seed, units in rounds.items():
        status, again = map(int, (site.out / f"{seed}.status").read_text().split())
        if status not in (0, 2):
            assert any(unit.may_fail() for unit in units), seed
            assert again not in (0, 2), seed
            continue
        successes += 1
        before, after = ({name: rest for name, *rest in map(str.split, (site.out / f"{seed}.{when}").open())}
                         for when in ("before", "after"))
        for unit in units:
            print(seed, vars(unit))
            unit.check(before[unit.name], after[unit.name])
        assert again == 0, seed
    assert successes >= SEEDS_PER_BOOT / 2
