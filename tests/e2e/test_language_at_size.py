"""What is done another way for large inputs gives the results of the plain way: `reduce`, collectors, relationships."""

import json
import os
import random
import re
import shutil

import pytest
from support.catalogs import DEBIAN_MODULES
from support.site import run

# Each ends the lambda of `reduce`, with KEY a key or a number that may come up again.
HASH_ROUNDS = [
    "$m + { KEY => $i }", "$m + { KEY => $m[KEY].lest || { 0 } }", "merge($m, { KEY => $m.size })", "$m",
    "$m + [KEY, KEY in $m]", "$m + { KEY => $m.get('a1', []) }", "$m - KEY", "$m + { KEY => 1 } + { b => $i }",
    # These keep the memo of this round.
    "$m + { KEY => $i, kept => $m - kept }", "$m + { KEY => $i, kept => if $i % 9 == 0 { $m } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { $m.get('') } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { dig($m) } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { getvar('m') } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { [1].map |$x| { $m } } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { [1].reduce(0) |$n, $x| { $m } } }",
    "$m + { KEY => $i, kept => if $i % 9 == 0 { length($m, 1) } }",
    "$m + { KEY => $i, inner => [1, 2].reduce($m) |$n, $x| { $n + { KEY => $x, inner => 0 } } }",
]
TEXT_ROUNDS = ['"${m}${i}"', "$m", '"${m}-${m[0, 3]}"', "$m[0, -2]", '"${m[0, -2]}y"', '"${i}${m}"', '"${m}${m.size}"',
               '$m ? { /(.)$/ => "${m}${1}", default => "${m}x" }', "[$m[0, -1], $m][1]"]
REPLACING = "$m + { $i % 7 => $i ? { 70 => 'x', default => $i } }"


@pytest.fixture(autouse=True)
def one_language(site):
    """The manifests here are for Puppet 7, whatever the release's default is."""
    site.configure(puppet_version="7")


def printed(site, code):
    catalog = json.loads(site.run("compile", site.write("site.pp", code)).stdout)
    return catalog["resources"], catalog["edges"]


def test_a_memo_that_is_changed_in_place_is_as_its_copies_are(site):
    dice = random.Random(1)
    lines = ["function length(*$all) { $all }"]
    for number in range(120):
        start, rounds = ("{}", HASH_ROUNDS) if number % 3 else ("'a'", TEXT_ROUNDS)
        chosen = [text.replace("KEY", f'"a${{$i % {dice.choice([3, 20])}}}"') for text in dice.sample(rounds, 3)]
        body = f"case $i % 5 {{ 0, 1: {{ {chosen[0]} }} 2: {{ {chosen[1]} }} default: {{ {chosen[2]} }} }}"
        # A value that goes through a variable is not the lambda's result where it is made.
        results = [f"String(Integer[1, 40].reduce({start}) |$m, $i| {{ {code} }})"
                   for code in (body, f"$r = {body} $r")]
        lines.append(f"if compare({results[0]}, {results[1]}, false) != 0 {{ fail('{number} differs') }}")
    site.run("compile", site.write("site.pp", "\n".join(lines)))


def test_a_memo_is_kept_through_a_parameter_that_takes_the_rest(site):
    done = site.apply_code("""
        Integer[1, 4].reduce({ n => 0 }) |*$all| {
          @notify { "n${all[1]}": message => $all[0] }
          $all[0] + { n => $all[1] }
        }
        notice(Integer[1, 4].map |$i| { Notify["n${i}"][message][n] })
        """)
    assert "[0, 1, 2, 3]" in done.output


def test_a_template_keeps_and_changes_a_memo(site):
    done = site.apply_code("""
        $kept = []
        $last = Integer[1, 4].reduce({ n => 0 }) |$m, $i| {
          if $i == 3 { inline_template('<% @kept << @m.dup; @m["by"] = "ruby" %>') }
          $m + { n => $i }
        }
        $one = [1, 2].reduce({ n => 0 }) |$m, $i| { $m + { n => $i } }
        $other = [3, 4].reduce([$one][0]) |$m, $i| { $m + { n => $i } }
        notice("${last} ${kept} ${one} ${other}")
        """)
    assert "{n => 4, by => ruby} [{n => 2}] {n => 2} {n => 4}" in done.output


@pytest.mark.parametrize(("start", "head", "step", "fault"), [
    ("[]", "|Array[Integer] $m, $i|", "$m << ($i ? { 70 => 'x', default => $i })", "index 69 expects an Integer"),
    ("[]", "|Array[Integer, 0, 70] $m, $i|", "$m << $i", "expects size to be"),
    ("[]", "|$m, $i| >> Array[Integer[0, 100 - $i]]", "$m << $i", "index 49 expects an Integer[0, 49]"),
    ("{}", "|Hash[Integer, Integer] $m, $i|", REPLACING, "expects an Integer"),
    ("{}", "|$m, $i| >> Hash[Integer, Integer]", REPLACING, "expects an Integer"),
    ("[]", "|Array[Array[Integer]] $m, $i|",
     "if $i == 70 { $first = $m[0] inline_template('<% @first << \"x\" %>') } $m << [$i]", "index 0 index 1 expects"),
])
def test_a_typed_memo_is_refused_when_it_stops_fitting(site, start, head, step, fault):
    assert fault in site.apply_code(f"Integer[1, 80].reduce({start}) {head} {{ {step} }}", status=1).output


def collecting(seed, plain):
    """A query that is joined by `or` to a `!=` that nothing satisfies is tried on every resource."""
    dice = random.Random(seed)
    values = ["red", "'RED'", "blue", "1", "'1'", "1.0", "true", "[red, 1]", "[/^b/]", "[[red]]", "undef"]

    def query(depth=2):
        if depth and dice.random() < 0.4:
            return f"({query(depth - 1)} {dice.choice(['and', 'or'])} {query(depth - 1)})"
        return dice.choice([f"title == 'T{dice.randrange(60)}'", f"tag == g{dice.randrange(12)}",
                            f"x {dice.choice(['==', '==', '!='])} {dice.choice(values[:7])}"])
    lines = ["define d($x = undef, $same, $by = undef) {",
             "if $title =~ /^t\\d$/ { @d { \"in-${title}\": x => blue, same => 1 } } }"]
    for number in range(60):
        lines.append(f"@d {{ t{number}: same => 1, x => {dice.choice(values)}, tag => g{dice.randrange(40)} }}")
    for number in range(40):
        change = dice.choice(["", "", f", x => {dice.choice(values)}", f", tag +> g{dice.randrange(12)}"])
        lines.append(f"D <| {query()}{' or same != 1' * plain} |>"
                     f" {{ by +> [{number}]{change} }}")
    return "\n".join(lines)


def test_collectors_find_by_an_index_what_they_find_without(site):
    for seed in range(6):
        assert printed(site, collecting(seed, plain=False)) == printed(site, collecting(seed, plain=True))


def test_an_arrow_has_what_a_collector_found_in_the_order_of_finding(site):
    resources, _ = printed(site, """
        Integer[0, 199].each |$i| { notify { "n${i}": tag => "by${$i % 3}" } }
        Notify <| tag == by1 |>
        stage { first: } -> Notify <| tag == by2 or tag == late |>
        Notify <| tag == by1 |> { tag +> late }
        """)
    [first] = [resource for resource in resources if resource["title"] == "first"]
    assert first["parameters"]["before"] == [f"Notify[n{i}]" for i in [*range(2, 200, 3), *range(1, 200, 3)]]


def relating(seed, plain):
    """Three layers of steps, each related to later ones. A plain manifest says the same for each pair."""
    dice = random.Random(seed)
    layers, lines = [[], [], []], []
    for number in dice.sample(range(39), 39):
        path = f"@OUT@/{number}"
        kind, title, body = dice.choice([
            ("exec", f"e{number}", f"command => '/bin/{'false' if dice.random() < seed % 3 / 4 else 'true'}'"),
            ("exec", f"r{number}", "command => '/bin/true', refreshonly => true"),
            ("file", path, "content => x"), ("file", path, "content => x, noop => true"),
            ("file", f"{path}/no/folder", "content => x") if seed % 3 else ("notify", f"n{number}", ""),
            ("file", path, "ensure => directory, recurse => true, source => '@OUT@/../from'"),
            ("concat_file", path, ""), ("box", f"b{number}", "")])
        layers[number % 3].append(f"{kind.capitalize()}['{title}']")
        lines.append([number % 3, f"{kind} {{ '{title}': {body}{', ' * bool(body)}"])
    shared = {layer: dice.choice(["require", "subscribe"] if layer else ["before", "notify"]) for layer in range(3)}
    # A `before` or `notify` of several steps is one array, and arrows would add to it for all.
    lines = [line + (f"{shared[layer]} => $layer{layer - 1 if layer else 1}{'.map |$r| { $r }' * plain}"
                     if dice.random() < 0.8 else "") + "}" for layer, line in lines]
    lines[:0] = [f"$layer{number} = [{', '.join(dice.sample(layer, 10))}]" for number, layer in enumerate(layers)]
    for _ in range(4):
        first, second = sorted(dice.sample(range(3), 2))
        if seed % 5 == 4:
            first, second = dice.choices(range(3), k=2)
        size = dice.choice([1, 9, 9])
        sides = [f"[{', '.join(dice.choices(layers[layer], k=size))}]" for layer in (first, second)]
        arrow = dice.choice(["->", "~>"])
        lines.append(f"{sides[0]}.unique.each |$a| {{ $a {arrow} {sides[1]} }}" if plain else f" {arrow} ".join(sides))
    return "\n".join([*lines, "define box() { exec { $title: command => '/bin/true', refreshonly => true } }",
                      "file { '@OUT@': ensure => directory }", f"File['@OUT@'] -> {layers[0][0]}",
                      *["include steps", f"Exec[second] -> {layers[1][0]}",
                        f"{layers[1][1]} -> Exec[first]"] * (seed % 2)])


def lay_out(site):
    site.write("from/file", "text")
    site.define("steps", *({"exec": {"title": title, "command": "true"}} for title in ("first", "second", "third")))


def applied(site, code):
    """What two runs say, of which the second makes up for the refreshes that the first still owes."""
    outputs = [site.apply_code(code, status=None).output for _ in range(2)]
    run("rm", "-rf", site.out, site.root / "state")
    site.out.mkdir()
    return re.sub(r"in [\d.]+ seconds|.*\| .*", "", "".join(outputs))


@pytest.mark.parametrize("seed", range(6))
def test_many_are_related_to_many_as_pairs_are(site, seed):
    lay_out(site)
    bundled, plain = relating(seed, plain=False), relating(seed, plain=True)
    assert printed(site, bundled) == printed(site, plain)
    assert applied(site, bundled) == applied(site, plain)


@pytest.mark.parametrize("version", ["7", "8"])
def test_many_references_show_wherever_an_attribute_does(site, version):
    """Under Puppet 8 the template runs at its step's turn, and must still find the type that it names."""
    site.configure(puppet_version=version)
    site.write("modules/look/lib/puppet/type/look.rb", """
        Puppet::Type.newtype(:look) do
          newparam(:name)
          validate { Puppet.notice("Ruby sees #{self[:before].size}") }
        end
        """)
    done = site.apply_code("""
        $names = Integer[1, 9].map |$i| { "n${i}" }
        look { $names: } -> notify { $names: }
        notify { last: message => Deferred(inline_epp, ['EPP sees <%= Look[n9][before].size %>']) }
        """, status=2)
    assert "Ruby sees 9" in done.output and "EPP sees 9" in done.output


def test_each_of_many_sources_is_told_of_a_target_that_stays_virtual(site):
    code = """
        $names = Integer[1, 9].map |$i| { "n${i}" }
        @notify { n0: }
        notify { $names: } -> [Notify[n0], stage { $names: }]
        """
    done = site.run("check", site.write("site.pp", code), status=1)
    assert all(f"Notify[n{number}]: could not find resource 'Notify[n0]'" in done.output for number in range(1, 10))


LONG_CALLS = """
    $counts = Integer[0, 299].reduce({}) |$m, $i| { merge($m, { $i % 100 => $m[$i % 100].lest || { 0 } + 1 }) }
    $list = Integer[1, 100].reduce([]) |$m, $i| { concat($m, if $i != 70 { $i }) }
    $found = Integer[1, 200].filter |$i| { member($list, $i) }
    notice("${counts.size} ${counts.values.unique} ${list.size} '${list[69]}' ${found.size}")
    """


def test_a_site_s_own_stdlib_gets_every_call_however_long(site):
    for name, body in {"merge": "args[0].merge(args[1])", "concat": "args[0] + [args[1]].flatten(1)",
                       "member": "args[0].include?(args[1])"}.items():
        site.write(f"modules/stdlib/lib/puppet/parser/functions/{name}.rb",
                   f"Puppet::Parser::Functions.newfunction(:{name}, type: :rvalue) "
                   f"{{ |args| Puppet.notice('{name} in Ruby'); {body} }}")
    done = site.apply_code(LONG_CALLS)
    assert "100 [3] 100 '' 99" in done.output
    assert [done.output.count(f"{name} in Ruby") for name in ("merge", "concat", "member")] == [300, 100, 200]


def test_the_released_stdlib_is_spared_long_calls_that_it_would_not_refuse(site):
    shutil.copytree(DEBIAN_MODULES / "stdlib/lib", site.modules / "stdlib/lib")
    count = "$blocks = 0; TracePoint.new(:b_call) { |at| $blocks += 1 if at.path.end_with?('/member.rb') }.enable"
    done = site.apply_code(f"""
        inline_template(@(END))
        <% {count} %>
        END
        {LONG_CALLS}
        notice(inline_template('few: <%= $blocks.between?(1, 9) %>'))
        merge(merge($counts, {{}}), {{ [1] => 1 }})
        """, status=None)
    assert "100 [3] 100 '' 99" in done.output and "few: true" in done.output
    # Later releases of stdlib refuse such a key. A short call always goes to the module.
    short = site.apply_code("merge({ 1 => 1 }, { [1] => 1 })", status=None)
    assert (done.returncode, "Scalar" in done.stderr) == (short.returncode, "Scalar" in short.stderr)


def test_a_signal_ends_a_compile_that_would_take_long(site):
    done = site.apply_code("""
        file { '@OUT@/made': content => x }
        inline_template('<% Process.kill("TERM", File.read("@OUT@/pid").to_i) %>')
        Integer[1, 1000000000000].each |$i| { $i }
        """, status=1, preexec_fn=lambda: (site.out / "pid").write_text(str(os.getpid())))
    assert "interrupted by SIGTERM while compiling" in done.stderr and not (site.out / "made").exists()
