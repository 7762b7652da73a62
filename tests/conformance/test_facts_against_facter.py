"""Facts compared with real Facter, on a throwaway host with interfaces and external facts of its own."""

import fnmatch
import json
import os
import shutil

import pytest

from support import loop_devices
from support.puppet import RELEASE
from support.site import run

# What docs/differences.md lists as absent, and what the machine's own Ruby libraries add to Facter.
ABSENT = "hypervisors* xen* cloud* os_*".split()
# What moves between two readings, or depends on the tools that Facter finds.
UNSTEADY = """*uptime* load_averages.* memory.*.available* memory.*.used* memory.*.capacity memoryfree* swapfree*
mountpoints.*.available* mountpoints.*.used* mountpoints.*.capacity processors.speed virtual is_virtual""".split()
if RELEASE == "5.5":
    UNSTEADY.append("twice")  # Facter 3 reads a folder in the file system's order.

SET_UP = r"""
    # Other tests add and remove loop devices meanwhile.
    mkdir /run/block
    for disk in /sys/block/*; do [[ $disk == */loop* ]] || cp -P $disk /run/block; done
    mount --bind /run/block /sys/block
    # Where the kernel has no veth, loopback's further addresses must do.
    if ip link add one type veth peer name two; then
        ip link set one addrgenmode none up mtu 1400
        ip link set two addrgenmode none up
        ip address add 169.254.3.3/16 dev one
        ip address add 192.0.2.7/26 dev one
        ip address add 198.51.100.9/24 dev two
        ip address add 2001:db8::7/64 dev two nodad || true
        ip route add default dev two
    else
        ip address add 192.0.2.7/26 dev lo
    fi
    printf '127.0.0.1 localhost\n127.0.1.1 %s.example.org %s\n' "$(hostname)" "$(hostname)" >/etc/hosts
    mkdir -p /var/lib/dhcp /etc/ssh
    printf 'lease {\n  interface "%s";\n  option dhcp-server-identifier 192.0.2.1;\n}\n' \
        "$(ip link show two >/dev/null 2>&1 && echo two || echo lo)" >/var/lib/dhcp/dhclient.a.leases
    echo 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f' \
        >/etc/ssh/ssh_host_ed25519_key.pub
    mkdir -p /etc/facter/facts.d && cd /etc/facter/facts.d
    printf 'Rack=r=1\ntwice=a\n' >a.txt
    printf 'site: {zone: [1, true]}\ntwice: b\n' >b.yaml
    printf '{"Count": 3}' >c.json
    printf '#!/bin/sh\necho scripted=yes\n' >d && chmod +x d
    printf '#!/bin/sh\necho "structured: {a: 1}"\n' >e && chmod +x e
    echo ignored=1 >f.conf
    cd -
    export FACTER_from_environment=7 FACTER_timezone=Elsewhere
    facter --show-legacy --json >facter.json
    agent facts --include_legacy_facts --json >agent.json
    """


def leaves(value, path=""):
    if isinstance(value, dict):
        return {name: leaf for key, item in value.items() for name, leaf in leaves(item, f"{path}{key}.").items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return leaves(dict(enumerate(value)), path)
    return {path[:-1]: value}


def matches(name, patterns):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


@pytest.mark.once
def test_facts_are_facters(site, throwaway):
    if not shutil.which("facter"):
        pytest.skip("needs Facter")
    throwaway(SET_UP)
    facter, ours = (leaves(json.loads((site.root / f"{name}.json").read_text())) for name in ("facter", "agent"))
    expected = {name: value for name, value in facter.items() if value is not None and not matches(name, ABSENT)}
    assert expected["networking.domain"] == "example.org" and len(expected) > 100

    assert [name for name in expected if not isinstance(ours.get(name), type(expected[name]))] == []
    assert {name: (value, ours[name]) for name, value in expected.items()
            if value != ours[name] and not matches(name, UNSTEADY)} == {}

    # Each is also found by name, when nothing else has been gathered.
    names = json.loads((site.root / "agent.json").read_text())
    throwaway(SET_UP.replace("facter --show-legacy --json >facter.json", "") +
              "".join(f"agent facts {name} >/dev/null\n" for name in names if "augeas" not in name))


@pytest.mark.once
def test_a_partition_is_facters(site, throwaway):
    if not shutil.which("facter") or not os.path.exists(loop_devices.CONTROL):
        pytest.skip("needs Facter and loop devices")
    image = site.root / "disk.img"
    run("/sbin/mkfs.ext4", "-q", "-O", "^has_journal", "-L", "a spare", image, "2M")
    with loop_devices.loop_device(image) as (index, major, minor):
        device = f"/dev/loop{index}"
        throwaway(f"""
            mknod {device} b {major} {minor}
            mount {device} /mnt
            facter --json partitions >facter.json
            agent facts --json partitions kernel >agent.json""")
    theirs, ours = (json.loads((site.root / f"{name}.json").read_text())["partitions"][device]
                    for name in ("facter", "agent"))
    # Facter knows no mounts without a gem that Debian only recommends.
    assert ours == {**theirs, "mount": "/mnt"} and ours["label"] == "a spare"
