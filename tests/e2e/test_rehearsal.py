"""agent apply --rehearse. Each test runs on a throwaway host, whose root is itself an overlay."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

from support.applies import on_host
from support.site import ROOT


def define(site, *commands, **attributes):
    site.define("demo", *({"exec": {"title": f"step {number}", "command": command, **attributes}}
                          for number, command in enumerate(commands, 1)))


def rehearse(site, before="", after="", options="", status=0):
    """Gives the JSON report, with `files` by path."""
    on_host(site, site.expand(before) + f"""
status=0
agent apply --class demo --rehearse --json {options} >report.json || status=$?
is $status {status}
""" + site.expand(after))
    report = json.loads((site.root / "report.json").read_text())
    report["files"] = {file["path"]: file for file in report["files"]}
    return report


def test_it_finds_what_a_dry_run_cannot(site, throwaway_host):
    site.define("demo", {"file": {"title": "/etc/demo.conf", "content": "port=none\n"}},
                {"exec": {"title": "copy", "command": "umask 077; cp /etc/demo.conf /etc/copy.conf"}},
                {"exec": {"title": "validate", "command": "! grep none /etc/copy.conf"}})
    on_host(site, """
        agent apply --class demo --dry-run
        fails agent apply --class demo --rehearse --junit report.xml >output 2>&1
        grep -E 'failed +Exec.validate' output
        says 'created /etc/copy.conf (file 0600 root:root)'
        says '+port=none'
        fails test -e /etc/demo.conf -o -e state -o -e log
        """)
    failures = ElementTree.parse(site.root / "report.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failures] == ["Exec[validate]"]


def test_every_kind_of_change_is_shown_and_nothing_else(site, throwaway_host):
    define(site, """
        cd /srv
        echo new >>edited; touch touched; chmod 4711 mode; chown daemon owner; rm removed; ln -sfn other link
        cp same same.new; mv same.new same; rm -r tree; rm kind; mkdir kind; mkfifo 'odd\nname'
        rm -r emptied; mkdir emptied; perl -e 'rename("a", "x") && rename("b", "a") && rename("x", "b") or die'
        """, unless="test -d /srv/kind")
    files = rehearse(site, before="""
        cd /srv
        mkdir -p tree/deep emptied a/in b/in
        for name in edited touched mode owner removed same kind tree/deep/leaf emptied/old a/in/f b/in/f; do
            echo $name >$name
        done
        ln -s target link
        cd -
        """)["files"]
    assert {path.removeprefix("/srv/"): file["change"] for path, file in files.items()} == {
        **dict.fromkeys(["edited", "mode", "owner", "link", "kind", "a/in/f", "b/in/f"], "changed"),
        **dict.fromkeys(["removed", "tree", "tree/deep", "tree/deep/leaf", "emptied/old"], "removed"),
        "odd\nname": "created"}
    assert files["/srv/edited"]["diff"].endswith(" edited\n+new\n")
    assert files["/srv/mode"]["after"]["mode"] == "4711" and files["/srv/owner"]["after"]["owner"] == "daemon"
    assert files["/srv/link"]["after"]["target"] == "other"


def test_steps_that_are_not_idempotent_are_listed(site, throwaway_host):
    site.define("demo", {"file": {"title": "/etc/steady", "content": "x"}},
                {"exec": {"title": "guarded", "command": "touch /etc/once", "creates": "/etc/once"}},
                {"exec": {"title": "append", "command": "echo line >>/etc/grows"}},
                {"exec": {"title": "make", "command": "mkdir /etc/folder"}})
    report = rehearse(site, status=1)
    assert [step["resource"] for step in report["not_idempotent"]] == ["Exec[append]", "Exec[make]"]
    assert report["files"]["/etc/grows"]["diff"].count("+line") == 1


def failed_cases(site):
    report = ElementTree.parse(site.root / "report.xml")
    failed = {case.get("name"): case.find("failure").text for case in report.findall(".//testcase[failure]")}
    assert report.getroot().get("failures") == str(len(failed))
    return failed


@pytest.mark.parametrize("option, status", [("", 1), ("--fail-on-change", 1), ("--detailed-exitcodes", 6)])
def test_a_step_that_fails_in_the_second_run_fails_the_rehearsal(site, throwaway_host, option, status):
    define(site, "mkdir /etc/folder")
    report = rehearse(site, options=f"--junit report.xml {option}", status=status)
    assert report["state"] == "failed" and "Exec[step 1]: 'mkdir /etc/folder' returned 1" in report["error"]["message"]
    assert [step["status"] for step in report["steps"]] == ["changed"]
    failed = failed_cases(site)
    assert list(failed) == ["Exec[step 1]"] * (option == "--fail-on-change") + ["second run"]
    assert "'mkdir /etc/folder' returned 1" in failed["second run"]


def test_a_second_run_that_does_not_compile_fails_the_rehearsal(site, throwaway_host):
    site.write("site.pp", "if find_file('/etc/made') { fail('made before') } file { '/etc/made': content => '' }")
    on_host(site, "agent apply site.pp --rehearse --junit report.xml >output || echo $? >status")
    assert (site.root / "status").read_text() == "1\n"
    assert (site.root / "output").read_text().endswith("The rehearsal failed. This host was not changed.\n")
    assert "made before" in failed_cases(site)["second run"]


def test_a_change_in_the_second_run_is_no_failure(site, throwaway_host):
    define(site, "echo line >>/etc/grows")
    report = rehearse(site, options="--junit report.xml")
    assert (report["state"], report["error"], failed_cases(site)) == ("rehearsed", None, {})
    assert report["not_idempotent"] == [{"resource": "Exec[step 1]", "reason": "changes again in a second run"}]


def test_the_host_is_left_exactly_as_it_was(site, throwaway_host):
    site.write("listen.py", """
        import os, select, socket, sys
        servers = [socket.create_server("/run/test.sock", family=socket.AF_UNIX),
                   socket.create_server(("127.0.0.1", 7777)),
                   socket.create_server("\\0test", family=socket.AF_UNIX),
                   socket.create_server("/run/mounted.sock", family=socket.AF_UNIX)]
        fifo = os.open("/run/test.fifo", os.O_RDWR)
        print(flush=True)
        select.select(servers + [fifo], [], [])
        """)
    site.write("call.py", """
        import socket, sys
        for family, address in [(socket.AF_UNIX, "/run/test.sock"), (socket.AF_UNIX, "\\0test"),
                                (socket.AF_UNIX, "/run/bound.sock"), (socket.AF_INET, ("127.0.0.1", 7777))]:
            assert socket.socket(family).connect_ex(address) != 0, address
        """)
    # The only sysctl that is tried belongs to the throwaway host's own network, which may write it.
    define(site, f"/usr/bin/python3 -IS {site.root}/call.py; echo call 1<>/run/test.fifo",
           "! echo 7 >/proc/sys/net/ipv4/ip_default_ttl",
           "! mount -o remount,rw /proc && ! mount -t sysfs none /mnt && ! unshare -C true", "! mknod /tmp/node c 1 3",
           "! ls /proc/1/fd/*/ /proc/1/root/", '[ -z "$(find /dev -type b)" ]', "chmod 600 /dev/null",
           'hostname elsewhere; [ "$(hostname)" = elsewhere ]', "setsid sleep 987 &", "! pkill -f listen[.]py",
           f"rm -rf /etc/hosts /etc/apt {site.hieradata}", "kill -KILL 1; kill -KILL -1")
    report = rehearse(site, status=1, before="""
        umount /proc/sys
        mkfifo /run/test.fifo
        read -r < <(exec /usr/bin/python3 -IS listen.py)
        listener=$!
        touch /run/bound.sock && mount --bind /run/mounted.sock /run/bound.sock
        state() {
            hostname
            cat /proc/sys/net/ipv4/ip_default_ttl /proc/mounts
            ls -lR --full-time /etc/hosts /etc/apt /dev/null hieradata
        }
        state >/run/before
        """, after="""
        state | diff - /run/before
        kill -0 $listener
        fails pgrep -x sleep
        """)
    assert [step["status"] for step in report["steps"]] == ["changed"] * 11 + ["failed"]
    assert report["files"]["/etc/hosts"]["change"] == "removed"


def test_private_keys_are_not_shown(site, throwaway_host):
    define(site, """
        cd /srv
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout key -out certificate
        cat certificate key >both
        echo gone >replaced
        echo 'Value: sesame' >>/var/cache/debconf/passwords.dat
        """)
    files = rehearse(site, before="openssl ecparam -genkey -name prime256v1 -out /srv/replaced")["files"]
    assert "+-----BEGIN CERTIFICATE" in files.pop("/srv/certificate")["diff"]
    assert {path: file["diff"] for path, file in files.items()} == dict.fromkeys(
        ["/srv/key", "/srv/both", "/srv/replaced", "/var/cache/debconf/passwords.dat"], "[diff redacted]\n")


def test_the_view_has_the_hosts_addresses_and_tells_of_taken_ports(site, throwaway_host):
    site.write("listen.py", """
        import ctypes, os, signal, socket, sys
        ctypes.CDLL(None).prctl(15, sys.argv[1].encode())  # PR_SET_NAME
        families = {False: socket.AF_INET, True: socket.AF_INET6}
        servers = [socket.create_server((address, int(port)), family=families[":" in address])
                   for address, _, port in (place.rpartition(":") for place in sys.argv[2:])]
        if os.fork() == 0:
            for fd in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), fd)
            signal.pause()
        """)
    listen = f"/usr/bin/python3 -IS {site.root}/listen.py"
    define(site, f"""
        {listen} web 10.9.8.7:81 0.0.0.0:82 127.0.0.1:83 10.9.8.7:84 10.9.8.7:85 $(cat /run/ipv6)
        : </dev/tcp/10.9.8.7/81
        [[ $(ip route get 10.9.8.8 2>&1) == *unreachable* ]]
        """, unless=": </dev/tcp/127.0.0.1/83")
    on_host(site, f"""
        ip address add 10.9.8.7/24 dev lo
        touch /run/ipv6
        if ip address add fd00::7/64 dev lo; then echo fd00::7:86 >/run/ipv6; fi
        {listen} rival 0.0.0.0:81 127.0.0.1:82 10.9.8.7:83 127.0.0.1:87
        {listen} web 10.9.8.7:84
        agent apply --class demo --rehearse 2>warnings
        """)
    clashes = re.findall(r"Warning: (\w+) .*port (\d+) .*this host (\w+) ", (site.root / "warnings").read_text())
    assert sorted(clashes) == [("web", "81", "rival"), ("web", "82", "rival")]


def test_ctrl_c_ends_it_at_once(site, throwaway_host):
    define(site, "if sh -c 'kill -INT $$'; then exit 1; fi; exec sleep 986")
    on_host(site, """
        set -m
        "$AGENT" apply --config agent.conf --class demo --rehearse >output 2>&1 &
        until pgrep -xf 'sleep 986'; do kill -0 $!; sleep 0.01; done
        kill -INT -- -$!
        while pgrep -xf 'sleep 986'; do sleep 0.01; done
        fails says 'Letting the current step end'
        fails says 'The rehearsal'
        """)


def test_several_file_systems(site, throwaway_host):
    define(site, "echo 2 | tee '/mnt/a b/inner/file' /etc/mounted /dev/shm/file", "! touch /media/file",
           '[ "$(stat -c %a:%U /mnt/a*)" = 1770:daemon ]', "! test -e /mnt/top/covered")
    files = rehearse(site, before="""
        mount -t tmpfs -o X-mount.mkdir,mode=1770,uid=daemon none '/mnt/a b'
        mount -t tmpfs -o X-mount.mkdir none '/mnt/a b/inner'
        mount -t tmpfs -o X-mount.mkdir none /mnt/top/covered && mount -t tmpfs none /mnt/top
        mount -t tmpfs -o ro none /media
        echo 1 | tee '/mnt/a b/inner/file' /run/original
        touch /etc/mounted && mount --bind /run/original /etc/mounted
        mount -t tmpfs none /dev/shm
        """, after="""is "$(cat /etc/mounted '/mnt/a b/inner/file' | xargs)" '1 1'""")["files"]
    assert list(files) == ["/dev/shm/file", "/etc/mounted", "/mnt/a b/inner/file"]
    assert files["/etc/mounted"]["diff"].endswith("-1\n+2\n")


def test_stand_ins_replace_programs_however_they_are_named(site, throwaway_host):
    site.write("fake", '#!/bin/sh\necho "${0##*/} $*" >>/run/calls\n', mode=0o755)
    site.write("tools/kubectl", "#!/bin/sh\nexit 1\n", mode=0o755)
    define(site, "kubectl a", "/usr/bin/uptime b", "/opt/new/bin/tool c", path=f"{site.root}/tools:/usr/bin:/bin")
    report = rehearse(site, before="mount --bind -o ro /usr /usr",
                      options="--stand-in kubectl=fake --stand-in uptime=fake --stand-in /opt/new/bin/tool=fake",
                      after="""
        fails test -e /opt/new
        fails agent apply --class demo --rehearse --stand-in kubectl=absent
        """)
    assert list(report["files"]) == ["/run/calls"]
    assert report["files"]["/run/calls"]["diff"].endswith("+kubectl a\n+uptime b\n+tool c\n")


def test_compile_time_commands_accounts_facts_and_secrets(site, throwaway_host):
    site.write("site.pp", """
        $made = generate('/usr/bin/touch', '/etc/at-compile-time')
        user { 'ada': password => 'made-up-hash' } -> exec { '/usr/bin/touch /tmp/hers': user => 'ada' }
        file { '/etc/secret': content => Sensitive('hunter2-secret');
               '/etc/quiet': content => 'hush', show_diff => false;
               '/etc/address': content => $facts['networking']['interfaces']['lo']['bindings'][1]['address'] }
        exec { '/bin/cp /etc/secret /etc/leak': }
        """)
    on_host(site, """
        ip address add 127.9.9.9/8 dev lo
        agent apply site.pp --rehearse >output
        says 'created /etc/at-compile-time'
        says 'created /tmp/hers (file 0644 ada:ada)'
        says '+127.9.9.9'
        fails grep -e hunter2 -e hush -e made-up-hash output
        fails test -e /etc/at-compile-time
        fails getent passwd ada
        """)


def test_the_sockets_of_name_services_are_gone_and_others_keep_their_names(site, throwaway_host):
    gone = ["/run/systemd/userdb/io.systemd.DynamicUser", "/run/nscd/socket", "/var/lib/sss/pipes/private/pam",
            "/run/dbus/system_bus_socket", "/run/systemd/journal/dev-log"]
    site.write("bind.py", """
        import os, socket, sys
        for path in sys.argv[1:]:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            socket.socket(socket.AF_UNIX).bind(path)
        """)
    site.define("demo", {"group": {"title": "team"}}, {"user": {"title": "ada"}},
                {"exec": {"title": "look", "command": "false",
                          "unless": " && ".join(["test -S /run/app.sock", *(f"! test -e {path}" for path in gone)])}})
    files = rehearse(site, before=f"""
        sed -i -E 's/^(passwd|group):.*/\\1: files systemd/' /etc/nsswitch.conf
        /usr/bin/python3 -IS bind.py /run/app.sock {' '.join(gone)}
        """, after=f"ls {' '.join(gone)}")["files"]
    assert "+team:" in files["/etc/group"]["diff"] and not set(gone) & set(files)


def test_it_refuses_where_it_cannot_isolate(site, throwaway_host):
    define(site, "touch /tmp/ran")
    on_host(site, """
        fails setpriv --bounding-set -sys_admin "$AGENT" apply --config agent.conf --class demo --rehearse 2>output
        says 'cannot isolate'
        cp "$AGENT" /tmp/agent
        fails setpriv --reuid daemon /tmp/agent apply --config agent.conf --class demo --rehearse 2>output
        says 'needs root'
        fails test -e /tmp/ran
        """)


def test_the_manuals_ci_script_works(site, throwaway_host):
    site.write("ci/classes", re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1])
    site.write("ci/kubectl", "#!/bin/sh\ntouch /run/applied\n", mode=0o755)
    site.define("example::api", {"exec": {"title": "apply", "command": "kubectl apply", "creates": "/run/applied"}},
                {"service": {"title": "api", "ensure": "running"}})
    on_host(site, 'PATH=${AGENT%/*}:$PATH sh ci/classes')
    for name in ("check", "rehearsal"):
        assert ElementTree.parse(site.root / f"reports/{name}.xml").getroot().get("failures") == "0"
