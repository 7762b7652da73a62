"""Each construct of the language that repeats something, and each way to relate many resources."""

import json

from growth import applying, row
from support.catalogs import DEBIAN_MODULES

# Each manifest has $n, the size, and the last line of each is an expression that must come to $n.
NAMES = '$names = Integer[1, $n].map |$i| { "k${i}" }\n'
TABLE = "$table = Hash($names.map |$i, $k| { [$k, $i] })\n"


def reduced(start, step, count="size", memo="$memo"):
    return f"$names.reduce({start}) |{memo}, $k| {{ {step} }}.{count}"


def grouped(start, step):
    """Each key of the memo comes up twice."""
    return f"($names + $names).reduce({start}) |$memo, $k| {{ {step} }}"


VALUES = {
    "each": "$names.each |$k| { $twice = [$k, $k] }.size",
    "map": '$names.map |$k| { "${k}x" }.size',
    "filter": TABLE + "$table.filter |$k, $v| { $k =~ /^k/ }.size",
    "slice": "$names.slice(2) |$a, $b| { [$b, $a] }.slice(2).size * 2",
    "step": "$names.step(2) |$k| { [$k] }\n$names.step(2).size * 2",
    "reverse-each": "$names.reverse_each |$k| { [$k] }\n$names.reverse_each.size",
    "with": "$names.map |$k| { with($names) |$all| { $all[0].then |$x| { $x }.lest || { 0 } } }.size",
    "any-all": "if $names.all |$k| { $k != '' } and !$names.any |$k| { $k == '' } { $n }",
    "index": '$names.index |$k| { $k == "k${n}" } + 1',
    "group-by": "$names.group_by |$k| { $k }.size",
    "partition": "$names.partition |$k| { $k =~ /1$/ }.flatten.size",
    "tree-each": "$names.map |$k| { { $k => [$k] } }.tree_each({include_containers => false}).size",
    "unique": "($names + $names).unique.size",
    "sort": "$names.sort.size",
    "flatten": "$names.map |$k| { [[$k], []] }.flatten.size",
    "join-split": "$names.join(',').split(',').size",
    "in-array": "$names.filter |$k| { $k in $names }.size",
    "in-hash": TABLE + "$names.filter |$k| { $k in $table }.size",
    "member": "$names.filter |$k| { member($names, $k) }.size",
    "array-difference": "$odd = $names.map |$i, $k| { $i }\n($names + $odd - $odd + $odd - $names).size",
    "hash-difference": TABLE + "($table - ($table - $names) - {}).size",
    "delete": "delete($names + $names.map |$k| { \"x${k}\" }, $names).size",
    "function": "function twice($x) { [$x, $x] }\n$names.map |$k| { twice($k) }.size",
    "epp": "inline_epp('<% $names.each |$k| { %><%= $k %>,<% } %>').split(',').size",
    "epp-calls": "$names.map |$k| { inline_epp('<%= $k %>', { k => $k }) }.size",
}
REDUCTIONS = {
    "hash": reduced("{}", "$memo + { $k => 1 }"),
    "merge": reduced("{}", "stdlib::merge($memo, { $k => 1 })"),
    "deep-merge": reduced("{}", "deep_merge($memo, { $k => { a => 1 } })"),
    "typed": reduced("{}", "$memo + { $k => 1 }", memo="Hash[String, Integer] $memo"),
    "array": reduced("[]", "$memo + [$k]"),
    "shift": reduced("[]", "$memo << $k", memo="Array[String] $memo"),
    "concat": reduced("[]", "concat($memo, $k)"),
    "nested": reduced("[[], {}]", "[$memo[0] << $k, $memo[1] + { $k => 1 }]", "dig(1).size"),
    "string": reduced("''", 'if $memo.empty { $k } else { "${memo},${k}" }', "split(',').size"),
    "distinct": grouped("[]", "if $k in $memo { $memo } else { $memo << $k }") + ".size",
    "count": grouped("{}", "$memo + { $k => $memo[$k].lest || { 0 } + 1 }") + ".values.filter |$v| { $v == 2 }.size",
    "group": grouped("{}", "merge($memo, { $k => $memo.get($k, []) << $k })") + ".values.flatten.size / 2",
}

# Each of these must remove the file of each name.
ABSENT = 'define absent($x = 1) { file { "@OUT@/${title}": ensure => absent } }\n'
PATHS = '$paths = $names.map |$k| { "@OUT@/${k}" }\n'
SIDES = PATHS + ('$others = $paths.map |$p| { "${p}.b" }\n'
                 "file { $paths: ensure => absent, tag => a }\n")
OTHERS = "file { $others: ensure => absent, tag => b }\n"
VIRTUAL = PATHS + '$names.each |$k| { @file { "@OUT@/${k}": ensure => absent, tag => $k, backup => ".${k}" } }\n'
RESOURCES = {
    "array-title": PATHS + "file { $paths: ensure => absent }",
    "create-resources": PATHS + "create_resources(file, Hash($paths.map |$p| { [$p, {}] }), { ensure => absent })",
    "defined": PATHS + "($paths + $paths).each |$p| { unless defined(File[$p]) { file { $p: ensure => absent } } }",
    "defined-types": ABSENT + "absent { $names: }",
    "defaults": 'define own() { File { ensure => absent }\nfile { "@OUT@/${title}": } }\nown { $names: }',
    "overrides": PATHS + "$paths.each |$p| { File[$p] { ensure => absent } }\nfile { $paths: }",
    "realize": VIRTUAL + "$paths.each |$p| { realize(File[$p]) }",
    "collect-title": VIRTUAL + "$paths.each |$p| { File <| title == $p |> }",
    "collect-tag": VIRTUAL + "$names.each |$k| { File <| tag == $k |> }",
    "collect-and-or": VIRTUAL + '$names.each |$k| { File <| ensure == absent and (backup == ".${k}" or tag == no) |> }',
    "collect-override": VIRTUAL + '$names.each |$k| { File <| backup == ".${k}" |> { backup => false, tag +> seen } }',
    "collect-in-types": VIRTUAL + "define user_of() { File <| tag == $title |> }\nuser_of { $names: }",
    "append": PATHS + "file { $paths: ensure => absent }\nnotify { last: }\n"
                      "$paths.each |$p| { Notify <| |> { require +> File[$p] } }",
    "chain": PATHS + "file { $paths: ensure => absent }\n$paths.reduce |$a, $b| { File[$a] -> File[$b]\n$b }",
}
# Both sides have $n.
RELATIONS = {
    "arrow-collectors": SIDES + OTHERS + "File <| tag == a |> -> File <| tag == b |>",
    "arrow-arrays": SIDES + OTHERS + "File[$paths] ~> File[$others]",
    "arrow-mixed": SIDES + OTHERS + "File <| tag == a |> -> File[$others]",
    "shared-require": SIDES + "file { $others: ensure => absent, require => File[$paths] }",
    "shared-by-types": ABSENT + SIDES.replace("file { $paths", "file { $others")
    + "absent { $names: require => File[$others] }",
    "shared-notify": SIDES + "$all = File[$paths]\n$others.each |$p| { file { $p: ensure => absent, notify => $all } }",
}
# With the module stdlib.
IN_RUBY = {
    "merge": reduced("{}", "merge($memo, { $k => 1 })"),
    "concat": reduced("[]", "concat($memo, $k)"),
    "member": "$names.filter |$k| { member($names, $k) }.size",
}
ENSURING = {
    "ensure-resource": PATHS + "$paths.each |$p| { ensure_resource(file, $p, { ensure => absent }) }\n"
                               "$paths.filter |$p| { defined(File[$p]) }.size",
    "ensure-packages": "schedule { skip: period => never }\nensure_packages($names + $names, { schedule => skip })\n"
                       "$names.filter |$k| { defined(Package[$k]) }.size",
}


def computing(site, count, code):
    *body, last = code.split("\n")
    manifest = "\n".join([f"$n = {count}", NAMES, *body, f"$result = {last}",
                          "file { '@OUT@/result': content => String($result) }\n"])

    def check():
        assert (site.out / "result").read_text() == str(count)
    return applying(site, site.write("site.pp", manifest), check=check, rounds=3)


def removing(site, count, *arguments):
    """The run must remove the files of the first name and of the last."""
    ends = [site.out / "k1", site.out / f"k{count}"]

    def prepare():
        for path in ends:
            path.touch()

    def check():
        assert not any(path.exists() for path in ends)
    return applying(site, *arguments, prepare=prepare, check=check, rounds=3)


def declaring(site, count, code):
    return removing(site, count, site.write("site.pp", f"$n = {count}\n{NAMES}{code}\n"))


def with_stdlib(site, count, code):
    """The real module, whose functions are in Ruby."""
    (site.modules / "stdlib").symlink_to(DEBIAN_MODULES / "stdlib")
    return computing(site, count, code)


def classes(site, count, function):
    parts = "".join(f"class k{i} {{ if tagged(top) {{ file {{ '@OUT@/k{i}': ensure => absent }} }} }}\n"
                    for i in range(1, count + 1))
    return declaring(site, count, f"{parts}class top {{ $names.each |$k| {{ {function}($k) }} }}\ninclude top")


def yaml_steps(site, count, kind):
    names = [f"k{number}" for number in range(1, count + 1)]

    def absent(name):
        return {"file": {"title": f"{site.out}/{name}", "ensure": "absent"}}
    steps = {"for-each": [{**absent("%{item}"), "for_each": names, "when": "$item != ''"}],
             "types": [{"absent": {"title": name}} for name in names],
             "types-for-each": [{"absent": {"title": "%{item}"}, "for_each": names}]}[kind]
    site.write("hieradata/global.yaml", json.dumps({"type_definitions": {"absent": {"steps": [absent("%{title}")]}},
                                                    "class_definitions": {"top": {"steps": steps}}}, indent=1))
    return removing(site, count, "--class", "top")


def merged_lookup(site, count, merge):
    for level, numbers in {"global": range(count // 2 + 10), "system": range(count // 2, count)}.items():
        data = {"unique": [f"k{i}" for i in numbers], "hash": {f"k{i}": i for i in numbers},
                "deep": {"top": {f"k{i}": [i] for i in numbers}, "list": [f"k{i}" for i in numbers]}}[merge]
        site.write(f"hieradata/{level}.yaml", json.dumps({"data": data}, indent=1))
    size = "min($d['top'].size, $d['list'].size)" if merge == "deep" else "$d.size"
    return computing(site, count, f"$d = lookup('data', Any, '{merge}')\n{size}")


def add(prefix, small, build, table):
    for name, argument in table.items():
        row(prefix + name, small)(lambda site, count, argument=argument: build(site, count, argument))


add("loop-", 10000, computing, VALUES)
add("reduce-", 2000, computing, REDUCTIONS)
add("loop-", 20000, computing, {"erb": "inline_template('<% @names.each do |k| %><%= k %>,<% end %>').split(',').size"})
add("stdlib-", 2000, with_stdlib, IN_RUBY)
add("stdlib-", 100, with_stdlib, ENSURING)
add("", 300, declaring, RESOURCES)
add("", 100, declaring, RELATIONS)
add("class-", 300, classes, {name: name for name in ("include", "contain", "require")})
add("yaml-", 2000, yaml_steps, {name: name for name in ("for-each", "types", "types-for-each")})
add("lookup-", 2000, merged_lookup, {name: name for name in ("unique", "hash", "deep")})
