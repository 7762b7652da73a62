"""Seccomp profiles for steps. The calls that each must refuse are read from the manual."""

import platform
import re
import socket

import pytest

from support.site import ROOT

PROBE = f"/usr/bin/python3 -IS {ROOT}/tests/support/syscall_probe.py"
PROFILES = ["standard", "no-network", "strict"]
INTERNET = [f"socket:{family.value}" for family in (socket.AF_INET, socket.AF_INET6, socket.AF_PACKET)]
LOCAL = [f"socket:{family.value}" for family in (socket.AF_UNIX, socket.AF_NETLINK)]


def manual_groups():
    """From each group's calls to the profiles that refuse it."""
    rows = re.findall(r"^\| `@[a-z-]+` \|(.*)\|(.*)\|$", (ROOT / "docs/sandbox.md").read_text(), re.MULTILINE)
    assert len(rows) > 10
    return [(re.findall(r"`(\w+)`", calls.split(";")[0]), profiles) for calls, profiles in rows]


def step(site, sandbox, command, **attributes):
    return {"exec": {"title": command, "command": command, "cwd": site.out, **attributes}, "sandbox": sandbox}


def inner_apply(site):
    """A command that applies the class `inner` with a lock of its own."""
    site.write("inner.conf", f'paths = {{ state = "{site.root}/inner"; log = "{site.root}/inner"; '
                             f'hieradata = "{site.hieradata}"; }};')
    return f"{site.agent} apply --config ../inner.conf --class inner"


def answers(site, name):
    return dict(line.split() for line in (site.out / name).read_text().splitlines())


def test_each_profile_refuses_what_the_manual_says_and_no_more(site, throwaway):
    groups = manual_groups() + [(INTERNET, "`no-network` `strict`"), (LOCAL, "")]
    calls = [call for names, _ in groups for call in names]
    site.define("demo", *(step(site, name, f"{PROBE} {' '.join(calls)} >{name}") for name in ["unconfined"] + PROFILES))
    throwaway("agent apply --class demo")

    free = answers(site, "unconfined")
    for profile in PROFILES:
        refused = {call for names, profiles in groups for call in names if f"`{profile}`" in profiles}
        assert answers(site, profile) == {
            call: "EPERM" if call in refused and free[call] != "ABSENT" else free[call] for call in calls}


def test_sudo_mount_and_modprobe_work_under_standard(site, throwaway):
    # The module is junk, so the kernel turns it down. What matters is that modprobe gets that far.
    load = "modprobe -d $PWD -S 1.0 junk >{0} 2>&1 || true"
    site.define("demo",
                step(site, "standard", "sudo -n id -un >/tmp/who; grep Seccomp: /proc/self/status >>/tmp/who",
                     user="daemon"),
                step(site, "standard", "mount -t tmpfs none /mnt && umount /mnt"),
                step(site, "standard", load.format("standard")), step(site, "unconfined", load.format("unconfined")))
    throwaway("""
        echo 'daemon ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/test
        install -D /bin/true out/lib/modules/1.0/junk.ko
        depmod -b out 1.0
        agent apply --class demo
        cp /tmp/who out
        """)
    assert (site.out / "who").read_text().split() == ["root", "Seccomp:", "2"]
    assert "could not insert" in (site.out / "standard").read_text()
    assert (site.out / "standard").read_text() == (site.out / "unconfined").read_text()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the probe makes 32-bit x86 calls")
def test_another_architectures_calls_do_not_slip_past(site, throwaway):
    getpid, iopl = "i386:20", "i386:110"
    site.define("demo", step(site, "unconfined", f"{PROBE} {getpid} >free || true"),
                step(site, "standard", f"{PROBE} {getpid} {iopl} >standard"),
                step(site, "no-network", f"{PROBE} {getpid} >no-network"))
    done = throwaway("agent apply --class demo", status=1)
    if not answers(site, "free"):
        pytest.skip("this kernel runs no 32-bit programs")
    assert answers(site, "standard") == {getpid: "OK", iopl: "EPERM"}
    assert answers(site, "no-network") == {} and "another architecture" in done.stderr


def test_yaml_is_confined_by_default_and_a_manifest_is_not(site):
    count = "grep Seccomp_filters /proc/self/status"
    site.define("demo", {"exec": {"title": "count", "command": f"{count} >{site.out}/yaml"}})
    site.apply("demo")
    site.apply_code(f"exec {{ '{count} >@OUT@/manifest': }}", status=2)
    assert int(answers(site, "yaml")["Seccomp_filters:"]) == int(answers(site, "manifest")["Seccomp_filters:"]) + 1


def test_an_error_names_the_profile_and_the_refused_call(site):
    site.define("demo", step(site, "no-network", "echo >/dev/udp/127.0.0.1/9"))
    assert "sandbox 'no-network' refused the system call socket" in site.apply("demo", status=1).stderr
    site.define("demo", step(site, "strict", "false"))
    assert "(sandbox 'strict')" in site.apply("demo", status=1).stderr


def test_guards_and_an_inner_agent_are_confined_too(site):
    site.define("inner", step(site, "no-network", "touch ran", unless="echo >/dev/udp/127.0.0.1/9"))
    site.define("demo", step(site, "standard", inner_apply(site)))
    site.apply("demo")
    assert (site.out / "ran").exists()


def test_a_guard_that_was_refused_a_call_gets_a_warning(site):
    site.define("demo", step(site, "no-network", "touch ran", onlyif="echo >/dev/udp/127.0.0.1/9"))
    assert "only because sandbox 'no-network' refused the system call socket" in site.apply("demo").stderr


@pytest.mark.parametrize("call, command, allowed", [("mkdir", "mkdir made", "@network"),
                                                    ("kill", "kill -0 $$", "socket")])
def test_a_site_defines_its_own(site, call, command, allowed):
    site.configure(sandboxes=[{"name": "own", "deny": [call, "mkdirat"]},
                              {"name": "open", "base": "strict", "allow": [allowed]}])
    site.define("demo", step(site, "open", "echo >/dev/udp/127.0.0.1/9 && touch sent"), step(site, "own", command))
    error = site.apply("demo", status=1).stderr
    assert "Operation not permitted" in error and "sandbox 'own'" in error
    assert [path.name for path in site.out.iterdir()] == ["sent"]


@pytest.mark.parametrize("profile, cause", [
    ({"deny": ["mkdri"]}, "unknown system call 'mkdri'"), ({"deny": ["@mounts"]}, "did you mean '@mount'"),
    ({"base": "stirct"}, "did you mean 'strict'"), ({"name": "strict"}, "built in"), ({"deny": ["execve"]}, "execve"),
    ({}, "unknown sandbox 'onw'; did you mean 'own'"),
])
def test_a_bad_profile_is_refused_before_any_change(site, profile, cause):
    site.configure(sandboxes=[{"name": "own", **profile}])
    site.define("demo", step(site, "standard", "touch ran"), step(site, "onw", "true"))
    assert cause in site.apply("demo", status=1).stderr and not (site.out / "ran").exists()


def test_a_classs_unknown_profile_is_refused_with_its_place(site):
    site.define("demo", {"notify": {"title": "step"}}, sandbox="stirct")
    assert "global.yaml:5:7: Class[Demo]: unknown sandbox" in site.apply("demo", status=1).stderr


def test_a_sandbox_that_cannot_be_set_up_fails_the_step(site):
    site.configure(sandboxes=[{"name": "no-seccomp", "deny": ["seccomp"]}])
    site.define("inner", step(site, "strict", "touch ran"))
    site.define("demo", step(site, "no-seccomp", inner_apply(site)))
    assert "cannot set up the sandbox 'strict'" in site.apply("demo", status=1).stderr
    assert not (site.out / "ran").exists()
