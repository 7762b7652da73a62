"""Each manifest in tests/language, beside the messages that it must give: what Puppet cannot be asked about.

A line of `# ---` separates parts that are compiled apart, since an error ends a compile.
"""

import pytest

from support.site import ROOT

MANIFESTS = sorted((ROOT / "tests/language").glob("*.pp"))


def messages(site, code):
    site.write("facts.json", "{}")
    site.write("site.pp", code.encode())
    done = site.run("compile", "--facts", "facts.json", "site.pp", status=None)
    lines = done.stderr.replace(f"{site.root}/", "").splitlines()
    assert done.returncode == any(line.startswith("Error") for line in lines), done.stderr
    return "".join(line.replace("Scope(Class[main]): ", "") + "\n" for line in lines if not line.startswith(" "))


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.stem)
def test_manifest_gives_its_messages(site, manifest):
    site.configure(puppet_version="7")
    parts = manifest.read_text(encoding="utf-8").split("# ---\n")
    assert "".join(messages(site, part) for part in parts) == manifest.with_suffix(".out").read_text(encoding="utf-8")


@pytest.mark.parametrize("use", ["flatten($deep)", '"${deep}"', "$deep == $deep", "{$deep => 1, [$deep] => 2}",
                                 "Sensitive($deep)", "$deep =~ Data", "type($deep)", "String($deep)", "join($deep)"])
def test_runaway_nesting_of_a_value_is_an_error(site, use):
    code = "$deep = 400000.reduce([]) |$inner, $_| { [$inner] }\n$result = " + use
    assert "too deep" in messages(site, code)
