"""The Debian packages and `make install`, each tried on a throwaway host away from the checkout."""

import json
import shutil
import tempfile
import textwrap
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.own_service import boot
from support.site import BUILDS, ROOT, run

pytestmark = [pytest.mark.once, pytest.mark.xdist_group("packaging")]

GENERATED = BUILDS["release"] / "generated"
BUILD_DEADLINE = 900

UNINSTALL = "dpkg --purge manifest-agent-{puppet,starlingx,dbgsym} manifest-agent >&2\n"

# With the default settings, but for the hieradata. The checkout is hidden, so only installed files can serve.
MAIN_JOB = f"""
mount -t tmpfs tmpfs {ROOT}
unset -f agent
echo "paths = {{ hieradata = \\"$PWD/hieradata\\"; modules = [\\"$PWD/modules\\"]; }};" >>/etc/manifest-agent/agent.conf
agent serve & daemon=$!
await_daemon
ps -o user:20= --ppid $daemon >out/listener-user
agent request --class main::job --wait
[[ $(agent alarms --json | tr -d ' \\n') == '[]' && $(stat -c %a out/private) == 600 ]]
grep -q Welcome /etc/issue
[[ $(<out/from-ruby) == 42 ]]
kill $daemon; wait $daemon
"""


@pytest.fixture
def site(site, agent):
    site.write("modules/legacy/manifests/init.pp",
               "class legacy { file { '@OUT@/from-ruby': content => inline_template('<%= 6 * 7 %>') } }")
    site.write("hieradata/system.yaml", "agent::banner::text: Welcome\n")
    site.define("main::job", {"exec": {"title": "touch", "command": f"umask 077; touch {site.out}/private"}},
                include=["agent::banner", "legacy"])
    return site


@pytest.fixture
def throwaway(site, throwaway_host):
    """A host without the agent that this machine may have installed."""
    return lambda script, **options: site.throwaway(UNINSTALL + textwrap.dedent(script), **options)


@pytest.fixture(scope="module")
def packages():
    folder = Path(tempfile.mkdtemp(prefix="agent-deb-"))
    run("make", "-C", ROOT, "deb", f"DEB_DIR={folder}", timeout=BUILD_DEADLINE)
    yield {path.name.partition("_")[0]: path for path in folder.glob("*.deb")}
    shutil.rmtree(folder)


@pytest.mark.slow
def test_lintian_has_no_complaint(packages):
    run("lintian", "--allow-root", "--fail-on", "error,warning", *packages.values(), timeout=BUILD_DEADLINE)


def test_the_package_runs_the_main_job_and_removal_keeps_state(site, throwaway, packages):
    throwaway(f"""
dpkg --install {packages['manifest-agent']}
{MAIN_JOB}
compiled=/usr/lib/manifest-agent/ruby.compiled
uses_compiled="fail(inline_template('<%= Agent::Precompiled.find(Agent::ROOT + %q(/agent/wire.rb)).class %>'))"
[[ $(agent apply -e "$uses_compiled" 2>&1) == *RubyVM::InstructionSequence* ]]
mv $compiled $compiled.1
dpkg-trigger --by-package ruby /usr/bin/ruby
dpkg --triggers-only manifest-agent
[[ -s $compiled ]]
dpkg --remove manifest-agent
[[ ! -e /usr/lib/manifest-agent && ! -e /usr/bin/agent && -s /var/lib/manifest-agent/state.db ]]
""")
    assert (site.out / "listener-user").read_text().split() == ["manifest-agent"]


# `release VERSION [COMMAND]` puts the package into apt's archive as that version. COMMAND may change its files.
RELEASES = """
export DEBIAN_FRONTEND=noninteractive
release() {{
    rm -rf /srv/tree && mkdir -p /srv/archive
    dpkg-deb --raw-extract {package} /srv/tree
    (cd /srv/tree && sed -i "s/^Version: .*/Version: $1/" DEBIAN/control && eval "${{2:-}}")
    dpkg-deb -Znone --build /srv/tree /srv/archive
    (cd /srv/archive && dpkg-scanpackages --multiversion . >Packages && apt-get -qq update)
}}
version() {{ dpkg-query --show --showformat '${{Version}} ${{db:Status-Status}}' manifest-agent; }}
runs_installed_program() {{ settled; [[ /proc/$(property MainPID)/exe -ef /usr/bin/agent ]]; }}
settings=/etc/manifest-agent/agent.conf
configure() {{
    echo "paths = {{ hieradata = \\"$PWD/hieradata\\"; modules = [\\"$PWD/modules\\"]; }};" >>$settings
    systemctl reload $unit
    until_true 'journalctl | grep Reloaded'
}}
"""


@pytest.fixture
def under_systemd(site, systemd, packages):
    return lambda script: boot(
        site, RELEASES.format(package=packages["manifest-agent"]) + textwrap.dedent(script), before=f"""
            {UNINSTALL}
            {ROOT}/tests/support/local-archive /srv/archive
            # Other packages' triggers, such as the index of manuals, only take time.
            : >/var/lib/dpkg/triggers/File""")


def test_the_package_s_life_under_systemd(site, under_systemd):
    site.define("reach", {"exec": {"title": "reach", "command": textwrap.dedent("""
        mount -t tmpfs tmpfs /mnt
        touch /tmp/seen /home/seen /usr/seen
        readlink /proc/self/ns/* >/run/namespaces
        grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status >/run/powers
        setsid sleep 1000 >/dev/null 2>&1 & echo $! >/run/started.pid""")}, "sandbox": "unconfined"})
    under_systemd("""
        release 1
        apt-get -qy --no-install-recommends install manifest-agent
        for name in $unit.service $unit.socket; do systemctl is-active $name; systemctl is-enabled $name; done
        first=$(property MainPID)
        [[ $(ps -o user:20= -C agent-listener) == manifest-agent ]]
        configure
        agent request --class main::job --class reach --wait
        [[ $(property MainPID) == $first && $(<out/from-ruby) == 42 ]]
        mountpoint /mnt
        ls /tmp/seen /home/seen /usr/seen
        readlink /proc/self/ns/* | diff - /run/namespaces
        grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | diff - /run/powers

        systemctl stop $unit.service
        fails agents
        fails agent request --class missing --wait
        systemctl is-active $unit.service

        cp $settings out/edited
        socket=$(stat -c %i /run/manifest-agent/agent.sock)
        release 2
        apt-get -qy install manifest-agent
        runs_installed_program
        [[ $(version) == '2 installed' && $(stat -c %i /run/manifest-agent/agent.sock) == $socket ]]
        cmp $settings out/edited
        agent alarms | grep missing

        apt-get -qy remove manifest-agent
        fails agents
        fails systemctl is-active $unit.service $unit.socket
        kill -0 $(</run/started.pid)
        cmp $settings out/edited
        apt-get -qy --no-install-recommends install manifest-agent
        runs_installed_program
        [[ $(agent runs --json | jq length) == 2 ]]

        apt-get -qy purge manifest-agent
        fails agents
        [[ -z $(find /etc/systemd -name 'manifest-agent*'; ls -d /{etc,usr/{lib,share},var/{lib,log}}/manifest-agent) ]]
    """)


def test_requests_upgrade_and_remove_the_package(site, under_systemd):
    """The first upgrade is from 0.1.0, for which the package's script puts the restart off. The last one brings a
    Ruby helper that this agent cannot use."""
    gate = {"exec": {"title": "gate", "command": "until rm /run/go; do sleep 0.05; done"}}
    site.define("to1", gate, {"package": {"title": "manifest-agent", "ensure": "1"}})
    site.define("to2", gate, {"exec": {"title": "apt", "command": "apt-get -qy install manifest-agent=2"},
                              "sandbox": "unconfined"})
    site.define("gone", {"package": {"title": "manifest-agent", "ensure": "absent"}})
    site.define("after", {"exec": {"title": "which", "command":
                                   "test /proc/$(agent status --json | jq .daemon.pid)/exe -ef /usr/bin/agent"}})
    site.write("modules/to3/manifests/init.pp", """
        class to3 { package { 'manifest-agent': ensure => latest } -> mark { 'a': ensure => present } }""")
    site.write("modules/to3/lib/puppet/type/mark.rb", "Puppet::Type.newtype(:mark) { ensurable; newparam(:name) }")
    site.write("modules/to3/lib/puppet/provider/mark/plain.rb", """
        Puppet::Type.type(:mark).provide(:plain) do
          def exists?
            false
          end

          def create
            Puppet::Util::Execution.execute(['touch', '@OUT@/marked'])
          end
        end
        """)
    under_systemd("""
        release 0.1.0
        apt-get -qy --no-install-recommends install manifest-agent
        configure
        for next in 1 2; do
            release $next
            agent request --class to$next --wait & upgrade=$!
            until_true 'agent status | grep Queued'
            agent request --class after
            touch /run/go
            wait $upgrade
            until_true is_clear
            runs_installed_program
            [[ $(version) == "$next installed" ]]
        done

        release 3 'for file in $(find usr/share/manifest-agent/ruby -type f); do echo "exit 1" >$file; done'
        agent request --class to3 --wait
        runs_installed_program
        is_clear
        [[ $(version) == '3 installed' && -e out/marked && -z $(systemctl --failed --no-legend) ]]

        agent request --class gone --wait
        until_true '! agents'
        [[ $(version) == '3 config-files' ]]
    """)


@pytest.mark.parametrize("old", ["0.1.0-1", "0.2.0"])
def test_an_upgrade_to_an_agent_that_does_not_start_fails_its_request(site, under_systemd, old):
    site.define("upgrade",
                {"exec": {"title": "spoil", "command": "echo 'histroy = 1;' >>/etc/manifest-agent/agent.conf"}},
                {"package": {"title": "manifest-agent", "ensure": "2"}})
    under_systemd(f"""
        release {old}
        apt-get -qy --no-install-recommends install manifest-agent
        configure
        release 2
        fails agent request --class upgrade --wait
        grep -r histroy /var/log/manifest-agent
    """)


def test_the_second_package_diverts_the_script_and_restores_it(throwaway, packages):
    done = throwaway(f"""
        script=/usr/local/bin/puppet-manifest-apply.sh
        echo 'echo original' | install /dev/stdin $script
        dpkg --install {packages['manifest-agent']} {packages['manifest-agent-starlingx']}
        dpkg --install {packages['manifest-agent-starlingx']}
        $script || [[ $? == 64 ]]
        dpkg --remove manifest-agent-starlingx
        [[ $($script) == original && -z $(dpkg-divert --list $script) ]]
    """)
    assert "usage: agent manifest-apply" in done.stderr


@pytest.fixture
def with_apt(site, throwaway, packages):
    """Runs a script on a host whose apt has our packages and the host's Puppet. A package that depends on Puppet as
    StarlingX's do is installed. In the script, `installed` lists packages."""
    if not shutil.which("puppet"):
        pytest.skip("Puppet is not installed")
    site.write("dependant/DEBIAN/control", """
        Package: dependant
        Version: 1
        Architecture: all
        Maintainer: nobody
        Depends: facter, puppet (>= 5.2.22), puppet (>= 4) | puppet-common (>= 3)
        Description: stand-in
        """)
    return lambda script: throwaway(f"""
export DEBIAN_FRONTEND=noninteractive
installed() {{ dpkg-query --show --showformat '${{db:Status-Status}} ${{Package}}\\n' | sed -n 's/^installed //p'; }}
install -D -t /srv/archive {" ".join(map(str, packages.values()))}
dpkg-deb --build dependant /srv/archive
{ROOT}/tests/support/local-archive /srv/archive $(installed | grep -xE 'puppet|puppet-agent|facter')
apt-get -qy install dependant
{textwrap.dedent(script)}""", timeout=BUILD_DEADLINE)


def test_puppet_stays_beside_two_packages_gives_way_to_the_third_and_comes_back(site, with_apt):
    with_apt(r"""
        mkdir -p /etc/puppet/manifests
        printf '[main]\nstrict_variables = true\n' >/etc/puppet/puppet.conf
        echo '{version: 5, hierarchy: [{name: a, datadir: /srv, path: a.yaml}]}' >/etc/puppet/hiera.yaml
        echo 'word: kept' >/srv/a.yaml
        answers() {
            puppet --version
            facter --version
            facter is_virtual
            puppet lookup --modulepath /srv word
            cat /etc/puppet/puppet.conf
        }
        installed >out/0-packages
        apt-get -qy install manifest-agent manifest-agent-starlingx
        installed >out/1-packages
        answers >out/1-answers

        apt-mark auto ruby ruby-augeas libaugeas0 augeas-lenses
        apt-get -qy install manifest-agent-puppet
        apt-get check
        installed >out/2-packages
        answers >out/2-answers
        apt-get --simulate autoremove | sed -n 's/^Remv \([^ ]*\).*/\1/p' >out/unneeded
        [[ /usr/bin/puppet -ef /usr/bin/agent && /usr/bin/facter -ef /usr/bin/agent ]]
        ! ruby -e 'require "puppet"' || exit 1
        puppet apply -e 'file { "/srv/out": content => inline_template("<%= 6 * 7 %>") }'
        [[ $(</srv/out) == 42 ]]

        apt-get -qy install puppet facter manifest-agent-puppet-
        installed >out/3-packages
        answers >out/3-answers
        [[ ! /usr/bin/puppet -ef /usr/bin/agent && ! /usr/bin/facter -ef /usr/bin/agent ]]
    """)
    before, beside, replaced, back = (set((site.out / f"{step}-packages").read_text().split()) for step in range(4))
    assert beside == back == before | {"manifest-agent", "manifest-agent-starlingx"}
    assert replaced == beside - {"puppet", "puppet-agent", "facter"} | {"manifest-agent-puppet"}
    assert not {"ruby", "ruby-augeas", "libaugeas0", "augeas-lenses"} & set((site.out / "unneeded").read_text().split())
    assert len({(site.out / f"{step}-answers").read_text() for step in (1, 2, 3)}) == 1


def test_a_module_s_package_installs_where_puppet_never_was(with_apt):
    """As in an image that is built without it."""
    with_apt(f"""
        module=puppet-module-puppetlabs-stdlib
        {ROOT}/tests/support/local-archive /srv/archive $module
        dpkg --purge --force-depends $module $(installed | grep -xE 'puppet|puppet-agent|facter')
        rm -rf /etc/puppet /usr/share/puppet/modules /var/{{cache,lib,log}}/puppet
        dpkg --install /srv/archive/manifest-agent{{,-puppet}}_*.deb /srv/archive/$module.deb
        apt-get check
        puppet apply -e 'notice(bool2str(true, found, lost))' | grep ': found'
    """)


@pytest.mark.slow
@pytest.mark.any_release
def test_a_clone_installs_and_runs_the_main_job(throwaway):
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    throwaway(f"""
git -c safe.directory='*' clone --quiet --no-hardlinks {ROOT} /srv/clone
make -C /srv/clone install CFLAGS=-Og >/dev/null
rm -rf /srv/clone
PATH+=:/usr/local/bin
{MAIN_JOB}
""", timeout=BUILD_DEADLINE)


@pytest.mark.parametrize("name", ["cli.md", "resources.md"])
def test_the_manual_has_the_current_references(packages, name):
    assert (ROOT / "docs" / name).read_text() == (GENERATED / name).read_text(), "run `make reference`"


def test_bash_completes_commands_and_options(packages):
    def complete(*words):
        script = f'. {GENERATED}/agent.bash; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _agent; echo "${{COMPREPLY[@]}}"'
        return run("bash", "-c", script, "bash", "agent", *words).stdout.split()
    assert complete("ro") == ["rollback"]
    assert complete("apply", "--dr") == ["--dry-run"]
    run("zsh", "-n", GENERATED / "agent.zsh")


@pytest.fixture(scope="module")
def class_schema(packages):
    schema = json.loads((GENERATED / "classes.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_schema_accepts_the_shipped_classes(class_schema):
    paths = [*ROOT.glob("manifests/**/*.yaml"), *ROOT.glob("hieradata/*.yaml")]
    assert paths
    for path in paths:
        class_schema.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize("definition", [
    {"step": []},
    {"steps": [{"file": {"title": "/a", "mdoe": "0600"}}]},
    {"steps": [{"file": {"mode": "0600"}}]},
    {"steps": [{"exec": {"title": "a", "command": "b", "tries": "often"}}]},
    {"steps": [{"exec": {"title": "a", "command": "b", "notify": "reload"}}]},
])
def test_the_schema_refuses_mistakes(class_schema, definition):
    assert not class_schema.is_valid({"class_definitions": {"a": definition}})
