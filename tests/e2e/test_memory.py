"""A run's memory follows what it keeps, and not what it has ever made."""

import os

import pytest

from support.site import run

# The sanitizers need more address space than any limit leaves them.
pytestmark = pytest.mark.once

LIMIT = 100 * 2**20


def apply_within_limit(site, code, status):
    return run("prlimit", f"--as={LIMIT}", site.agent, "apply", "--config", site.config, "--detailed-exitcodes",
               site.write("site.pp", code), status=status)


def test_loops_and_steps_leave_their_garbage_behind(site):
    """Each loop drops more than the limit, and so do the instances and the steps. What was made before them is
    whole afterwards, and a secret is still known."""
    site.configure(puppet_version="8")  # It calls a Deferred at its step's turn.
    done = apply_within_limit(site, """
        $secret = Sensitive("pass${6 * 7}word")
        $wide = sprintf('%500000s', 'x')
        $rounds = Integer[1, 220]
        define wasteful { empty("${::wide}${title}") }

        $hash = $rounds.reduce({}) |$memo, $i| { empty("${wide}${i}"); $memo + { "key${i}" => $i } }
        $squares = $rounds.map |$i| { empty("${wide}${i}"); "${$i * $i}" }
        $sorted = $hash.keys[0, 100].sort |$a, $b| { empty("${wide}${a}"); compare($b, $a) }
        wasteful { $hash.keys: }
        notify { $squares: message => Deferred('empty', [Deferred('sprintf', ['%500000s', 'x'])]) }
        notify { 'last': message => "it is ${secret.unwrap}" }
        file { '@OUT@/result':
          content => "${secret.unwrap} ${hash['key1']} ${hash['key220']} ${squares[1]} ${sorted[0]}",
        }
        """, status=2)
    assert (site.out / "result").read_text() == "pass42word 1 220 4 key99"
    assert done.output.count("Notice: false\n") == 220
    assert "Notice: it is " in done.output and "pass42word" not in done.output


def test_a_manifest_that_keeps_too_much_is_told_so(site):
    done = apply_within_limit(site, """
        $wide = sprintf('%1000000s', 'x')
        $all = Integer[1, 1000].map |$i| { "${wide}${i}" }
        file { '@OUT@/result': content => 'done' }
        """, status=1)
    assert "Error: out of memory" in done.stderr and not (site.out / "result").exists()


@pytest.mark.skipif(not os.environ.get("LONG_TESTS"), reason="takes 30 seconds; set LONG_TESTS=1")
@pytest.mark.parametrize("code, complaint", [
    ("Integer[1, 1000000000000].each |$i| { $i }", "more than 50000000 calls"),
    ("$wide = sprintf('%1000000s', 'x') Integer[1, 1000000].each |$i| { \"${wide}${i}\" }", "more than 128 GiB"),
])
def test_an_endless_loop_that_keeps_nothing_ends(site, code, complaint):
    error = apply_within_limit(site, code, status=1).stderr
    assert "site.pp:1:" in error and "runaway manifest" in error and complaint in error


def test_many_collectors_each_collect_many(site):
    apply_within_limit(site, """
        $names = Integer[1, 1200].map |$i| { "s${i}" }
        schedule { $names: }
        $names.each |$name| { Schedule <| |> }
        """, status=0)
