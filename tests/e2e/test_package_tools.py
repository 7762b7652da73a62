"""The providers gem, pip, npm, rpm, dnf and yum, against the real tools and repositories of the test's own."""

import os
from pathlib import Path

import pytest

from support.applies import on_host
from support.needs import lacking

ROOT = Path(__file__).parents[2]
FUNCTIONS = f"""
    PATH=/usr/sbin:/usr/bin:/sbin:/bin
    unset HOME "${{!PIP_@}}" "${{!npm_@}}" "${{!NPM_@}}"
    export PIP_CONFIG_FILE=/dev/null
    rm -f /etc/gemrc ~/.gemrc ~/.npmrc
    make() {{ python3 -B {ROOT}/tests/support/tool_packages.py "$@"; }}
    serve() {{ make registry & until [[ -e /run/serving ]]; do sleep 0.02; done; }}
    url=http://127.0.0.1:8700
    # failed NAME...: exactly those steps have an error.
    failed() {{ is "$(sed -n 's/^Error: .*Package\\[\\([^]]*\\)\\]: .*/\\1/p' output | LC_ALL=C sort | xargs)" "$*"; }}
"""


@pytest.fixture
def with_tools(site, throwaway_host):
    """Runs a script on a throwaway host, if this release is one on which the package is tested."""
    def run(package, program, script):
        lines = (ROOT / "scripts/packages/test.txt").read_text().splitlines()
        releases = next(line.split()[1:] for line in lines if line.split()[:1] == [package])
        if not os.path.exists(program):
            if releases and Path("/etc/debian_version").read_text().split(".")[0] not in releases:
                pytest.skip(f"{package} is large, and is installed only for the tests on Debian {releases[0]}")
            lacking(f"{package} is not installed")
        return on_host(site, FUNCTIONS + site.expand(script))
    return run


@pytest.mark.parametrize("provider, code, cause", [
    ("gem", "'--all':", "start with '-'"), ("gem", "'ra.*':", "not the name of one package"),
    ("gem", "'a:1':", "not the name"), ("gem", "'a': ensure => '1 || 2'", "neither a version nor a range"),
    ("gem", "'a': source => '--help'", "cannot start with"), ("gem", "'a': source => 'puppet:///a'", "puppet: URL"),
    ("pip3", "'a==1':", "not the name"), ("pip3", "'./a':", "not the name"), ("pip3", "'a.whl':", "not the name"),
    ("pip3", "'a': ensure => '1; os_name'", "neither a version"),
    ("pip3", "'a': source => 'git+file:///a', ensure => main", "revision 'main' is not supported"),
    ("pip3", "'a': source => 'git+file:///a', ensure => latest", "'latest' is not supported"),
    ("pip3", "'a': ensure => absent, install_options => ['-t', '/a']", "cannot remove"),
    ("pip3", "'a': ensure => absent, install_options => ['--prefix=/a']", "cannot remove"),
    ("npm", "'owner/project':", "not the name"), ("npm", "'a@1':", "not the name"),
    ("npm", "'a': ensure => 'file:b'", "cannot hold"), ("npm", "'a': ensure => '..'", "for a path"),
    ("dnf", "'kernel*':", "not the name"), ("yum", "'@Development Tools':", "not the name"),
    ("rpm", "'/a.rpm':", "not the name"), ("dnf", f"'a': ensure => '{'1' * 1025}'", "longer than 1024"),
], ids=lambda value: value[:20])
def test_what_a_tool_would_misread_is_refused(site, provider, code, cause):
    done = site.apply_code(f"Package {{ provider => {provider} }} package {{ {code} }}", "--noop", status=1)
    assert cause in done.stderr


def test_a_missing_tool_is_waited_for_and_then_named(site):
    code = """
        package { 'a': provider => gem, command => '@OUT@/gem', ensure => absent, mark => none }
        package { 'b': provider => pip3, command => '@OUT@/pip', source => 'https://ann:sesame@127.0.0.1/b.zip' }
        file { '@OUT@/gem': ensure => link, target => '/usr/bin/gem' }
        """
    done = site.apply_code(code, status=6)
    assert f"Package[b]: the provider 'pip3' needs the program '{site.out}/pip'" in done.stderr
    assert "Package[a]" not in done.stderr and "sesame" not in done.output


@pytest.mark.once
def test_gem(with_tools):
    with_tools("ruby", "/usr/bin/gem", """
        make gems tiny-1.2 tiny-1.10 tiny-2.0 tiny-more-3.0 other-1.0 tiny-more-x-3.0
        serve
        has() { is "$(cd /srv/gems/specifications && echo *)" "$*"; }
        gem="Package { provider => gem, install_options => ['--clear-sources', {'--install-dir' => '/srv/gems'}],
                       source => '$url' }"
        applies 0 "$gem package { 'tiny': }" --noop
        [[ ! -e /srv/gems/specifications ]]
        applies 6 "$gem package { 'tiny': ensure => '>=1 <2'; 'other': source => '/repository/gems/tiny-1.2.gem' }"
        failed other
        says "holds tiny 1.2, so 'other' is not installed"
        has tiny-1.10.gemspec
        settles "$gem package { 'tiny': ensure => latest;
                                'tiny-more': source => 'file:///repository/gems/tiny-more-3.0.gem' }"
        has tiny-1.10.gemspec tiny-2.0.gemspec tiny-more-3.0.gemspec
        applies 0 "$gem package { 'tiny': ensure => '~> 1.3', provider => puppet_gem }"
        applies 2 "$gem package { 'tiny': ensure => absent }"
        has tiny-more-3.0.gemspec

        # Debian 11's gem cannot remove the one without the other.
        gem install --silent --local --install-dir /srv/gems /repository/gems/tiny-more-x-3.0.gem
        if applies 4 "$gem package { 'tiny-more': ensure => absent }"; then
            says 'would remove tiny-more-x 3.0'
            has tiny-more-3.0.gemspec tiny-more-x-3.0.gemspec
        else
            has tiny-more-x-3.0.gemspec
        fi

        # gem exits 0 here, and installs nothing.
        applies 4 "$gem package { 'other': install_options => ['--clear-sources', '--explain'] }"
        says 'not as declared after its change'
        """)


@pytest.mark.slow
@pytest.mark.once
def test_pip(with_tools):
    with_tools("python3-pip", "/usr/bin/pip3", """
        for version in 1.2 1.10 2.0 3.0rc1; do make wheel tiny-tool $version; done
        export PIP_BREAK_SYSTEM_PACKAGES=1
        has() { is "$(find /usr/local/lib -name 'tiny_tool-*' -printf %f)" "${1:+tiny_tool-$1.dist-info}"; }
        pip="Package { provider => pip3, install_options => ['--no-index', {'--find-links' => '/repository'}] }"
        applies 6 "$pip package { 'Tiny_Tool[more]': ensure => '>=1 <2';
                                  'other': source => '/repository/tiny_tool-1.2-py3-none-any.whl' }"
        failed other
        has 1.10
        applies 2 "$pip package { 'tiny-tool': ensure => latest }"
        has 2.0
        applies 0 "$pip package { 'tiny-tool': ensure => '2'; 'tiny.tool': ensure => '2.*' }"
        make project tiny-tool 1.2
        applies 2 "$pip package { 'tiny-tool': ensure => 'v1.2',
                                  source => 'git+file:///repository/project#subdirectory=part' }"
        has 1.2
        applies 2 "$pip package { 'tiny-tool': ensure => absent, provider => pip }"
        has ''
        """)


@pytest.mark.slow
@pytest.mark.once
def test_npm(with_tools):
    with_tools("npm", "/usr/bin/npm", """
        for version in 1.2.0 2.0.0; do make npm @acme/tiny $version; done
        make npm other 1.0.0
        serve
        has() { is "$(find /srv/node -name package.json | LC_ALL=C sort | xargs -r jq -r .version | xargs)" "$*"; }
        npm="Package { provider => npm, install_options => [{'--registry' => '$url'}, '--prefix', '/srv/node'] }"
        applies 2 "$npm package { '@acme/tiny': ensure => '^1.0.0' }"
        has 1.2.0
        applies 2 "$npm package { '@acme/tiny': ensure => latest; 'other': source => '/repository/other_1.0.0.tgz' }"
        has 2.0.0 1.0.0
        applies 6 "$npm package { '@acme/tiny': ensure => '2.0.0'; 'other': ensure => absent;
                                  'third': source => '/repository/other_1.0.0.tgz' }"
        failed third
        has 2.0.0
        applies 2 "package { '@acme/tiny': ensure => absent, provider => npm,
                             uninstall_options => '--prefix=/srv/node' }"
        has
        """)


RPMS = """
    has() { is "$(rpm -qa --qf '%{NAME}-%{VERSION}\\n' | LC_ALL=C sort | xargs)" "$*"; }
    for version in 1.2 1.10; do make rpm tiny $version 'Provides: any-tiny'; done
    make rpm tiny 0.5 'Epoch: 1' 'Provides: any-tiny'
    make rpm tiny-user 1 'Requires: tiny'
"""


@pytest.mark.once
def test_rpm(with_tools):
    with_tools("rpm", "/usr/bin/rpmbuild", RPMS + """
    from() { echo "provider => rpm, source => '/repository/noarch/$1-1.noarch.rpm'"; }
    settles "package { 'tiny': $(from tiny-1.10); 'tiny-user.noarch': $(from tiny-user-1) }"
    settles "package { 'any-tiny': ensure => latest, $(from tiny-1.2) }"
    has tiny-1.2 tiny-user-1
    applies 4 "package { 'tiny': ensure => '2', $(from tiny-1.10); 'other': $(from tiny-1.10);
                         'third': provider => rpm; 'tiny-1.2': ensure => absent, provider => rpm }"
    failed other third tiny tiny-1.2
    settles "package { 'tiny': ensure => '1.10-1', install_only => true, $(from tiny-1.10) }"
    has tiny-1.10 tiny-1.2 tiny-user-1
    settles "package { 'tiny': ensure => absent, provider => rpm, uninstall_options => ['--nodeps'] }"
    has tiny-user-1
    applies 6 "package { 'tiny-user': provider => rpm } -> exec { '/usr/bin/rpm -e tiny-user': }"
    says 'not as declared at the end of the run'
    """)


@pytest.mark.once
def test_dnf_and_yum(with_tools):
    with_tools("dnf", "/usr/bin/dnf", RPMS + """
    createrepo_c --quiet /repository
    mkdir -p /etc/yum.repos.d /etc/dnf/vars
    printf '%s\\n' [own] name=own baseurl=file:///repository gpgcheck=0 enabled=0 >/etc/yum.repos.d/own.repo
    ln -sf dnf /usr/bin/yum
    own="install_options => ['--enablerepo=own', {'--releasever' => 1}]"
    applies 6 "package { default: provider => dnf, $own; 'tiny': ensure => '>=1 <2'; 'tiny-user': ensure => '7' }"
    says "no version of 'tiny-user' fits '7'; there is 1-1"
    has tiny-1.10
    applies 2 "package { 'any-tiny': ensure => latest, provider => yum, $own }"
    has tiny-0.5

    # dnf is the default where the system is not Debian's.
    rm /etc/debian_version
    settles "package { default: $own; 'tiny.noarch': ensure => '1.2'; 'tiny-user': }"
    has tiny-1.2 tiny-user-1
    applies 4 "package { 'tiny': ensure => absent }"
    applies 2 "package { 'tiny': ensure => purged, $own }"
    has
    """)
