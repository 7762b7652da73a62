"""Shadow mode, with the real Puppet on a throwaway host. The diverted script is a small one of the same shape."""

import json
import shutil

import pytest

from support.daemon import Daemon, apply_call
from support.site import ROOT, wait_until

ORIGINAL = """
    #!/bin/bash
    exec 9>/var/lock/.puppet.applyscript.lock && flock 9
    rm -rf /tmp/puppet && mkdir -p /tmp/puppet/hieradata /var/log/puppet/latest && cd /tmp/puppet
    cp "$1"/*.yaml hieradata/
    puppet apply --trace --color=false --detailed-exitcodes --modulepath /srv/modules /etc/puppet/manifests/$4.pp
"""
PRELUDE = f"""
rm -rf /etc/puppet && cp -r etc /etc/puppet && cp -r modules /srv/
mkdir -p /etc/manifest-agent && cp agent.conf /etc/manifest-agent/
install original /usr/local/bin/puppet-manifest-apply.sh.puppet
install {ROOT}/packaging/puppet-manifest-apply.sh /usr/local/bin/
ln -sf "$AGENT" /usr/bin/agent
script() {{ /usr/local/bin/puppet-manifest-apply.sh "$PWD/hieradata" controller-0 controller "${{1:-runtime}}"; }}
sum_up() {{ agent shadow --all >out/text || echo $? >out/status; agent shadow --json >out/summary || true; }}
"""
# To a guard, this is the one way in which the agent's host is not Puppet's.
UNDER_PUPPET = "test -w /etc"
SECRET = "correct-horse-battery"

pytestmark = pytest.mark.skipif(not shutil.which("puppet"), reason="needs Puppet")


class Host:
    def __init__(self, site):
        self.site = site

    def manifest(self, code, name="runtime"):
        self.site.write(f"etc/manifests/{name}.pp", "Exec { path => '/usr/bin:/bin', provider => shell }\n" + code)

    def plant(self, for_puppet, for_agent):
        """Gives each its own text of the class `planted`."""
        self.site.write("modules/planted/manifests/init.pp", f"class planted {{ {for_puppet} }}")
        self.site.write("ours/planted/manifests/init.pp", f"class planted {{ {for_agent} }}")

    def run(self, script, **options):
        return self.site.throwaway(PRELUDE + self.site.expand(script), **options)

    @property
    def summary(self):
        return json.loads((self.site.out / "summary").read_text())

    @property
    def verdicts(self):
        return [run["verdict"] for run in self.summary["runs"]]

    @property
    def status(self):
        path = self.site.out / "status"
        return int(path.read_text()) if path.exists() else 0

    def findings(self, kind):
        return {(each["part"], each["subject"], each["detail"]) for each in self.summary[kind]}


@pytest.fixture
def host(site, throwaway):
    site.write("original", ORIGINAL)
    site.write("etc/hiera.yaml", "version: 5\nhierarchy:\n- name: staged\n  datadir: /tmp/puppet/hieradata\n"
               "  data_hash: yaml_data\n  paths: [secure_system.yaml]\n")
    for name in ["etc/hieradata/global", "etc/hieradata/controller",
                 *(f"hieradata/{level}" for level in ["controller-0", "static", "system", "secure_static"])]:
        site.write(f"{name}.yaml", "unused: 1\n")
    site.write("hieradata/secure_system.yaml", f"token: {SECRET}\nword: password\n", 0o600)
    (site.root / "ours").mkdir()
    site.configure(shadow=True, paths={"modules": [site.root / "ours"]})
    return Host(site)


def test_runs_agree_and_only_puppet_changes_the_host(site, host):
    host.manifest(r"""
        define holder($value) {}
        holder { 'values': value => [1, 1.5, true, undef, 'é', { 'b' => 1, default => [File['/srv/conf']], 2 => 3 },
                                     /a+/, default, Integer[1], Sensitive('inner')] }
        if versioncmp($puppetversion, '6') > 0 { notify { 'late': message => Deferred('join', [['a', 1], '-']) } }
        mount { '/mnt': ensure => mounted, device => none, fstype => tmpfs }
        file { '/srv/conf': content => Sensitive(lookup('token')), mode => '0600' }
        ~> exec { 'refreshed': command => 'echo refreshed >>@OUT@/ran', refreshonly => true }
        file { '/srv/tree': ensure => directory, recurse => true, purge => true, mode => '0700' }
        file { '/srv/quiet': ensure => file, noop => true }
        ~> exec { 'unheard': command => 'false', refreshonly => true }
        exec { 'guarded': command => 'echo guarded >>@OUT@/ran', onlyif => 'echo asked >>@OUT@/ran; mktemp' }
        exec { 'not needed': command => 'false', unless => 'test -w /etc || hostname other || true' }
        exec { 'alone': command => 'env >@OUT@/environment; ps -eo args >@OUT@/processes' }
        $_ = generate('/bin/sh', '-c', 'echo compiled >>@OUT@/ran; echo once >>/var/log/compiled; true')
        @file { '/srv/virtual': }
    """)
    host.run("""
        core=/usr/share/puppet/modules/mount_core
        [[ ! -e $core ]] || { cp -rL $core /srv/modules && cp -rL $core ours; }
        mkdir /srv/tree && touch /srv/tree/stale
        RUBYLIB=/srv/lib script || [[ $? == 2 ]]
        [[ $(cat /var/log/compiled) == once && $(ls /var/log/puppet) == latest && ! -e log ]]
        [[ $(ls state) == shadow && $(stat -c %a state/shadow{,/*} | xargs) == '700 600' ]]
        [[ -z $(pgrep --exact agent) && $(hostname) == controller-0 ]]
        sum_up
    """)
    assert (host.verdicts, host.status) == (["agrees"], 0), (site.out / "text").read_text()
    assert (host.summary["compared"], host.summary["agree"]) == (1, 1)
    assert host.summary["saved_ms"] == host.summary["runs"][0]["puppet_ms"] - host.summary["runs"][0]["agent_ms"]
    assert (site.out / "ran").read_text().split() == ["compiled", "refreshed", "asked", "guarded"]
    environment = (site.out / "environment").read_text()
    assert "RUBYLIB=/srv/lib\n" in environment and "MANIFEST_AGENT" not in environment
    assert (site.out / "processes").read_text().count("--beside-puppet") == 1


def test_what_goes_with_a_change_of_ensure_is_no_difference(site, host):
    site.write("systemctl", """
        #!/bin/sh
        case $1 in
        is-active) echo active ;;
        is-enabled) echo enabled ;;
        stop | disable) echo "$1" >>@OUT@/calls ;;
        esac
    """)
    host.manifest("service { 'unit': ensure => stopped, enable => false, provider => systemd }")
    host.run("""
        install systemctl /usr/bin/ && mkdir -p /run/systemd/system
        echo systemd >/run/comm && mount --bind /run/comm /proc/1/comm
        script || [[ $? == 2 ]]
        sum_up
    """)
    assert host.verdicts == ["agrees"], (site.out / "text").read_text()
    assert (site.out / "calls").read_text().split() == ["stop", "disable"]


def test_steps_that_depend_on_earlier_ones_are_reviewed_after_the_run(site, host):
    host.manifest("""
        exec { 'maker': command => 'echo a=1 >/srv/made', creates => '/srv/made' }
        exec { 'needless': command => 'false', unless => 'test -e /srv/made' }
        ~> exec { 'unheard': command => 'false', refreshonly => true }
        file { '/srv/copy': source => '/srv/made', replace => false }
        exec { 'needed': command => 'true', onlyif => 'echo asked >>/srv/asked; test -e /srv/made' }
        ~> file { '/srv/between': ensure => file }
        exec { 'heard': command => 'true', refreshonly => true, subscribe => Exec['needed'] }
    """)
    host.run("touch /srv/copy; script || [[ $? == 2 ]]; [[ $(cat /srv/asked) == asked ]]; sum_up")
    assert host.verdicts == ["agrees"], (site.out / "text").read_text()


def test_planted_differences_are_found_and_told_from_open_points(site, host):
    stamp = "${generate('/bin/date', '+%N')}"
    shared = f"""file {{ '/srv/time': content => "{stamp}" }}"""
    host.plant(f"""file {{ '/srv/a': content => "{stamp}one\\n", mode => '0644', backup => false }} {shared}
                   $hidden = Sensitive('only-puppet-knows') notify {{ 'only-puppet-knows': message => $hidden }}
                   user {{ 'games': password => '*' }}""",
               f"""file {{ '/srv/a': content => "{stamp}two\\n", mode => '0600' }} {shared}
                   exec {{ "true ${{lookup('token')}} --bootstrap-password hunter2": unless => 'true' }}
                   user {{ 'games': password => '!' }}""")
    host.manifest(f"""
        notify {{ "at {stamp}"[0, -2]: }}
        exec {{ 'planted': command => 'true', onlyif => '{UNDER_PUPPET}' }}
        file {{ '/srv/made': ensure => file }}
        exec {{ 'ordered': command => 'rm /srv/made', onlyif => 'test -e /srv/made' }}
        exec {{ 'masked': command => 'true', unless => '{UNDER_PUPPET}' }}
        include planted
    """)
    host.run("script || [[ $? == 2 ]]; sum_up")
    assert (host.verdicts, host.status) == (["differs"], 2)
    assert host.findings("differences") == {
        ("plan", "Exec[planted]", "Puppet changed returns, and the agent would change nothing"),
        ("catalog", "File[/srv/a]", "'content' has another value, from line 2"),
        ("catalog", "File[/srv/a]", "'mode' has another value"),
        ("catalog", "File[/srv/a]", "for 'backup' Puppet has a boolean, and the agent none"),
        ("catalog", "User[games]", "'password' has another value"),
        ("plan", "User[games]", "Puppet changed nothing, and the agent would change password"),
        ("catalog", "Notify[[redacted]]", "only Puppet has it"),
        ("catalog", "Exec[true [redacted] --bootstrap-password xxxxxx", "only the agent has it"),
    }
    assert host.findings("open_points") >= {
        ("plan", "Exec[ordered]", "after File[/srv/made], Puppet changed returns, and the agent would change nothing"),
        ("plan", "Exec[masked]", "after Exec[ordered], Puppet changed nothing, and the agent would change returns"),
        ("catalog", "File[/srv/time]", "'content' is new at each compile"),
        ("catalog", "Notify", "a title is new at each compile"),
    }
    assert "plan: Exec[planted]: Puppet changed returns" in (site.out / "text").read_text()
    record = next((site.root / "state/shadow").iterdir()).read_text()
    assert not [secret for secret in (SECRET, "hunter2", "only-puppet-knows") if secret in record]


def test_a_step_that_another_generates_is_compared(site, host):
    for folder in ("modules", "ours"):
        site.write(f"{folder}/maker/lib/puppet/type/maker.rb", f"""
            Puppet::Type.newtype(:maker) do
              newparam(:name)
              def generate
                [Puppet::Type.type(:exec).new(name: '/bin/true', onlyif: '/usr/bin/{UNDER_PUPPET}')]
              end
            end
        """)
    host.manifest("maker { 'one': }")
    host.run("script || [[ $? == 2 ]]; sum_up")
    assert host.findings("differences") == {
        ("plan", "Exec[/bin/true]", "Puppet changed returns, and the agent would change nothing")}


@pytest.mark.once
def test_a_run_that_the_agent_would_refuse_for_its_tags_is_no_agreement(site, host):
    site.write("etc/puppet.conf", "skip_tags = exec\n")
    host.manifest("exec { 'false': }")
    host.run("script; sum_up")
    assert host.verdicts == ["differs"] and "leave out Exec[false]" in (site.out / "text").read_text()


def test_a_plan_that_a_varying_value_excuses_is_no_agreement(site, host):
    """Puppet gets the value of the agent's first compile, as it gets the same time within one second."""
    host.manifest(f"""
        $later = generate('/bin/sh', '-c', '{UNDER_PUPPET} || mkdir /dev/shm/compiled 2>/dev/null || echo 1')
        exec {{ 'planted': command => "true $later", onlyif => '{UNDER_PUPPET}' }}
    """)
    host.run("script || [[ $? == 2 ]]; sum_up")
    assert host.verdicts == ["inconclusive"], (site.out / "text").read_text()


@pytest.mark.once
def test_puppets_failure_passes_through_as_it_is(site, host):
    host.manifest("exec { 'exit 3': } -> notify { 'skipped': }")
    host.manifest("include planted", "broken")
    host.plant("fail('no')", "")
    host.run("""
        for way in .puppet ''; do
            /usr/local/bin/puppet-manifest-apply.sh$way "$PWD/hieradata" controller-0 controller runtime 2>&1 |
                sed 's/[0-9.]* seconds//' >out/output$way
            echo "${PIPESTATUS[0]}" >>out/output$way
        done
        script broken && exit 9
        sum_up
    """)
    output = (site.out / "output").read_text()
    assert output == (site.out / "output.puppet").read_text()
    assert "transaction.rb" in output and output.endswith("\n4\n")
    assert host.verdicts == ["inconclusive", "differs"]
    assert ("plan", "Exec[exit 3]", "it failed under Puppet") in host.findings("open_points")
    assert host.findings("differences") == {("catalog", "", "the agent compiles it, and Puppet does not")}


def sabotage(command):
    """A manifest whose guard runs the command under the agent alone. There $1 is the watcher, and $2 the planner."""
    return f"""file {{ '@OUT@/applied': ensure => file }}
               exec {{ 'true':
                      unless => '{UNDER_PUPPET} || {{ set -- $(pgrep -f "beside[-]puppet"); {command}; }}' }}"""


@pytest.mark.once
@pytest.mark.parametrize("command, gap", [
    ("kill -SEGV $2", "the agent was ended by a signal (Segmentation fault) while it planned"),
    ("setsid sleep 1001 & sleep 1002", "the agent ran out of time while it planned"),
    ("kill -STOP $1; sleep 1003", "the comparison has not come to its end"),
], ids=["crash", "hang", "frozen"])
def test_a_fault_of_the_agent_leaves_the_run_alone_and_is_no_agreement(site, host, command, gap):
    host.manifest(sabotage(command))
    host.run("""
        script || [[ $? == 2 ]]
        while pgrep -f 'sleep 100[123]$|beside[-]puppet'; do sleep 0.02; done
        sum_up
    """)
    assert (site.out / "applied").exists()
    assert (host.verdicts, host.status, host.summary["compared"]) == (["not_compared"], 3, 0)
    assert host.summary["runs"][0]["gap"] == gap


@pytest.mark.once
@pytest.mark.parametrize("damage, gap", [
    ("sed -i '1i paths = { \"oops' /etc/manifest-agent/agent.conf", "agent.conf:"),
    ("mkdir state && mount -t tmpfs -o size=4k,mode=700 full state && { cat /dev/zero >state/fill || true; }", None),
    ("mkdir /srv/broken && cp -rL ${AGENT%/*}/ruby /srv/broken/ && ln -sf /srv/broken/agent /usr/bin/agent\n"
     "sed s/libjansson/libmissing/ <$AGENT >/srv/broken/agent && chmod +x /srv/broken/agent", None),
], ids=["settings", "full disk", "library"])
def test_an_agent_that_cannot_work_leaves_the_run_alone(site, host, damage, gap):
    host.manifest("file { '@OUT@/applied': ensure => file }")
    done = host.run(damage + """
        script 2>&1 || [[ $? == 2 ]]
        rm /etc/manifest-agent/agent.conf
        "$AGENT" shadow --json >out/summary || echo $? >out/status
    """)
    assert (site.out / "applied").exists()
    assert all(line.startswith("Notice: ") for line in done.stdout.splitlines()[1:] if "Warning" not in line)
    assert host.status == 3
    assert [gap in run["gap"] for run in host.summary["runs"]] == ([True] if gap else [])


@pytest.mark.parametrize("call", ["/usr/local/bin/puppet-manifest-apply.sh", '"$AGENT" manifest-apply'])
def test_the_script_gets_the_process_with_its_input_and_signals(site, host, call):
    site.write("original", '#!/bin/sh\necho $$ "$@"; cat; grep SigIgn /proc/$$/status; echo aside >&2; exit 7')
    done = host.run(f"""
        echo input >input
        grep SigIgn /proc/self/status
        bash -c 'echo $$ data "a b" worker; exec {call} data "a b" worker' <input
    """, status=7)
    ignored, announced, *rest = done.stdout.splitlines()
    assert rest == [announced, "input", ignored] and done.stderr.endswith("aside\n")


@pytest.mark.once
def test_the_script_reads_the_key_as_the_agent_does(site, host):
    on = ["shadow = true;", "shadow:TRUE", 'puppet_fallback = false; shadow\n=\ntrue', "/* a */ shadow = true; /* b */",
          'host = { labels = ["a=#//"]; }; shadow = true;', 'oops "\nshadow = true;\nx = "";', 'shadow = "true";']
    off = ["#shadow = true;", "shadow = false;", "shadow = /* no */ False # true", "/*\nshadow = true;\n*/",
           "// shadow = true;", 'host = { labels = ["shadow = true"]; };', (ROOT / "packaging/agent.conf").read_text()]
    for number, text in enumerate(on + off):
        site.write(f"settings/{number:02}", text + "\n")
    site.write("original", "#!/bin/sh\necho on")
    done = host.run("""
        rm /usr/bin/agent && printf '#!/bin/sh\\necho off' >/usr/bin/agent && chmod +x /usr/bin/agent
        for file in settings/*; do cp $file /etc/manifest-agent/agent.conf && script; done
    """)
    assert done.stdout.split() == ["on"] * len(on) + ["off"] * len(off)


@pytest.mark.parametrize("call", ["script", "agent manifest-apply hieradata controller-0 controller runtime"])
@pytest.mark.parametrize("damage, cause", [
    ("rm /usr/local/bin/*.puppet", "StarlingX's own script"),
    ("rm /usr/bin/puppet", "Puppet is not installed"),
    ("ln -sf agent /usr/bin/puppet", "Puppet is not installed"),
])
def test_without_puppet_or_its_script_nothing_is_applied(site, host, call, damage, cause):
    host.manifest("file { '@OUT@/applied': ensure => file }")
    done = host.run(f"{damage}; {call}", status=1)
    assert done.stdout.startswith("[FAILED]\nExiting, shadow mode is on") and cause in done.stdout
    assert not (site.out / "applied").exists()


def test_the_daemon_ends_its_run_and_applies_no_other_request(site):
    site.define("slow", {"exec": {"title": "wait",
                                  "command": f"cd {site.out}; touch begun; until rm go; do sleep 0.02; done"}})
    for name in ("queued", "refused"):
        site.define(name, {"file": {"title": str(site.out / name), "content": ""}})
    with Daemon(site) as daemon:
        running, queued = (daemon.request(name, wait=False)["request"] for name in ("slow", "queued"))
        wait_until((site.out / "begun").exists)
        site.configure(shadow=True)
        daemon.reload()
        assert "shadow mode is on" in daemon.refusal(apply_call("refused"))
        (site.out / "go").touch()
        assert daemon.outcome(running)["state"] == "applied"
        assert "shadow mode is on" in json.dumps(daemon.call({"method": "request_status", "wait": True,
                                                              "args": {"request": queued}}))
        alarms = json.dumps(daemon.alarms())
        assert "queued" in alarms and "refused" not in alarms
        assert [path.name for path in site.out.iterdir()] == ["begun"]

        site.configure(shadow=False)
        daemon.reload()
        daemon.request("queued")
        assert (site.out / "queued").exists() and daemon.alarms() == []


def test_records_are_bounded_and_an_unreadable_one_is_no_agreement(site, host):
    for number in range(1, 1001):
        site.write(f"state/shadow/{number:010}.json", '{"format": 2}')
    host.run("agent manifest-apply --beside-puppet hieradata controller-0 controller </dev/null 3</dev/null; sum_up")
    runs = host.summary["runs"]
    assert (len(runs), host.summary["not_compared"], host.status) == (1000, 1000, 3)
    assert "0000000002.json' cannot be read: it is in format 2" in runs[0]["gap"]
    assert runs[-1]["gap"] == "Puppet ended without a catalog that could be read"


def test_large_records_are_bounded_by_their_size(site, host):
    for number in range(1, 41):
        site.write(f"state/shadow/{number:010}.json", "x" * 2**20)
    host.run("agent manifest-apply --beside-puppet hieradata controller-0 controller </dev/null 3</dev/null")
    assert sorted(int(path.stem) for path in (site.root / "state/shadow").iterdir()) == list(range(11, 42))
