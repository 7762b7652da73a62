"""Backends, data providers and the older versions of hiera.yaml, compared with real Puppet, which starts once.
The cases are in hiera_environments.txt."""

import functools
import json
import re
import shutil

import pytest

from support.catalogs import LAX
from support.puppet import RELEASE
from support.site import ROOT, run

CASES = ROOT / "tests/conformance/hiera_environments.txt"
SHOW = "function show($name, $value) { notify { $name: message => String($value, '%p') } }\n"


def write_environments(site):
    """Returns whether each must fail, by name."""
    site.run("secret", "createkeys")

    @functools.cache
    def seal(form, text):
        token = site.run("secret", "encrypt", "-o", "block" if form == "BLOCK" else "string",
                         input=text.replace("\\n", "\n")).stdout.strip()
        return token.replace("PKCS7,", "") if form == "BARE" else token

    must_fail = {}
    for case in re.split(r"^=== ", CASES.read_text(), flags=re.M)[1:]:
        heading, *files = re.split(r"^--- ", case, flags=re.M)
        name, *words = heading.split()
        if f"not_{RELEASE}" in words:
            continue
        must_fail[name] = words == ["fails"]
        folder = site.root / "code/environments" / name
        site.write(folder / "global.yaml", "version: 5\nhierarchy: []\n")
        for path, _, text in (file.partition("\n") for file in files):
            text = re.sub(r"@(ENC|BLOCK|BARE)\((.*?)\)@", lambda found: seal(*found.groups()), text)
            text = text.replace("@HERE@", str(folder)).replace("@KEYS@", str(site.root / "keys"))
            text = text.partition("@NO_NEWLINE@")[0]
            if path == "site.pp":
                path, text = "manifests/site.pp", SHOW + text
            site.write(folder / path, text.encode())
    return must_fail


def agents_notices(site, settings, name):
    folder = site.root / "code/environments" / name
    done = run(site.agent, "compile", "--config", "/dev/null", folder / "manifests/site.pp", "--environment", name,
               "--codedir", site.root / "code", "--hiera_config", folder / "global.yaml",
               "--facts", site.root / "facts.json", *settings, status=None)
    assert done.returncode in (0, 1), done.stderr
    if done.returncode:
        return {"error": done.stderr}
    return {resource["title"]: resource["parameters"]["message"]
            for resource in json.loads(done.stdout)["resources"] if resource["type"] == "Notify"}


@pytest.mark.once
def test_every_environment_has_puppets_values(site, throwaway_host):
    if not shutil.which("puppet") or not shutil.which("eyaml"):
        pytest.skip("needs Puppet and hiera-eyaml")
    must_fail = write_environments(site)
    site.write("facts.json", json.dumps({"kernel": "Linux", "half": "private"}))
    settings = [*LAX, f"--environmentpath={site.root}/code/environments", "--basemodulepath=/nonexistent"]
    expected = json.loads(run(throwaway_host, "ruby", ROOT / "tests/support/puppet_environments.rb", site.root / "code",
                              site.root / "facts.json", *settings, timeout=300).stdout)
    differences = []
    for name, fails in must_fail.items():
        theirs, ours = expected[name], agents_notices(site, settings, name)
        if ("error" in theirs, "error" in ours) != (fails, fails):
            differences.append(f"{name}: Puppet gives {theirs}, and the agent {ours}")
        elif not fails:
            assert theirs, name
            differences += [f"{name}, {key}: Puppet gives {theirs.get(key)}, and the agent {ours.get(key)}"
                            for key in {**theirs, **ours} if theirs.get(key) != ours.get(key)]
    assert not differences, "\n".join(differences)
