"""The built-in functions of stdlib give what the module's give under real Puppet."""

import json
from pathlib import Path

import pytest

from support.machine import stock_modules

SEPARATOR = "\n=====\n"


@pytest.mark.once
def test_calls_agree_with_the_module(site, throwaway):
    everywhere, _, in_8 = Path(__file__).with_name("stdlib_calls.txt").read_text("utf-8").partition("# From 8\n")
    version = json.loads((stock_modules() / "stdlib/metadata.json").read_text())["version"]
    calls = (everywhere + in_8 * version.startswith("8.")).splitlines()[1:]
    results = ",\n".join(f"String([{call}], {{Array => '%p'}})" for call in calls)
    for name in ("puppet", "agent"):
        site.write(f"{name}.pp", f"file {{ '{site.out}/{name}': content => [{results}].join('{SEPARATOR}') }}".encode())
    throwaway("LANG=C.UTF-8 puppet apply puppet.pp; agent apply agent.pp")

    ours, theirs = ((site.out / name).read_text("utf-8").split(SEPARATOR) for name in ("agent", "puppet"))
    assert len(ours) == len(theirs) == len(calls)
    assert [(call, got, wanted) for call, got, wanted in zip(calls, ours, theirs) if got != wanted] == []
