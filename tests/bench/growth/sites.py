"""Sites that grow in one direction: files, classes or keys."""

import functools
import json

from growth import applying, row
from workloads import Bench, Work


def grown_files(site, count, syntax):
    bench = Bench(site, Work(files=count, already_right=True))
    return bench.agent_yaml(rounds=5) if syntax == "YAML" else bench.agent_pp(rounds=5)


def apply_top(site, expected):
    """Applies the class `top`, which must write `expected` to out/last."""
    def check():
        assert (site.out / "last").read_text() == expected
    return applying(site, "--class", "top", check=check)


def grown_classes(site, count, syntax):
    names = [f"top::part{number}" for number in range(count)]
    last = {"title": str(site.out / "last"), "content": "done"}
    if syntax == "YAML":
        site.classes = {name: {"steps": [{"file": {"title": site.out / name, "ensure": "absent"}}]} for name in names}
        site.define("top", {"file": last}, include=names)
    else:
        parts = "".join(f"class {name} {{ file {{ '{site.out / name}': ensure => absent }} }}\n" for name in names)
        site.write("modules/top/manifests/init.pp",
                   f"{parts}class top {{ include({names}) file {{ '{last['title']}': content => 'done' }} }}\n")
    return apply_top(site, "done")


def grown_keys(site, count, syntax):
    names = [f"key{number}" for number in range(count)]
    site.write("hieradata/system.yaml", "".join(f"top::{name}: {json.dumps(name.upper())}\n" for name in names))
    if syntax == "YAML":
        site.define("top", {"file": {"title": site.out / "last", "content": f"%{{{names[-1]}}}"}},
                    parameters={name: {"type": "String"} for name in names})
    else:
        parameters = ", ".join(f"String ${name}" for name in names)
        site.write("modules/top/manifests/init.pp",
                   f"class top ({parameters}) {{ file {{ '@OUT@/last': content => ${names[-1]} }} }}\n")
    return apply_top(site, names[-1].upper())


for name, grow in {"files": grown_files, "classes": grown_classes, "keys": grown_keys}.items():
    for suffix, written_in in {"yaml": "YAML", "pp": ".pp"}.items():
        row(f"{name}-{suffix}", 1000)(functools.partial(grow, syntax=written_in))
