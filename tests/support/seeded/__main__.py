"""On a throwaway host: `python3 seeded TYPE CONFIG ROUNDS` tries random starting states and declarations of one type.

A scenario is a generator. It dresses the host, yields a manifest, and is resumed after a successful run to probe the
host with tools that share no code with the agent. Then nothing may have drifted, or change in a second run."""

import os
import random
import subprocess
import sys
from pathlib import Path

import accounts
import crontabs
import edits
import keys

SCENARIOS = {"user": accounts.user, "group": accounts.group, "cron": crontabs.cron, "host": edits.host,
             "ini_setting": edits.ini_setting, "file_line": edits.file_line,
             "ssh_authorized_key": keys.authorized_key, "sshkey": keys.sshkey}
LEAST_SHARE_OF_SUCCESSES = 0.8


def agent(config, command, *arguments):
    done = subprocess.run([os.environ["AGENT"], command, "--config", config, *arguments], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")
    assert done.returncode in (0, 1, 2, 4, 6), done.stdout
    return done


def play(scenario, config):
    """Gives the first run."""
    manifest = next(scenario)
    Path("seeded.pp").write_text(manifest)
    apply = ("apply", "--puppet-version", "8", "--detailed-exitcodes", "seeded.pp")
    first = agent(config, *apply)
    try:
        assert "not as declared" not in first.stdout
        if first.returncode in (0, 2):
            next(scenario, None)
            drift = agent(config, "drift")
            assert drift.returncode != 2, drift.stdout
            second = agent(config, *apply)
            assert second.returncode == 0, second.stdout
    except Exception:
        print(manifest, first.stdout, sep="\n", file=sys.stderr)
        raise
    return first


def main(name, config, rounds):
    failures, changes = [], 0
    for seed in range(int(rounds)):
        print("seed", seed, file=sys.stderr, end=" ")
        first = play(SCENARIOS[name](random.Random(seed)), config)
        changes += first.returncode == 2
        if first.returncode not in (0, 2):
            failures.append(f"seed {seed}: {first.stdout}")
    print(f"{name}: {rounds} rounds, {changes} with changes, {len(failures)} failed", *failures[:5], sep="\n")
    assert len(failures) <= int(rounds) * (1 - LEAST_SHARE_OF_SUCCESSES) and changes >= int(rounds) / 2


main(*sys.argv[1:])
