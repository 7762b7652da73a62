"""A rehearsal on a host that runs systemd. The view has a real systemd of its own."""

import json

from support.units import under_systemd

FUNCTIONS = r"""
# rehearses STATUS MANIFEST [OPTION]...: the report is MANIFEST.json, and the warnings are in `output`.
rehearses() {
    local status=0
    agent apply "$2.pp" --rehearse --json "${@:3}" >"$2.json" 2>output || status=$?
    cat output "$2.json" >&2
    is $status "$1"
}
groups() { find /sys/fs/cgroup -maxdepth 3 -name 'agent-rehearsal-*'; }
no_groups() { is "$(groups)" ''; }
"""


def report(site, name):
    result = json.loads((site.root / f"{name}.json").read_text())
    result["files"] = {file["path"]: file for file in result["files"]}
    result["statuses"] = {step["resource"]: step["status"] for step in result["steps"]}
    return result


def test_services_work_in_the_view_and_the_host_is_untouched(site, systemd):
    site.write("serve.py", """
        import os, socket
        client, _ = socket.socket(fileno=3).accept()
        client.sendall(b"%d %r\\n" % (os.getuid(), os.access("/etc", os.W_OK)))
        os.execv("/bin/sleep", ["sleep", "999"])
        """)
    site.write("look", r"""
        #!/bin/bash -eux
        read -r user may_write </dev/tcp/127.0.0.1/8080
        [[ $user -gt 60000 && $may_write == False && -d /run/web && $(hostname) == renamed ]]
        [[ ! -e /run/old.pid && ! -e /run/database ]]
        [[ $(systemctl is-enabled database) == enabled && $(systemctl is-active database) == inactive ]]
        logger hello
        [[ -L /dev/log ]]
        # What a service, which may make namespaces, can reach of the host's kernel.
        systemctl start probe
        touch /etc/looked
        """, mode=0o755)
    site.write("probe", """
        #!/bin/bash -eux
        fails() { ! "$@"; }
        unshare --mount --net true
        fails unshare --cgroup true
        fails mount -t cgroup2 none /mnt
        fails unshare --pid --fork --mount-proc true
        fails umount /proc/sys
        fails mount -o remount,bind,rw /proc/sys
        [[ ! $(find /proc -path '/proc/[0-9]*' -prune -o -type f -writable -print) ]]
        [[ ! $(find /sys/fs/cgroup -name command.service) ]]
        """, mode=0o755)
    site.write("site.pp", """
        $etc = '/etc/systemd/system'
        file {
          "$etc/web.socket": content => "[Socket]\\nListenStream=127.0.0.1:8080
            [Install]\\nWantedBy=sockets.target\\n";
          "$etc/web.service": content => "[Unit]\\nWants=network-online.target\\nAfter=network-online.target
            [Service]\\nExecStart=/usr/bin/python3 -IS /usr/local/bin/serve.py\\nDynamicUser=yes\\nPrivateTmp=yes
            ProtectSystem=strict\\nPrivateDevices=yes\\nRuntimeDirectory=web\\nOOMScoreAdjust=100
            ProtectKernelTunables=yes\\nProtectControlGroups=yes\\nProtectProc=invisible\\n";
          "$etc/tidy.timer": content => "[Timer]\\nOnCalendar=2099-01-01\\nPersistent=true\\nUnit=database.service\\n";
        }
        -> service { 'web.socket': ensure => running, enable => true; 'tidy.timer': ensure => running }
        -> exec { '/usr/local/bin/look': creates => '/etc/looked' }
        service { 'other-name': ensure => running; 'unwanted': ensure => stopped }
        file { '/etc/api.conf': content => 'good again' } ~> service { 'api': ensure => running }
        File['/etc/api.conf'] ~> exec { '/bin/systemctl reload proxy': refreshonly => true }
        """)
    under_systemd(site, FUNCTIONS + """
cp serve.py look probe /usr/local/bin
for name in steady unwanted api; do unit $name; done
unit proxy ExecReload=/bin/true
unit database RuntimeDirectory=database '[Unit]' DefaultDependencies=no \\
    '[Install]' 'WantedBy=multi-user.target sysinit.target network-online.target'
put $lib/network-online.target '[Unit]'
put $lib/probe.service '[Service]' Type=oneshot ExecStart=/usr/local/bin/probe
ln -s $lib/steady.service $etc/other-name.service
starts steady unwanted api proxy
systemctl enable database
echo 2 >/run/old.pid
hostname renamed
state() { systemctl show -p Id,InvocationID,ActiveState '*.service'; ls -R $etc /run/systemd; cat /proc/mounts; }
state >/var/tmp/before
rehearses 0 site
state | diff - /var/tmp/before
no_groups
journalctl --sync
is "$(journalctl --quiet --unit web --unit probe)" ''
fails grep . output
""")
    result = report(site, "site")
    assert {name for name, status in result["statuses"].items() if status != "changed"} == {"Service[other-name]"}
    assert set(result["files"]) == {
        "/etc/api.conf", "/etc/looked", "/run/web",
        *(f"/etc/systemd/system/{name}" for name in
          ["web.socket", "web.service", "tidy.timer", "sockets.target.wants", "sockets.target.wants/web.socket"])}
    assert result["not_idempotent"] == []


def test_the_hosts_services_start_for_scripts_and_stay_out_of_the_report(site, systemd):
    site.write("shipped", "#!/bin/sh\nsystemctl reload shipped\n")
    site.write("site.pp", f"""
        Exec {{ path => '/usr/local/bin:/usr/bin:/bin' }}
        $bin = '/usr/local/bin'
        file {{
          "$bin/written": content => "#!/bin/sh\\n# systemctl start idle\\nsystemctl reload \\\\\\n written\\n",
            mode => '0755';
          "$bin/shipped": source => '{site.root}/shipped', mode => '0755';
          '/var/tmp/written.state': content => 'declared';
        }}
        -> exec {{ ["$bin/written", "$bin/shipped", 'present', 'test -e /var/tmp/idle.gone']: }}
        -> service {{ 'old.socket': ensure => stopped }}
        -> service {{ 'new.socket': ensure => running }}
        """)
    under_systemd(site, FUNCTIONS + """
put /usr/local/bin/present '#!/bin/sh' 'systemctl reload present'
chmod +x /usr/local/bin/present
for name in written shipped present idle; do
    unit $name ExecReload=/bin/true \\
        "ExecStartPre=/bin/sh -c 'date +%%N >/var/tmp/$name.state; rm -f /var/tmp/$name.gone'"
done
for name in old new other; do unit $name; done
put $lib/old.socket '[Socket]' ListenStream=127.0.0.1:81
put $lib/new.socket '[Socket]' ListenStream=127.0.0.1:81 ListenStream=127.0.0.1:82
put $lib/other.socket '[Socket]' ListenStream=127.0.0.1:82
starts written shipped present idle
systemctl start old.socket other.socket
touch /var/tmp/{present,idle}.gone
rehearses 0 site
says 'listens on port 82 in the view'
fails says 'port 81'
""")
    assert list(report(site, "site")["files"]) == [
        "/usr/local/bin/shipped", "/usr/local/bin/written", "/var/tmp/written.state"]


def test_an_upgrade_restarts_the_service_that_runs_on_the_host(site, systemd):
    site.write("site.pp", "package { 'api': provider => dpkg, source => '/var/tmp/2.deb', ensure => latest }")
    under_systemd(site, FUNCTIONS + """
unit api Type=notify NotifyAccess=all
for version in 1 2; do
    put /var/tmp/api/DEBIAN/control 'Package: api' "Version: $version" 'Architecture: all' \\
        'Maintainer: a' 'Description: a'
    put /var/tmp/api/DEBIAN/postinst '#!/bin/sh' "systemctl try-restart 'api.service'"
    chmod 755 /var/tmp/api/DEBIAN{,/postinst}
    dpkg-deb --build /var/tmp/api /var/tmp/$version.deb
    put /var/tmp/api/etc/api.conf 'wrong port'
done
dpkg --install /var/tmp/1.deb
starts api
rehearses 1 site
says 'Job for api.service failed'
up api
""")


def test_a_service_that_dies_fails_the_rehearsal(site, systemd):
    site.write("site.pp", """
        file { '/etc/api.conf': content => 'wrong port' } ~> service { 'api': ensure => running }
        service { 'wired': ensure => running }
        """)
    under_systemd(site, FUNCTIONS + """
unit api Type=notify NotifyAccess=all
unit wired 'ExecStartPre=/bin/test -e /dev/wire'
touch /dev/wire
starts api wired
rehearses 1 site
says 'wired.service runs on this host, but does not start in the view'
fails says 'api.service runs on this host'
says 'its journal:'
up api
""")
    result = report(site, "site")
    assert result["statuses"] == {
        "File[/etc/api.conf]": "changed", "Service[api]": "failed", "Service[wired]": "failed"}
    assert "it last logged 'bad setting port'" in result["error"]["message"]


def test_systemd_boots_only_when_it_is_spoken_to(site, systemd):
    site.write("record", '#!/bin/sh\necho "$*" >>/run/calls\n', mode=0o755)
    site.write("postinst", "#!/bin/sh\nsystemctl start api || true\n", mode=0o755)
    site.write("plain.pp", """
        exec { '/usr/bin/logger hello && /usr/bin/systemd-cat seq 100000': }
        -> exec { '/bin/grep -qv agent-rehearsal.target /proc/1/cmdline': }
        """)
    site.write("script.pp", f"exec {{ '{site.root}/postinst': }} -> exec {{ '/bin/ls /run/api': }}")
    site.write("ignoring.pp", f"exec {{ '{site.root}/postinst': }}")
    site.write("service.pp", "file { '/etc/api.conf': content => '' } ~> service { 'api': ensure => running }")
    under_systemd(site, FUNCTIONS + """
unit api RuntimeDirectory=api Type=exec
rehearses 0 plain
rehearses 0 script
rehearses 0 service --stand-in systemctl=record
fails up api
unshare --mount bash -eux -c "$(declare -f); umount --all --types cgroup2 --lazy
    rehearses 0 plain
    rehearses 1 ignoring"
""")
    assert report(site, "plain")["files"] == {}
    assert list(report(site, "script")["files"]) == ["/run/api"]
    assert "+restart -- api\n" in report(site, "service")["files"]["/run/calls"]["diff"]
    assert "cannot have one: this host has not mounted cgroup v2" in report(site, "ignoring")["error"]["message"]


def test_a_killed_rehearsal_leaves_nothing(site, systemd):
    site.write("site.pp", "service { 'api': ensure => running } -> exec { '/bin/sleep 998': }")
    site.write("plain.pp", "notify { 'hello': }")
    under_systemd(site, FUNCTIONS + """
unit api Type=notify NotifyAccess=all
begin() {
    "$AGENT" apply --config agent.conf site.pp --rehearse &
    caller=$!
    eventually pgrep -xf '/bin/sleep 998'
}
no_processes() { fails pgrep -f 'sleep 99[89]|agent-rehearsal[.]target'; }

begin
rehearses 0 plain
is "$(groups | wc -l)" 1
kill -KILL $caller
eventually no_groups
no_processes

# With the process that would clean up killed too, that is left to the next rehearsal.
begin
kill -STOP $caller
kill -KILL $(pgrep -P $caller) $caller
eventually no_processes
is "$(groups | wc -l)" 1
wait $caller || true
rehearses 0 plain
no_groups
""")
