"""The package type, against the real apt and dpkg, with a repository and a database of the test's own."""

import pytest

from support.applies import on_host

REPOSITORY = r"""
    rm -rf /etc/apt/{sources.list,sources.list.d,apt.conf.d}/* /etc/apt/sources.list /var/lib/apt/lists/*_*
    : >/var/lib/dpkg/status
    : >/var/lib/dpkg/triggers/File
    mkdir -p /repository /build/{DEBIAN,etc}
    echo /etc/sample.conf >/build/DEBIAN/conffiles
    for version in 1.0 1.5 2.0; do
        echo "$version" >/build/etc/sample.conf
        printf '%s\n' 'Package: sample' "Version: $version" 'Architecture: all' 'Provides: any-sample' \
            'Maintainer: nobody' 'Description: made up' >/build/DEBIAN/control
        deb=/repository/$version.deb
        dpkg-deb -Znone --build /build "$deb"
        { cat /build/DEBIAN/control; printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$version.deb" \
            "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c-64)"; } >>/repository/Packages
    done
    echo 'deb [trusted=yes] file:/repository ./' >/etc/apt/sources.list
    apt-get -qq update
    state() { dpkg-query -W -f '${db:Status-Abbrev}${Version}' sample; }
"""


@pytest.mark.once
def test_apt_installs_upgrades_holds_and_removes(site, throwaway_host):
    on_host(site, REPOSITORY + """
    applies 0 'package { "sample": }' --noop
    fails state
    settles 'package { "sample": ensure => ">=1.0 <2", mark => hold }'
    is "$(state)" 'hi 1.5'
    applies 0 'package { "sample:all": ensure => ["1.0", "1.5"]; "any-sample": allow_virtual => true }'
    echo edited >/etc/sample.conf
    settles 'package { "sample": ensure => latest, mark => none, install_options => ["--no-install-recommends"] }'
    is "$(state) $(cat /etc/sample.conf)" 'ii 2.0 edited'
    settles 'package { "sample": ensure => "1.0", configfiles => replace }'
    is "$(state) $(cat /etc/sample.conf)" 'ii 1.0 1.0'
    settles 'package { "sample": ensure => absent }'
    is "$(state)" 'rc 1.0'
    settles 'package { "sample": ensure => purged }'
    fails test -e /etc/sample.conf
    applies 4 'package { "missing": }'
    says 'Unable to locate package missing'
    """)


def test_dpkg_installs_from_a_file(site, throwaway_host):
    on_host(site, REPOSITORY + """
    settles 'package { "sample": provider => dpkg, source => "/repository/1.0.deb" }'
    settles 'package { "sample": provider => dpkg, source => "/repository/1.5.deb", ensure => latest }'
    settles 'package { "sample": mark => hold }'
    is "$(state)" 'hi 1.5'
    applies 4 'package { "other": provider => dpkg, source => "/repository/1.5.deb" }'
    says "'other' is not installed"
    """)


@pytest.mark.parametrize("code, cause", [
    ("'a': provider => gem", "not supported"), ("'lib*':", "cannot hold"), ("'bash-':", "end with"),
    ("'a': ensure => absent, mark => hold", "'mark'"),
])
def test_what_apt_would_misread_is_refused(site, code, cause):
    assert cause in site.apply_code(f"package {{ {code} }}", "--noop", status=1).stderr
