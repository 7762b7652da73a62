"""Input files that are pipes or devices."""

import os
import subprocess

import pytest
from support.site import run

INPUTS = {
    "hieradata/global.yaml": "{}",
    "hieradata/hiera.yaml": """
        {version: 5, hierarchy: [{name: all, datadir: ., glob: "g*.yaml", data_hash: yaml_data}]}""",
    "modules/mod/hiera.yaml": "{version: 5}",
    "modules/mod/manifests/init.pp": """
        class mod ($text = $facts['nothing']) {
          file { '@OUT@/made': content => "${epp('mod/a.epp')}${file('mod/a')}${template('mod/a.erb')}" }
        }""",
    "modules/mod/templates/a.epp": "",
    "modules/mod/templates/a.erb": "",
    "modules/mod/files/a": "",
    "modules/mod/facts.d/a.txt": "",
    "modules/mod/lib/facter/a.rb": "",
}


@pytest.mark.parametrize("name", INPUTS)
def test_a_fifo_in_the_place_of_a_file_is_an_error(site, name):
    for each, text in INPUTS.items():
        site.write(each, text)
    (site.root / name).unlink()
    os.mkfifo(site.root / name, 0o644)
    assert f"{name}': it is a FIFO, not a regular file" in site.apply("mod", status=1).stderr
    assert not (site.out / "made").exists()


def test_the_only_device_that_is_read_is_dev_null(site):
    site.define("demo")
    (site.hieradata / "system.yaml").symlink_to("/dev/null")
    site.apply("demo")
    (site.hieradata / "static.yaml").symlink_to("/dev/zero")
    assert "static.yaml': it is a device" in site.apply("demo", status=1).stderr


def test_a_pipe_that_the_command_line_names_is_read(site):
    script = '"$0" apply --config <(cat "$1") --facts=<(echo "a: piped") <(echo "notice(\\$a)")'
    assert "piped" in run("bash", "-c", script, site.agent, site.config).output
    assert "typed" in site.run("apply", "/dev/stdin", input="notice('typed')").output
    os.mkfifo(site.root / "fifo", 0o644)
    with subprocess.Popen(["timeout", "60", "sh", "-c", "echo 'a: named' >fifo"], cwd=site.root):
        assert "named" in site.run("apply", "--facts", "fifo", "-e", "notice($a)").output
