"""Compiles manifests with Puppet and with the agent, and says how the catalogs differ."""

import dataclasses
import json
import os
import re
import tempfile
from pathlib import Path

from support.site import ROOT, run

DEBIAN_MODULES = Path("/usr/share/puppet/modules")
FACTS = ROOT / "tests/conformance/starlingx/facts.json"
CERTNAME = "controller-0"
LAX = ("--strict=warning", "--no-strict_variables")
STRICT = ("--strict=error",)
REMOVE_PUPPET = ("dpkg --purge --force-depends puppet puppet-agent facter hiera 2>&1 && "
                 "! ruby -rpuppet -e 1 && ! ruby -rfacter -e 1")
# As Timestamp() and Ruby's Time.now print it, and as StarlingX puts it in file names.
CLOCK = re.compile(r"\d{4}-\d\d-\d\d[Tt _]\d\d:\d\d:\d\d(\.\d+)?( UTC| [-+]\d{4})?|\d{4}(_\d\d){5}")


@dataclasses.dataclass
class Job:
    """One manifest to compile."""

    name: str
    manifest: Path
    hiera_config: Path
    facts: Path = None  # In place of those that the jobs share.


@dataclasses.dataclass
class Compilers:
    """What all jobs of a comparison share. Each result is a catalog, or {"error": MESSAGE}."""

    modulepath: list
    strict_variables: bool = False
    facts: Path = FACTS
    settings: tuple = ()  # Flags that both programs take. Without any, each version's own defaults hold.

    def flags(self):
        return [*self.settings, *(["--strict_variables"] if self.strict_variables else [])]

    def puppet_command(self, jobs, folder):
        """The command that has Puppet compile the jobs, and by name the file that each result goes to."""
        results = {job.name: Path(folder, f"{index}.json") for index, job in enumerate(jobs)}
        batch = Path(folder, "batch")
        batch.write_text(json.dumps({
            "modulepath": self.modulepath, "facts": self.facts, "certname": CERTNAME,
            "settings": self.flags(),
            "jobs": [{**dataclasses.asdict(job), "result": results[job.name]} for job in jobs]}, default=str))
        return ["ruby", ROOT / "tests/support/puppet_compile.rb", batch], results

    def puppet(self, jobs, throwaway_host=None):
        """The results by name. Without `throwaway_host`, the caller must be on one already."""
        with tempfile.TemporaryDirectory() as folder:
            command, results = self.puppet_command(jobs, folder)
            run(*([throwaway_host, "--keep", folder] if throwaway_host else []), *command, timeout=3600)
            return {name: json.loads(path.read_text()) for name, path in results.items()}

    def command(self, agent, job):
        return [agent, "compile", job.manifest, "--modulepath", ":".join(map(str, self.modulepath)),
                "--hiera_config", job.hiera_config, "--facts", job.facts or self.facts, "--host", CERTNAME,
                *self.flags()]

    def agent(self, agent, job, prefix=()):
        done = run(*prefix, *self.command(agent, job), status=None)
        assert done.returncode in (0, 1), f"exit {done.returncode}: {done.stderr}"
        return json.loads(done.stdout) if done.returncode == 0 else {"error": done.stderr.strip()}


def without_data_type(value):
    """Puppet 8 takes a data type apart, and the agent writes its text."""
    return "a data type" if re.fullmatch(r"Type|Pcore::\w+Type", str(value.get("__ptype"))) else value


def comparable(catalog):
    """The catalog without what differs from run to run: its identity, clock values and folders.
    Edges are a set."""
    catalog = json.loads(CLOCK.sub("CLOCK", json.dumps(catalog)), object_hook=without_data_type)
    catalog["edges"].sort(key=lambda edge: (edge["target"], edge["source"]))
    for resource in catalog["resources"]:
        if "file" in resource:
            resource["file"] = os.path.basename(resource["file"])
    return {key: value for key, value in catalog.items() if key not in ("version", "catalog_uuid")}


def label(resource):
    return f"{resource['type']}[{resource['title']}]"


def compare_lists(what, expected, actual):
    if expected != actual:
        index = next((i for i, (a, b) in enumerate(zip(expected, actual)) if a != b), min(len(expected), len(actual)))
        yield f"{what}, from item {index}: Puppet has {expected[index:index + 3]}, the agent {actual[index:index + 3]}"


def compare_fields(what, expected, actual):
    for key in {**expected, **actual}:
        # As text, so that 1, 1.0 and true differ, and so do hashes in another order.
        theirs, ours = (json.dumps(side[key]) if key in side else "nothing" for side in (expected, actual))
        if theirs != ours:
            start = max(0, len(os.path.commonprefix([theirs, ours])) - 100)
            yield f"{what} {key}: Puppet has {theirs[start:start + 300]}, the agent {ours[start:start + 300]}"


def differences(expected, actual):
    """A line for each way in which the agent's result is not Puppet's. Two errors are alike."""
    if "error" in expected or "error" in actual:
        if "error" in expected and "error" in actual:
            return []
        return [f"only Puppet fails: {expected['error']}" if "error" in expected
                else f"only the agent fails: {actual['error']}"]

    expected, actual = comparable(expected), comparable(actual)
    theirs, ours = ({label(resource): resource for resource in side.pop("resources")} for side in (expected, actual))
    found = list(compare_lists("resources", list(theirs), list(ours)))
    for name in theirs:
        if name in ours:
            found += compare_fields(name, theirs[name].pop("parameters", {}), ours[name].pop("parameters", {}))
            found += compare_fields(name, theirs[name], ours[name])
    for key in ("edges", "classes", "tags"):
        found += compare_lists(key, expected.pop(key), actual.pop(key))
    return found + list(compare_fields("catalog", expected, actual))


def require_throwaway_host():
    if b"throwaway-host" not in Path("/proc/1/cmdline").read_bytes():
        raise SystemExit("this changes the host: run it under tests/support/throwaway-host")


def remove_puppet():
    """Uninstalls Puppet and Facter, and leaves the modules."""
    require_throwaway_host()
    run("sh", "-c", REMOVE_PUPPET)
