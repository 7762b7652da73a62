"""One question to the host serves many steps, and its answer is dropped as soon as the host may have changed."""

import os
from pathlib import Path

import pytest

from support.applies import on_host
from support.ruby import module
from support.units import under_systemd

SUPPORT = Path(__file__).parents[1] / "support"
FUNCTIONS = r"""
    # traced CALLS STATUS CODE: as `applies`, and leaves those system calls in the file `trace`.
    traced() {
        local program=$AGENT
        printf '#!/bin/sh\nASAN_OPTIONS=detect_leaks=0 exec strace -fqq -s 99 -e trace=%s -o trace %s "$@"\n' \
            "$1" "$program" >tracer
        chmod +x tracer
        AGENT=./tracer applies "${@:2}"
    }
    count() { grep -c -- "$1" trace || true; }
"""


def test_a_modules_question_to_dpkg_is_asked_again_after_each_change(site, throwaway_host):
    module(site, {"lib/puppet/functions/ask.rb": r"""
        Puppet::Functions.create_function(:ask) do
          def ask
            version = lambda do |more = ''|
              text = Facter::Core::Execution.exec("dpkg-query -Wf '${Version}' sample#{more} 2>/dev/null")
              "#{text}:#{$?.exitstatus}"
            end
            seen = [version.call, version.call]
            system('dpkg -i /repository/sample_1.0.deb >/dev/null')
            seen << version.call << version.call
            # In place, with the same size, and at once.
            seen += %w[1.1 1.2].map do |number|
              File.write('/var/lib/dpkg/status', File.read('/var/lib/dpkg/status').sub(/1\.\d$/, number))
              version.call
            end
            File.write('/var/lib/dpkg/updates/0000', File.read('/var/lib/dpkg/status').sub(/1\.2$/, '1.3'))
            seen << version.call
            2.times { version.call(' >>/run/appended') }
            "#{seen.join(' ')} #{File.read('/run/appended')}"
          end
        end"""})
    on_host(site, FUNCTIONS + f"""
        echo sample 1.0 | python3 -B {SUPPORT}/debs.py
        traced execve 0 'notice(ask())'
        says ':1 :1 1.0:0 1.0:0 1.1:0 1.2:0 1.3:0 1.31.3'
        is "$(count 'execve("[a-z/]*/dpkg-query"')" 7
        """)


def test_one_call_finds_the_latest_versions_until_they_may_have_changed(site, throwaway_host):
    site.write("packages", "a 1\nb:native 1; Multi-Arch: same\nc:i386 1; Multi-Arch: same\nd 1\nd 2\ne 1\ne 2\n")
    site.write("pin", "Package: d e\nPin: version 1\nPin-Priority: 900\n")
    site.write("meddler", '#!/bin/sh\n/usr/bin/apt-cache "$@" && : >/etc/apt/preferences.d/pin\n')
    on_host(site, FUNCTIONS + f"""
        python3 -B {SUPPORT}/debs.py <packages
        dpkg -i /repository/*_1.deb
        cp pin /etc/apt/preferences.d/
        latest='Package {{ ensure => latest }} package {{ [a, b, "c:i386"]: }}'
        traced execve 0 "$latest package {{ d: }}"
        is "$(count 'execve("[a-z/]*/apt-cache"')" 1
        applies 2 "$latest -> exec {{ '/bin/false': unless => '/bin/rm /etc/apt/preferences.d/pin' }}
                   -> package {{ d: }}"
        is "$(cat /opt/d/all)" 2

        # Another process edits a pin in place, just after apt has answered.
        cp pin /etc/apt/preferences.d/
        install meddler /usr/local/bin/apt-cache
        PATH=/usr/local/bin:$PATH applies 2 "$latest package {{ e: }}"
        is "$(cat /opt/e/all)" 2
        """)


MANY_ACCOUNTS = r"""
    for i in {1..300}; do
        echo "demo$i:x:$((5000 + i)):$((5000 + i))::/:/bin/sh" >>/etc/passwd
        echo "demo$i:x:$((5000 + i)):" >>/etc/group
        echo "demo$i:!:19000:0:99999:7:::" >>/etc/shadow
    done
    echo "all:x:4999:$(seq -s, -f demo%g 300)" >>/etc/group
    right='Integer[1, 290].each |$i| {
        user { "demo$i": uid => 5000 + $i, gid => "demo$i", groups => all, membership => inclusive, password => "!" } }'
"""


def test_many_accounts_are_read_once_and_still_as_the_name_service_has_them(site, throwaway_host):
    module(site, {
        "lib/puppet/type/meddle.rb": "Puppet::Type.newtype(:meddle) { ensurable; newparam(:name) }",
        "lib/puppet/provider/meddle/ruby.rb": """
            Puppet::Type.type(:meddle).provide(:ruby) do
              def exists?
                { 'passwd' => %w[:5299:5299: :6299:5299:], 'group' => %w[,demo299, ,demo999,],
                  'shadow' => %w[demo299:! demo299:*] }.each do |name, (old, new)|
                  File.write("/etc/#{name}", File.read("/etc/#{name}").sub(old, new))
                end
              end
            end"""})
    on_host(site, FUNCTIONS + MANY_ACCOUNTS + r"""
        echo 'demo290:x:1:1:a second entry:/:/bin/sh' >>/etc/passwd
        sed -i -E 's/^(passwd|group|shadow):.*/\1: files systemd/' /etc/nsswitch.conf
        traced openat 0 "$right"
        (($(count '"/etc/\(passwd\|group\|shadow\)"') < 100))

        applies 0 "$right User[demo290] -> meddle { a: ensure => present }
                   -> user { demo299: uid => 5299, groups => all, password => '!' }" --noop
        for field in uid groups password; do says "User[demo299]/$field"; done
        """)


def test_another_source_of_accounts_keeps_its_place(site, throwaway_host):
    if not list(Path("/usr/lib").glob("*/libnss_systemd.so.2")):
        pytest.skip("needs libnss-systemd")
    on_host(site, MANY_ACCOUNTS + r"""
        # That source has a `nobody` of its own, and does not list it.
        sed -i -E 's/^(nobody:x):65534/\1:777/' /etc/passwd
        sources() { sed -i -E "s/^passwd:.*/passwd: $1/" /etc/nsswitch.conf; }
        sources 'systemd files'
        applies 0 "$right user { nobody: uid => 65534 }" --noop
        fails says nobody
        sources 'files systemd'
        applies 0 "$right user { nobody: uid => 777 }" --noop
        fails says nobody
        sed -i /^nobody:/d /etc/passwd
        applies 0 "$right user { nobody: uid => 65534 }" --noop
        fails says nobody
        """)


def test_systemd_is_asked_without_systemctl_and_afresh_for_each_step(site, systemd):
    site.configure(verify={"settle_ms": 0})
    under_systemd(site, FUNCTIONS + r"""
        for name in one 'tw\x2do'; do
            put "$lib/$name.service" '[Service]' 'ExecStart=/bin/sleep 999' '[Install]' WantedBy=multi-user.target
        done
        systemctl enable --now one 'tw\x2do'
        up="Service { ensure => running, enable => true } service { one: }"
        traced execve 2 "$up service { 'tw\x2do': } notify { 'so that there is a last look': }"
        is "$(count '"systemctl", .*"\(one\|tw\)')" 0
        traced connect 0 "$up" --noop
        is "$(count /run/systemd/private)" 1

        applies 2 "$up -> exec { '/bin/false': unless => '/bin/systemctl stop tw*; rm $etc/*.wants/tw*' }
                       -> service { 'tw\x2do': }"
        says "ensure changed 'stopped' to 'running'"; says "enable changed 'false' to 'true'"
        applies 6 "$up -> exec { '/bin/systemctl stop one': }"
        says 'Service[one]: not as declared at the end of the run'

        # A reload holds systemd up until the agent has left the question to systemctl.
        put /etc/systemd/system-generators/slow '#!/bin/sh' 'touch /run/reloading' \
            'until pgrep -f "^systemctl (show|is-active)"; do sleep 0.05; done' 'touch /run/released'
        chmod +x /etc/systemd/system-generators/slow
        systemctl daemon-reload &
        eventually test -e /run/reloading
        applies 0 "service { 'tw\x2do': ensure => running }"
        wait $!
        rm /run/released /etc/systemd/system-generators/slow

        # What stands in for systemctl has the word, though systemd says otherwise.
        put /usr/local/sbin/systemctl '#!/bin/sh' \
            'case $1 in is-active) echo active ;; is-enabled) echo enabled ;; esac'
        chmod +x /usr/local/sbin/systemctl
        PATH=/usr/local/sbin:$PATH applies 0 "$up"
        """)


def test_a_systemctl_that_shows_nothing_of_one_unit_is_asked_about_the_next(site):
    site.write("bin/systemctl", """
        #!/bin/sh
        echo "$1" >>@OUT@/calls
        case $* in is-active*) echo active ;; show*' b') echo Id=b.service; echo ActiveState=active ;; esac
        """, mode=0o755)
    site.apply_code("service { [a, b]: provider => systemd, ensure => running }",
                    env={"PATH": f"{site.root}/bin:{os.environ['PATH']}"})
    assert (site.out / "calls").read_text().split() == ["show", "is-active", "show"]
