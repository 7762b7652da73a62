"""Hosts as the C library resolves them, settings as configparser reads them, and lines as grep finds them."""

import configparser
import socket

from common import lines_of, manifest, save, some, some_of, tool

BOM = "\ufeff"
FAMILIES = {socket.AF_INET: "192.0.2.{}", socket.AF_INET6: "2001:db8::{}"}


def resolve(name, family):
    try:
        return {entry[4][0] for entry in socket.getaddrinfo(name, None, family, socket.SOCK_STREAM)}
    except socket.gaierror:
        return set()


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def first_address(name, family):
    """`getent hosts` gives the file's order, and asks for IPv6 first."""
    if family == socket.AF_INET:
        return socket.gethostbyname_ex(name)[2][0]
    return tool("getent", "hosts", name).split()[0]


def host(rng):
    names = ["web", "db", "mail"]

    def address():
        return rng.choice(list(FAMILIES.values())).format(rng.randint(1, 4))

    def line(number):
        name = rng.choice(names)
        return rng.choice([f"{address()}\t{name}", f" {address()}  {name.upper()} {name}-{number} # note",
                           f"# {address()} {name}",
                           f"{address()} other{number} {name}", f"{address()} {name}.example", ""])

    before = [line(number) for number in range(rng.randint(0, 9))]
    save(rng, "/etc/hosts", before)
    with open("/etc/nsswitch.conf", "w") as switch:
        switch.write("hosts: files\n")
    hosts = {name: {"ip": address(),
                    **some_of(rng, {"host_aliases": [[], [f"{name}-new"], [f"{name}.example"]], "comment": ["ours"]})}
             if rng.random() < 0.7 else {"ensure": "absent", **some_of(rng, {"ip": [address()]})}
             for name in some(rng, names, 0.8)}
    purges = rng.random() < 0.15
    yield manifest(rng, [("host", *item) for item in hosts.items()] + [("resources", "host", {"purge": True})] * purges)

    def words(line):
        return line.partition("#")[0].lower().split()

    def owner(line):
        name = (words(line) + ["", ""])[1]
        is_covered = name in hosts and family_of(hosts[name].get("ip", words(line)[0])) == family_of(words(line)[0])
        return name if is_covered else None

    after = lines_of("/etc/hosts")
    theirs = [line for line in before if not owner(line) and not (purges and words(line))]
    assert [line for line in after if not owner(line)] == theirs, (before, after)
    for name, wanted in hosts.items():
        if "ensure" in wanted:
            assert name not in map(owner, after)
            continue
        family = family_of(wanted["ip"])
        aliased = {words(line)[0] for line in theirs if name in words(line) and family_of(words(line)[0]) == family}
        assert resolve(name, family) == {wanted["ip"]} | aliased, (before, after)
        kept = [alias for line in before if owner(line) == name for alias in words(line)[2:]]
        for each in [name, *wanted.get("host_aliases", kept)]:
            assert first_address(each, family) == wanted["ip"], (before, after)
        assert "host_aliases" not in wanted or not any(resolve(alias, family) for alias in kept)


def read_ini(path):
    parser = configparser.ConfigParser(strict=False, interpolation=None, delimiters="=")
    parser.read(path, encoding="utf-8-sig")
    return {(section.strip(), key): value for section in parser.sections() for key, value in parser[section].items()}


def ini_setting(rng):
    path, sections, keys = "/srv/seeded.ini", ["main", "api", "db pool"], ["port", "hosts", "log level"]
    padding, indent, before = rng.choice(["", "", " "]), rng.choice(["", "", "  "]), []
    for section in rng.choices(sections, k=rng.randint(0, 4)):
        before.append(f"[{padding}{section}{padding}]" + rng.choice(["", "", " ; remark", "\t# remark", "  "]))
        for key in rng.choices(keys, k=rng.randint(0, 4)):
            before += some(rng, ["", f"# {key} = default", "; prose"], 0.2)
            before.append(indent + key + rng.choice([" = old", "=old", " =", " = a=b"]))
            before += rng.choice([[], [], [], ["    more"], ["\t\t\tone", "", "# within", "     two"],
                                  ["    http://a/?b=c", "    six>=1.9"]])
    save(rng, path, before, BOM)
    old = read_ini(path)
    wanted = {(section, key): rng.choice(["new", "old", "", "a = b", "first\n    second", None])
              for section in sections for key in some(rng, keys, 0.4)}
    yield manifest(rng, [("ini_setting", f"{section} {key}", {
        "path": path, "section": section, "setting": key,
        **({"ensure": "absent"} if value is None else {"value": value})})
        for (section, key), value in wanted.items()])
    expected = {**old, **{place: value and value.replace("\n    ", "\n") for place, value in wanted.items()}}
    after = lines_of(path)
    assert read_ini(path) == {place: value for place, value in expected.items() if value is not None}, (before, after)
    for mark in "#;":
        assert sum(mark in line for line in before) == sum(mark in line for line in after), (before, after)
    for section in sections:
        headers = sum(section in line for line in before)
        assert sum(section in line for line in after) <= max(1, headers), (before, after)


def file_line(rng):
    path, keys = "/srv/seeded.conf", ["Port", "User", "Zone"]
    before = [rng.choice(["{} 1", "{} 2", "#{} 1", "# on {}", "", "[part]", "\té {}"]).format(rng.choice(keys))
              for _ in range(rng.randint(0, 9))]
    save(rng, path, before, BOM)
    steps = {}
    for key in some(rng, keys, 0.8):
        match = {"match": f"^{key} ", "multiple": True}
        steps[key] = {"path": path, "line": f"{key} 2", **rng.choice([
            {}, match, {**match, "replace": False}, {**match, "append_on_no_match": False},
            {**match, "replace_all_matches_not_matching_line": True}, {"after": r"^\[part", "multiple": True},
            {"line": f"{key} 2\n{key} 3\n"}, {"ensure": "absent"},
            {**match, "ensure": "absent", "match_for_absence": True}])}
    yield manifest(rng, [("file_line", *item) for item in steps.items()])
    after = lines_of(path)
    for key, step in steps.items():
        old = [line for line in before if line.startswith(f"{key} ")]
        new = tool("grep", "-a", f"^{key} ", status=None, input="\n".join(after)).splitlines()
        if "ensure" in step:
            assert new == [line for line in old if "match" not in step and line != step["line"]]
        elif "match" not in step:
            assert "\n".join(["", *step["line"].splitlines(), ""]) in "\n".join(["", *after, ""])
            assert all(new.count(line) >= old.count(line) for line in old)
        elif not old:
            assert new == [step["line"]] * ("append_on_no_match" not in step)
        elif "replace" in step or step["line"] in old and "replace_all_matches_not_matching_line" not in step:
            assert new == old
        else:
            assert new == [step["line"]] * len(old)
    ours = tuple(f"{key} " for key in steps)
    theirs = [line for line in before if not line.startswith(ours)]
    assert [line for line in after if not line.startswith(ours)] == theirs
