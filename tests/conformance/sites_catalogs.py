"""Compares the agent's catalog with Puppet's for the roles of public sites, and has `agent check` judge each.

`make conformance-sites SITES=DIR` runs this on a throwaway host, which it changes. It works on a copy of each site,
with the made-up facts and secrets of sites/. Puppet and Facter are removed from that host before the agent starts.
"""

import argparse
import dataclasses
import json
import re
import shutil
import sys
from pathlib import Path

import yaml

from modules_catalogs import judge, write_facts
from support.catalogs import CERTNAME, Compilers, Job, remove_puppet, require_throwaway_host
from support.modules import report

DATA = Path(__file__).with_name("sites")
HOST = yaml.safe_load((DATA / "host.yaml").read_text())
SITES = {name: yaml.safe_load((DATA / f"{name}.yaml").read_text()) for name in ("ronin", "ocf")}
WORK = Path("/srv/sites")
EXTERNAL_FACTS = Path("/etc/facter/facts.d/made_up.json")


def write_files(root, site):
    """Lays the site's `files` over its copy, or over the host. One without content is removed."""
    for name, content in site["files"].items():
        path = root / name
        path.unlink(missing_ok=True)
        if content is not None:
            path.parent.mkdir(exist_ok=True)
            path.write_text(content)
            path.chmod(0o755 if content.startswith("#!") else 0o644)


def made_up_facts(site, role):
    words = HOST["systems"][site["roles"][role]] | {"NAME": role}
    facts = HOST["facts"] | site["facts"] | site.get("role_facts", {}).get(role, {})
    return json.loads(re.sub(rf"\b({'|'.join(words)})\b", lambda word: words[word[0]], json.dumps(facts)))


def write_job(root, site, role, real_facts):
    job = Job(role, root / f"{role}.manifests", root / "hiera.yaml", root / f"{role}.json")
    shutil.copytree(root / "manifests", job.manifest)
    if "node" in site:
        (job.manifest / "this_node.pp").write_text(f"node '{CERTNAME}' {{ {site['node'].replace('NAME', role)} }}")
    job.facts.write_text(json.dumps(real_facts | made_up_facts(site, role)))
    return job


def ask_puppet(checkout, site, roles):
    """What `judge` takes after the agent, for each role."""
    root = shutil.copytree(checkout, WORK / checkout.name, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    write_files(root, site)
    modulepath = [*(root / folder for folder in site["modulepath"]), checkout.resolve().with_name("core")]
    # Some catalogs name this folder, which would be a temporary one for Puppet alone.
    compilers = Compilers(modulepath, facts=root / "facts.json", settings=("--confdir=/etc/puppet",))
    write_facts(":".join(map(str, compilers.modulepath)), compilers.facts)
    jobs = [write_job(root, site, role, json.loads(compilers.facts.read_text())) for role in roles]
    warm_up = dataclasses.replace(jobs[0], name="warm-up", manifest=root / "warm-up.pp")
    warm_up.manifest.write_text("file { '/a': } exec { '/a': } package { 'a': } service { 'a': } user { 'a': }")
    references = compilers.puppet([warm_up, *jobs])
    return [(compilers, job, references[job.name]) for job in jobs]


def judge_role(agent, site, compilers, job, reference):
    """One role at a time, since `agent check` finds the made-up facts among the host's."""
    # Again, since Puppet's package has taken its folder along.
    write_files(job.manifest.parent, site)
    EXTERNAL_FACTS.parent.mkdir(parents=True, exist_ok=True)
    EXTERNAL_FACTS.write_text(json.dumps(made_up_facts(site, job.name)))
    return judge(agent, compilers, job, reference)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", type=Path)
    parser.add_argument("sites", type=Path, help="a folder with the checkouts of sites/sites.txt")
    parser.add_argument("names", nargs="*", help="only these sites or roles")
    arguments = parser.parse_args()
    if unknown := set(arguments.names).difference(SITES, *(site["roles"] for site in SITES.values())):
        parser.error(f"there is no site or role {', '.join(sorted(unknown))}")
    require_throwaway_host()

    cases = []
    for name, site in SITES.items():
        roles = [role for role in site["roles"] if not arguments.names or {name, role} & set(arguments.names)]
        if not roles:
            continue
        listed = re.findall(rf"^\S+ \w+ ((?:{name}|core)(?:/\S+)?)$", (DATA / "sites.txt").read_text(), re.M)
        if missing := [folder for folder in listed if not (arguments.sites / folder).is_dir()]:
            sys.exit(f"{arguments.sites} lacks these checkouts of {DATA / 'sites.txt'}: {' '.join(missing)}")
        cases += [(site, *case) for case in ask_puppet(arguments.sites / name, site, roles)]

    remove_puppet()
    return report((judge_role(arguments.agent.resolve(), *case) for case in cases), "roles")


if __name__ == "__main__":
    sys.exit(main())
