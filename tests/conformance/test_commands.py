"""The agent as `puppet` and `facter`, beside this machine's real ones: the same stdout and exit status."""

import shutil

import pytest

from support.site import BUILDS, Site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("commands"),
              pytest.mark.skipif(not shutil.which("puppet"), reason="Puppet is not installed")]

FACTS = r"""
    Facter.add('my_hash') { setcode { { 'a' => { 'c' => "d\ne", 'n' => 1 }, 'b' => [1, 'x"y', true, 1.5] } } }
    Facter.add('my_list') { setcode { ['a', { 'k' => 'v' }, ['q'], []] } }
    Facter.add('my_text') { setcode { "x\"y\nw: 1" } }
    Facter.add('my_flag') { setcode { false } }
    Facter.add('my_active') do
      setcode do
        Facter::Core::Execution.exec('pgrep -x no-such-process')
        $?.exitstatus == 0
      end
    end
"""
DATA = """
    word: admin
    password: "*a b#1"
    digits: '0123'
    flag: true
    table: {a: [1, x], b: {c: 'no'}}
    host: "%{facts.kernel}"
"""
SETTINGS = "basemodulepath certname codedir confdir environment hiera_config logdir modulepath ssldir vardir"
CALLS = [
    "facter --version",
    "facter is_virtual",
    "facter virtual",
    "facter no_such_fact",
    "facter --strict no_such_fact",
    "facter osfamily os.release.major no_such_fact kernel.part puppetversion",
    "facter from_module",
    "facter from_module puppetversion -p",
    "FACTERLIB=$PWD/lib/facter/ facter | grep -E '^(my_active|my_flag|kernel|osfamily|puppetversion) '",
    "facter --show-legacy | grep -E '^(kernel|osfamily) '",
    "facter --custom-dir lib/facter my_hash",
    "facter --custom-dir lib/facter my_list",
    "facter --custom-dir lib/facter my_text my_hash my_list my_flag my_list.1",
    "facter --custom-dir lib/facter --json my_hash my_flag no_such_fact",
    "puppet --version",
    "puppet config print confdir",
    f"puppet config print {SETTINGS}",
    "puppet lookup word",
    "puppet lookup password",
    "puppet lookup no_such_key digits",
    "puppet lookup table",
    "puppet lookup no_such_key",
    "puppet lookup --render-as json table",
    "puppet lookup --render-as s host",
    "puppet apply -e 'include ::mine' >&2 && cat /etc/mine && rm /etc/mine",
    "puppet apply --detailed-exitcodes --noop -e 'include mine' >&2; echo $?; cat /etc/mine",
    "puppet apply --trace --modulepath /etc/puppet/code/modules failing.pp >&2",
    "puppet apply --detailed-exitcodes failing.pp >&2",
    "puppet apply -e 'fail(no)' >&2",
]


@pytest.fixture(scope="module")
def answers(throwaway_host, tmp_path_factory):
    """From a call to what the real command, and then the agent, printed and exited with."""
    site = Site(tmp_path_factory.mktemp("commands"), BUILDS["release"] / "agent")
    site.write("lib/facter/mine.rb", FACTS)
    site.write("etc/code/modules/mine/lib/facter/a.rb", "Facter.add('from_module') { setcode { 'yes' } }")
    site.write("etc/code/modules/mine/manifests/init.pp",
               "class mine { file { '/etc/mine': content => lookup('word') } }")
    site.write("etc/hiera.yaml", "{version: 5, hierarchy: [{name: a, path: a.yaml}]}")
    # Debian 11's package sets this here, and later ones have it built in.
    site.write("etc/puppet.conf", "[main]\nssldir = /var/lib/puppet/ssl\n")
    site.write("etc/data/a.yaml", DATA)
    site.write("failing.pp", "exec { '/bin/false': }")
    site.write("hieradata/global.yaml", "word: the agent's own data")
    site.write("calls", "".join(f"{call}\n" for call in CALLS))
    site.throwaway("""
        # Their facts would take most of each call's time.
        rm -rf /usr/share/puppet/modules/*
        mkdir -p /etc/puppet /etc/manifest-agent ours
        cp -r etc/* /etc/puppet
        # The real `facter -p` reads only the copy that a Puppet server sends.
        mkdir -p /var/cache/puppet/lib
        cp -r etc/code/modules/mine/lib/* /var/cache/puppet/lib
        echo "paths = { hieradata = \\"$PWD/hieradata\\"; };" >/etc/manifest-agent/agent.conf
        ln -s $AGENT ours/puppet
        ln -s $AGENT ours/facter
        for tool in real ours; do
            number=0
            while read -r call; do
                status=0 name=out/$tool.$((number++))
                PATH=$PWD/$tool:$PATH bash -c "$call" </dev/null >$name 2>$name.stderr || status=$?
                echo "status $status" >>$name
            done <calls
        done""", timeout=900)
    return {call: [(site.out / f"{tool}.{number}").read_text() for tool in ("real", "ours")]
            + [(site.out / f"ours.{number}.stderr").read_text()] for number, call in enumerate(CALLS)}


@pytest.mark.parametrize("call", CALLS)
def test_it_answers_as_the_real_command(answers, call):
    real, ours, complaints = answers[call]
    assert ours == real, complaints
