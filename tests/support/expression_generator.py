"""Seeded Puppet expressions. In a template, <kind> stands for a generated part of that kind.

Most expressions are well typed, so that they have values to compare. Now and then a part is of any kind, or a
token is dropped, so that what counts as an error is compared too.
"""

import random
import re

LEAVES = {
    "int": "0 1 2 3 5 7 10 42 255 1000 -1 -2 -7 -255 0x1F 010 65536".split(),
    "small": "0 1 2 3 4".split(),
    "float": "0.0 1.0 0.5 2.5 -1.5 3.14159 1e3 1.5e-7 123456.789 -0.25 0.1 1e15".split(),
    "bool": ["true", "false"],
    "str": ["''", "'a'", "'A'", "'abc'", "'Hello World'", "'a,b,,c,'", "' x y '", "'foo_bar::baz'", "'10'", "'-3'",
            "'0x1f'", "'010'", "'1.5'", "'1e2'", "'yes'", "'é'", "'Straße Ä'", "word", '"tab\\t"', '"l1\\nl2\\n"',
            "'it\\'s'", "'q\"$x'", "'back\\slash'", "'/etc/a.conf'", "'aa11bb22'", '"\\u{263a}"', "'- 4'", "'0b11'"],
    "key": ["a", "b", "'c'", "'A'", "1"],
    "name": ["a", "b", "c"],
    "version": "'1.0' '1.10' '1.9' '1.09' '1.0.0' '1.0-rc1' '1.0a' '1.0A' '2' '1.0.1' '10.2-3' '1-1' 'a'".split(),
    "array": ["[]", "[1, 2, 3]", "[b, a, 'C', a]", "[[1, 2], [3, [4]]]", "[1, undef, 1.0]"],
    "hash": ["{}", "{a => 1, b => 2}", "{a => {b => [1, 2]}, c => undef}", "{1 => x, 2 => x}"],
    "type": """Any Undef Default Scalar ScalarData Numeric Integer Float Boolean String Regexp Array Hash Collection
        Data RichData Type Binary Sensitive Timestamp Timespan Iterable NotUndef Class Resource File""".split(),
    "regexp": ["/<pattern>/"],
    # These get printed, which Puppet does differently for patterns beyond ASCII.
    "ascii_regexp": ["/a/", "/^[a-z]+$/", r"/\d\/?/", "//", "/(l)+|,/"],
    "atom": r"""a b l o 1 A . , \d \w \s \W \D \h \b ^ $ \A \z \Z \. é [a-c] [^a-c] [[:alpha:]] [[:upper:]\d] [\w-]
        [^\W_] [a-z&&[^l]] [a[0-9]] \x41 \u00e9 \p{Alpha} \p{Lu} \n [\s\S] \/ x{ [[:punct:]] [[:^digit:]]""".split(),
    "repeat": ["", "", "", "*", "+", "?", "*?", "+?", "{2}", "{,2}", "{1,}", "{1,2}?", "{1,2}+", "{2}?", "++"],
    "replacement": ["''", "'-'", r"'<\0>'", r"'\1\1'", r"'\\\\'", r"'\&\`'", r"'\x'", "{a => x, l => y}"],
    "flags": ["", "", "", "-", "+", " ", "#", "0", "-#", "+0", "#0"],
    "width": ["", "", "", "1", "6", "12", ".0", ".2", "8.3"],
    "letter": list("dxXobBeEfgGspc"),
    "any_letter": list("ssppdxobefgcCutTyYnvah"),
    "bracket": ["", "", "#", "(", "<", "|", " ", "#[", "#4"],
    "stamp": ["Timestamp(0)", "Timestamp(1700000000)", "Timestamp('2024-02-29T13:05:09.25 UTC')",
              "Timestamp('1969-07-20 20:17:40')", "Timestamp('2021-01-03')", "Timestamp('2020-06-01T00:30:00 +02:00')",
              "Timestamp('05.11.2019', '%d.%m.%Y', 'CET')", "Timestamp(86400.5)"],
    "span": ["Timespan(90)", "Timespan(-3661.5)", "Timespan('1-02:03:04')", "Timespan('12:30.25')",
             "Timespan(1, 2, 3, 4, 56)", "Timespan({hours => 50, negative => true})", "Timespan('7', '%M')"],
    "date_flag": ["", "", "", "-", "0", "_", "^", "#", "5"],
    "date_letter": list("YCymBbdejHkIlPpMSLNZAauwGgVUWsnt%cDFvxXrRTQ"),
    "span_letter": list("DHMSLN"),
    "size": ["1", "0, 2", "2, 2", "1, default", "0", "0, 0"],
}

TEMPLATES = {
    "int": """<int> + <int> | <int> - <int> | <int> * <int> | (<int> / <int>) | <int> % <int> | (<int> << <small>)
        | (<int> >> <small>) | -(<int>) | length(<collection>) | size(<str>) | abs(<int>) | floor(<number>)
        | ceiling(<number>) | round(<number>) | versioncmp(<version>, <version>) | Integer(<scalar>)
        | versioncmp('1.10.0', <version>, true) | Integer(<str>, 16) | Integer({from => <scalar>, abs => true})
        | max(<int>, <int>) | min(<ints>) | compare(<str>, <str>) | compare(<number>, <number>)
        | <ints>.reduce(0) ¦$m, $x¦ { $m + $x } | Integer(<time>) | floor(<str>) | (<str> + <int>)""",
    "float": """<float> + <number> | <float> * <number> | (<number> / <float>) | Float(<scalar>) | abs(<float>)
        | Numeric(<scalar>) | Float(<time>) | abs(<str>)""",
    "bool": """(<any> == <any>) | (<any> != <any>) | (<number> < <number>) | (<str> >= <str>) | !<any>
        | (<any> and <any>) | (<bool> or <bool> and <bool>) | (<any> in <collection>) | (<str> in <str>)
        | (<regexp> in <strs>) | (<type> in <array>) | (<str> =~ <regexp>) | (<str> !~ <regexp>) | (<any> =~ <type>)
        | (<any> =~ <type>) | (<type> <= <type>) | (<type> > <type>) | (<type> == <type>) | (type(<any>) <= <type>)
        | empty(<any>) | Boolean(<scalar>) | <iterable>.any ¦$x¦ { $x == <any> } | (<time> < <time>)
        | <iterable>.all ¦$i, $x¦ { $i != <any> } | (<time> == <number>)""",
    "str": """"<${[<any>][0]}>" | upcase(<str>) | downcase(<str>) | capitalize(<str>) | camelcase(<str>) | strip(<str>)
        | lstrip(<str>) | rstrip(<str>) | chomp(<str>) | chop(<str>) | join(<array>, <str>) | join(<array>)
        | <str>[<int>] | <str>[<int>, <int>] | regsubst(<str>, <regexp>, <replacement>, 'G')
        | regsubst(<str>, '<pattern>', <replacement>) | regsubst(<str>, '<pattern>', '#', 'GIM') | sort(<str>)
        | sprintf('<format>', <scalar>) | sprintf('<format>', <number>) | sprintf('%2$s %1$p', <data>, <data>)
        | sprintf('%<a>s %{b}', <hash>) | sprintf('%*d', 2 - <small> * 3, <int>) | String(<data>) | unique(<str>)
        | String(<data>, '%<flags><width><any_letter>') | String(<number>, '<format>') | md5(<str>) | sha1(<str>)
        | String(<collection>, '%<bracket>p') | String(<collection>, {Array => '%<bracket>a', Hash => '%<bracket>h'})
        | String(<ints>, {Array => {format => '%<bracket>a', separator => ';', string_formats => {Integer => '%x'}}})
        | sha256(<str>) | shellquote(<str>, <strs>) | String(Binary(<str>, '%s')) | String(<type>)
        | strftime(<stamp>, '%<date_flag><date_letter> %z') | strftime(<stamp>, '%c %:z %Z', '-03:30')
        | strftime(<span>, '%<span_letter>:%-<span_letter> %_3<span_letter>') | unwrap(Sensitive(<str>))""",
    "array": """[<any>] | [<any>, <any>] | [*<any>, <any>] | <ints> | <strs> | (<array> + <any>) | (<array> - <any>)
        | (<array> << <any>) | <array>[<int>, <int>] | flatten(<array>, <any>) | unique(<array>) | keys(<hash>)
        | values(<hash>) | <iterable>.map ¦$x¦ { [$x] } | <iterable>.map ¦$i, $x¦ { "$i=$x" } | Array(<iterable>)
        | <array>.filter ¦$x¦ { $x =~ <type> } | slice(<iterable>, 2) | Array(<any>, true) | sort(<array>)
        | <iterable>.reverse_each.map ¦$x¦ { $x } | <array>.step(2).map ¦$x¦ { $x } | match(<strs>, <regexp>)
        | <collection>.partition ¦$x¦ { $x =~ <type> }
        | <collection>.tree_each.map ¦$x¦ { $x } | upcase(<array>) | strip(<array>)
        | <collection>.tree_each({order => breadth_first, include_root => false}).map ¦$x¦ { $x }
        | <array>.map ¦$x¦ { if $x =~ <type> { break() } else { next(1) } } | <array>.each ¦$x¦ { $x }""",
    "ints": """[<int>, <int>, <int>] | sort(<ints>) | <ints>.sort ¦$a, $b¦ { $b - $a } | <small>.map ¦$x¦ { $x }
        | [<int>]""",
    "strs": """[<str>, <str>] | split(<str>, <regexp>) | split(<str>, ',') | split(<str>, '') | [<str>]
        | sort(<strs>)""",
    "hash": """{<key> => <any>} | {a => <any>, b => <any>} | (<hash> + <hash>) | (<hash> - <key>) | Hash(<array>)
        | <hash>.filter ¦$k, $v¦ { $v =~ <type> } | <collection>.group_by ¦$x¦ { $x =~ <type> } | unique(<hash>)
        | Hash(<hash>.tree_each.map ¦$x¦ { $x }, tree) | downcase(<hash>)""",
    "type": """Integer[<small>] | Integer[default, <int>] | Integer[<small>, 10] | Float[<number>] | String[<size>]
        | Enum[<str>, <str>] | Enum[a, word, true] | Pattern[<ascii_regexp>] | Regexp[/a/] | Boolean[<bool>]
        | Array[<type>]
        | Array[<type>, <size>] | Hash[<type>, <type>] | Hash[String, <type>, <size>] | Tuple[<type>, <type>]
        | Tuple[<type>, <size>] | Struct[{a => <type>, Optional[b] => <type>}] | Struct[{NotUndef[<name>] => <type>}]
        | Variant[<type>, <type>] | Optional[<type>] | NotUndef[<type>] | Type[<type>] | Collection[<size>]
        | Sensitive[<type>] | Iterable[<type>] | type(<data>) | type(<data>, reduced) | type(<data>, generalized)
        | Optional[<name>] | File[<name>] | Class[<name>]""",
    "pattern": """<atom><repeat> | <atom><repeat><pattern> | <atom><repeat><pattern> | (<pattern>)<repeat>
        | <pattern>¦<pattern> | (?:<pattern>)<pattern> | (?i)<pattern> | (?=<pattern>)<atom> | (?m:<pattern>)
        | (<pattern>)(<pattern>)? | <atom>(?i)<pattern>""",
    "format": "%<flags><width><letter>",
    "number": "<int> | <float>",
    "time": "<stamp> | <span> | (<stamp> + <span>)",
    "scalar": "<int> | <float> | <str> | <str> | <bool>",
    "collection": "<array> | <hash>",
    "iterable": "<array> | <array> | <hash> | <str> | <small> | Integer[1, 3] | Enum[b, a]",
    "data": "<scalar> | <scalar> | <collection> | undef",
    "any": """<data> | <data> | <data> | <data> | <data> | <data> | default | <ascii_regexp> | <type> | <array>[<int>]
        | <hash>[<key>] | dig(<collection>, <key>, <small>) | index(<iterable>, <any>) | match(<str>, <regexp>)
        | (<any> ? { <any> => 1, <type> => 2, default => 3 }) | if <bool> { <any> } else { <any> }
        | case <data> { <data>, <regexp>: { "x$0" } [<type>, default]: { 2 } } | unless <bool> { <any> }
        | <any>.then ¦$x¦ { [$x] } | <any>.lest ¦¦ { 0 } | assert_type(<type>, <data>) ¦$e, $a¦ { $a }
        | with(<any>) ¦<type> $x, $y = 2¦ { [$x, $y] } | max(<scalar>, <scalar>) | get(<hash>, 'a.b.1', <any>)
        | if <str> =~ <regexp> { [$0, $1] } | <str>.index(<regexp>) | <data>.convert_to(<type>)""",
}

# A bar separates templates, so a broken bar stands for the language's own.
RULES = {kind: [template.strip().replace("¦", "|") for template in text.split("|")]
         for kind, text in TEMPLATES.items()}
PART = re.compile("(?<!%)<(" + "|".join({*LEAVES, *RULES}) + ")>|(?<=%)<(flags|bracket|date_flag|span_letter)>")
TYPED_KINDS = ("int", "float", "bool", "str", "array", "hash")
STRAY_RATE = 0.02
DAMAGE_RATE = 0.03


def expand(generator, kind, depth):
    if kind in TYPED_KINDS and depth > 0 and generator.random() < STRAY_RATE:
        kind = "data"
    if kind in LEAVES and (kind not in RULES or depth <= 0 or generator.random() < 0.25):
        choices = LEAVES[kind]
    else:
        choices = RULES[kind] if depth > 0 or kind not in ("any", "pattern", "ints", "strs") else RULES[kind][:1]
    return fill(generator, generator.choice(choices), depth - 1)


def fill(generator, template, depth):
    return PART.sub(lambda part: expand(generator, part[1] or part[2], depth), template)


def generate_expression(seed):
    generator = random.Random(seed)
    kind = generator.choice(TYPED_KINDS + ("bool", "str", "str", "any", "type"))
    text = fill(generator, generator.choice(RULES[kind]), generator.randint(0, 3))
    if generator.random() < DAMAGE_RATE:
        mark = generator.choice(list(re.finditer(r"[][(){},|]|=>|$", text)))
        text = text[:mark.start()] + text[mark.end():]
    return text
