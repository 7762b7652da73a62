"""Random graphs of steps and containers: Puppet and the agent must run the same commands in the same order."""

import itertools
import random
import shutil

import pytest

from support.ruby import use_debian_modules

pytestmark = [pytest.mark.once, pytest.mark.skipif(not shutil.which("puppet"), reason="needs Puppet")]

# Each kind of step: its type and attributes. NOTE logs the step's title and the words that follow.
STEPS = [
    ("exec", "command => 'NOTE ran'"),
    ("exec", "command => 'NOTE ran', refresh => 'NOTE refreshed'"),
    ("exec", "command => 'NOTE refreshed', refreshonly => true"),
    ("exec", "command => 'NOTE refreshed', refreshonly => true"),
    ("exec", "command => 'NOTE ran', unless => 'NOTE asked'"),
    ("exec", "command => 'NOTE ran', refreshonly => true, onlyif => 'false'"),
    ("exec", "command => 'NOTE failed; false'"),
    ("exec", "command => 'NOTE failed; false', refreshonly => true"),
    ("service", "ensure => running, status => 'true', restart => 'NOTE restarted'"),
    ("service", "ensure => running, status => 'test -e /run/TITLE', start => 'NOTE started; touch /run/TITLE', "
                "restart => 'NOTE restarted'"),
    ("service", "ensure => stopped, status => 'false', restart => 'NOTE restarted'"),
    ("file", "path => '/srv/TITLE', content => 'x'"),
    ("file", "path => '/srv/TITLE', ensure => absent"),
    ("file", "path => '/srv/missing/TITLE', content => 'x'"),
    ("concat", "path => '/srv/TITLE'"),
    ("file_line", "path => '/srv/lines', line => 'TITLE'"),
    ("anchor", ""),
    ("notify", ""),
]
EXTRAS = [""] * 12 + ["noop => true", "tag => 'skipped'"]


class Island:
    """Steps in nested classes and defined types. Arrows follow a hidden order, so they make no cycle."""

    def __init__(self, seed):
        self.chance, self.numbers = random.Random(seed), itertools.count()
        self.prefix, self.definitions = f"i{seed}", []
        self.spans = []  # Of each reference: the numbers of the first and the last thing in it.

    def declaration(self, depth):
        chance, first = self.chance, next(self.numbers)
        title, extra = f"{self.prefix}_{first}", chance.choice(EXTRAS)
        if depth == 0 or chance.random() < 0.6:
            kind, attributes = chance.choice(STEPS)
            attributes = attributes.replace("NOTE", "echo >>/srv/log TITLE").replace("TITLE", title)
            code = f"{kind} {{ '{title}': {', '.join(filter(None, [attributes, extra]))} }}"
        elif chance.random() < 0.5:
            kind, code = title, f"{title} {{ '{title}': {extra} }}"
            self.definitions.append(f"define {title} {{\n{self.body(depth - 1, chance.randrange(4))}}}")
        else:
            kind, code = "class", f"class {{ '{title}': {extra} }} {chance.choice(['contain', 'include'])} {title}"
            self.definitions.append(f"class {title} {{\n{self.body(depth - 1, chance.randrange(4))}}}")
        self.spans.append((first, next(self.numbers), f"{kind.capitalize()}['{title}']"))
        return code

    def body(self, depth, size):
        return "".join(line + "\n" for line in self.chance.sample([self.declaration(depth) for _ in range(size)], size))

    def manifest(self):
        top = self.body(2, 6)
        pairs = [(a[2], b[2]) for a in self.spans for b in self.spans if a[1] < b[0]]
        arrows = [f"{a} {self.chance.choice(['->', '~>', '~>'])} {b}"
                  for a, b in self.chance.sample(pairs, len(self.spans))]
        return "\n".join([*self.definitions, f"class {self.prefix} {{\n{top}}} include {self.prefix}", *arrows, ""])


@pytest.mark.parametrize("seeds, options", [(range(100, 160), "--skip_tags skipped"), (range(200, 220), "--noop")])
def test_the_same_commands_run_in_the_same_order(site, throwaway, seeds, options):
    use_debian_modules(site, "stdlib", "concat")
    site.write("site.pp", "Exec { path => '/usr/bin' } Service { provider => base }\n" +
               "".join(Island(seed).manifest() for seed in seeds))
    theirs, ours = (throwaway(f"""
        touch /srv/lines
        {applier} apply --detailed-exitcodes --modulepath "$PWD/modules" {options} site.pp >&2 || echo $?
        # Puppet refreshes an exec that has just failed, and so runs it again. The agent owes that refresh.
        awk '!/failed/ || !seen[$0]++' /srv/log
        cat /srv/lines; ls /srv
        """).stdout for applier in ("puppet", "agent"))
    assert "asked" in theirs
    assert ours.splitlines() == theirs.splitlines()
