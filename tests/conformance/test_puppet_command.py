"""`puppet resource`, `parser validate`, `module list`, `config print` and last_run_summary.yaml, beside this machine's
Puppet. That is loaded once, and forked for each call."""

import json
import re
import shutil

import pytest
import yaml

from support.site import BUILDS, ROOT, Site

pytestmark = [pytest.mark.once, pytest.mark.xdist_group("puppet-command"),
              pytest.mark.skipif(not shutil.which("puppet"), reason="Puppet is not installed")]

REAL = """
    require 'json'
    require 'puppet'
    require 'puppet/util/command_line'
    File.readlines('calls').each_with_index do |line, number|
      Process.wait(fork do
        $stdout.reopen("out/real.#{number}", 'w')
        Puppet::Util::CommandLine.new('puppet', line.chomp.split('|')).execute
      end)
      File.write("out/real.#{number}", "status #{$?.exitstatus}\\n", mode: 'a')
    end
"""
TYPE = """
    Puppet::Type.newtype(:note) do
      ensurable
      newparam(:name)
      newproperty(:words, array_matching: :all)
    end
"""
PROVIDER = """
    Puppet::Type.type(:note).provide(:plain) do
      mk_resource_methods
      def self.instances
        Dir['/srv/notes/*'].map { |at| new(name: File.basename(at), ensure: :present, words: File.read(at).split) }
      end
      def self.prefetch(resources)
        instances.each { |one| resources[one.name].provider = one if resources[one.name] }
      end
      def exists?; @property_hash[:ensure] == :present; end
      def create
        File.write("/srv/notes/#{resource[:name]}", resource[:words].join(' '))
        @property_hash.update(ensure: :present, words: resource[:words])
      end
    end
"""
STEPS = """
    file { '/srv/new': content => 'a', mode => '0600' } ~> exec { '/bin/true': refreshonly => true }
    file { '/srv/notes/a': mode => '0600', noop => true }
    exec { '/bin/false': } -> notify { 'skipped': }
    exec { '/bin/false too': refreshonly => true, subscribe => File['/srv/new'] }
"""
NOOP = "apply|--noop|-e|file { '/srv/held': ensure => file } file { '/srv/exempt': ensure => file, noop => false }"
SUMMARY = "apply|--lastrunfile|/srv/summary.yaml|steps.pp"
SETTINGS = "config|print|--section|user"
CALLS = [
    "resource|user|root",
    "resource|group|nobody-at-all|--to_yaml",
    "resource|file|/etc/debian_version",
    "resource|file|/srv/it's|ensure=file|content=$x|mode=0600",
    "resource|file|/no/folder|ensure=file",
    "resource|note",
    "resource|note|new|ensure=present|words=x",
    "resource|no_such_type",
    "parser|validate|steps.pp",
    "parser|validate|steps.pp|broken.pp",
    "module|list|--modulepath|/etc/puppet/code/modules:/srv/empty",
]


@pytest.fixture(scope="module")
def site(throwaway_host, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("puppet-command"), BUILDS["release"] / "agent")
    site.write("modules/notes/lib/puppet/type/note.rb", TYPE)
    site.write("modules/notes/lib/puppet/provider/note/plain.rb", PROVIDER)
    for name, needs in (("old", []), ("new", [{"name": "me/old", "version_requirement": ">= 2.0.0 < 3.0.0"}])):
        metadata = {"name": f"me-{name}", "version": "1.2.3", "author": "", "license": "", "source": ""}
        site.write(f"modules/{name}/metadata.json", json.dumps({**metadata, "dependencies": needs}))
    site.write("real.rb", REAL)
    site.write("steps.pp", STEPS)
    site.write("broken.pp", "file { 'a' }")
    site.write("calls", "".join(f"{call}|--color=false\n" for call in [*CALLS, SETTINGS, NOOP, SUMMARY]))
    site.throwaway("""
        # Their facts would take most of each call's time.
        rm -rf /usr/share/puppet/modules/*
        mkdir -p /etc/puppet/code /etc/manifest-agent
        cp -r modules /etc/puppet/code
        # Debian 11's package sets this here, and later ones have it built in.
        printf '[main]\\nssldir = /var/lib/puppet/ssl\\n' >/etc/puppet/puppet.conf
        reset() { rm -rf /srv/*; mkdir /srv/notes /srv/empty; echo one two >/srv/notes/a; : >/srv/notes/b; }
        reset
        ruby -W0 real.rb
        cp -p /srv/summary.yaml out/real.yaml
        ls /srv >out/real.files
        reset
        ln -s $AGENT puppet
        number=0
        while IFS='|' read -ra words; do
            status=0 name=out/ours.$((number++))
            ./puppet "${words[@]}" </dev/null >$name 2>$name.stderr || status=$?
            echo "status $status" >>$name
        done <calls
        ls /srv >out/ours.files
        cp -p /srv/summary.yaml out/ours.yaml""", timeout=900)
    return site


def answers(site, number):
    return [(site.out / f"{tool}.{number}").read_text() for tool in ("real", "ours")]


@pytest.mark.parametrize("number", range(len(CALLS)), ids=CALLS)
def test_it_answers_as_the_real_command(site, number):
    # The agent's log has SHA-256 under any version.
    real, ours = (re.sub(r"as '\{(md5|sha256)\}\w+", "as checksum", text) for text in answers(site, number))
    assert ours == real, (site.out / f"ours.{number}.stderr").read_text()


def test_the_table_has_puppets_settings_and_their_defaults(site):
    real, ours = (dict(re.findall(r"^(\w+) = ?(.*)", text, re.M)) for text in answers(site, len(CALLS)))
    assert sorted(ours) == sorted(real) and len(real) > 200
    # Here the agent has the values of `puppet apply`, or of no Ruby and no resolver.
    own = {"default_file_terminus", "http_user_agent", "name", "srv_domain", "write_catalog_summary"}
    for found in (real, ours):
        found["modulepath"] = found["modulepath"].split(":")[0]
    assert {name: (ours[name], real[name]) for name in real.keys() - own if ours[name] != real[name]} == {}


def test_noop_holds_back_what_puppets_does(site):
    real, ours = (text.split() for text in answers(site, "files"))
    assert ours == real and "exempt" in ours and "held" not in ours


def test_the_summary_is_puppets(site):
    paths = [site.out / f"{tool}.yaml" for tool in ("real", "ours")]
    real, ours = (yaml.safe_load(path.read_text()) for path in paths)
    assert paths[0].stat().st_mode == paths[1].stat().st_mode
    # Puppet adds six schedules and a filebucket of its own.
    real["resources"]["total"] -= 7
    for found in (real, ours):
        assert isinstance(found["version"].pop("config"), int)
        found["time"] = sorted(found["time"].keys() & {"config_retrieval", "exec", "file", "last_run", "total"})
    assert ours == real


def test_the_manual_lists_what_the_table_says():
    rows = re.findall(r'^    \{"(\w+)", [A-Z]+,.*?\b(HONOURED|IDLE|REFUSED|WARNED_OF)\b',
                      (ROOT / "agent/catalog/puppet_settings.c").read_text(), re.M | re.S)
    names = [name for name, _ in rows]
    assert names == sorted(set(names)) and len(names) > 250
    page = (ROOT / "docs/puppet-settings.md").read_text()
    for use, heading in (("HONOURED", "Honoured"), ("WARNED_OF", "Without effect"), ("REFUSED", "Refused")):
        section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        first_column = " ".join(re.findall(r"^\| (.*?) \|", section, re.M))
        assert set(re.findall(r"`(\w+)`", first_column)) == {name for name, each in rows if each == use}
