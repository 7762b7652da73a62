"""Random starting states and declarations for accounts, cron and the edits; see support/seeded.
LONG_TESTS=1 plays twenty times as many."""

import os

import pytest

from support.site import ROOT

ROUNDS = {"user": 15, "group": 15, "cron": 25, "host": 40, "ini_setting": 30, "file_line": 25,
          "ssh_authorized_key": 15, "sshkey": 15}


@pytest.mark.parametrize("name", ROUNDS)
def test_the_host_ends_as_declared_and_stays_so(site, throwaway, name):
    factor = 20 if os.environ.get("LONG_TESTS") else 1
    script = f"unset TZ; /usr/bin/python3 -B {ROOT}/tests/support/seeded {name} {site.config} {ROUNDS[name] * factor}"
    print(throwaway(script, timeout=300 * factor).stdout)
