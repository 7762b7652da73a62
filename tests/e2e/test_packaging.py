"""The Debian packages and `make install`, each tried on a throwaway host away from the checkout."""

import json
import shutil
import tempfile
import textwrap
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.site import BUILDS, ROOT, run

pytestmark = [pytest.mark.once, pytest.mark.xdist_group("packaging")]

GENERATED = BUILDS["release"] / "generated"
BUILD_DEADLINE = 900

UNINSTALL = "dpkg --purge manifest-agent-{starlingx,dbgsym} manifest-agent >&2\n"

# With the default settings, but for the hieradata. The checkout is hidden, so only installed files can serve.
MAIN_JOB = f"""
mount -t tmpfs tmpfs {ROOT}
unset -f agent
echo "paths = {{ hieradata = \\"$PWD/hieradata\\"; modules = [\\"$PWD/modules\\"]; }};" >>/etc/manifest-agent/agent.conf
agent serve & daemon=$!
until agent status; do kill -0 $daemon; sleep 0.05; done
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


def test_lintian_has_no_complaint(packages):
    run("lintian", "--allow-root", "--fail-on", "error,warning", *packages.values(), timeout=BUILD_DEADLINE)


def test_the_package_runs_the_main_job_and_removal_keeps_state(site, throwaway, packages):
    throwaway(f"""
dpkg --install {packages['manifest-agent']}
{MAIN_JOB}
dpkg --remove manifest-agent
[[ ! -e /usr/bin/agent && -s /var/lib/manifest-agent/state.db ]]
""")
    assert (site.out / "listener-user").read_text().split() == ["manifest-agent"]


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
