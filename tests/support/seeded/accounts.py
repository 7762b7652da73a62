"""Users and groups, as getent, id and chage tell of them."""

import datetime
import os
from pathlib import Path

from common import manifest, some, some_of, tool

USERS, GROUPS = ["ada", "bob", "cyd"], ["crew", "deck", "hold"]
TABLES = [Path("/etc", name) for name in ("passwd", "shadow", "group", "gshadow", "subuid", "subgid")]
ZONES = ["UTC", "Pacific/Auckland", "Pacific/Kiritimati", "Etc/GMT+12", "Asia/Kathmandu", "America/Los_Angeles"]
FIELDS = {
    "comment": ["", "Ada É", "Room 4,,555"], "shell": ["/bin/sh", "/bin/bash", ""], "home": ["/srv/a", "/srv/b/"],
    "password": ["$6$salt$one", "$6$salt$two", "!", "*"],
    "expiry": ["absent", "2036-01-20", "2040-02-29", "2031-07-01"],
    "password_min_age": [0, 3, -1], "password_max_age": [90, -1], "password_warn_days": [5, "14"],
}
AGES = {"password_min_age": "Minimum", "password_max_age": "Maximum", "password_warn_days": "Number of days of warning"}
pristine = {}


def table(name):
    return {line.split(":")[0]: line.split(":") for line in tool("getent", name).splitlines()}


def members(group):
    return set(filter(None, group[3].split(",")))


def dress(rng):
    """Gives each user's primary group. Any group may be one, also the user's own."""
    for path in filter(Path.exists, TABLES):
        path.write_bytes(pristine.setdefault(path, path.read_bytes()))
    Path("/etc/localtime").unlink(missing_ok=True)
    os.symlink(f"/usr/share/zoneinfo/{rng.choice(ZONES)}", "/etc/localtime")
    groups, primaries = some(rng, GROUPS, 0.7), {}
    for name in groups:
        tool("groupadd", name)
    for name in some(rng, USERS, 0.6):
        primaries[name] = rng.choice(groups + [name])
        options = [] if primaries[name] == name else ["-g", primaries[name]]
        tool("useradd", *options, "-G", ",".join(some(rng, groups + ["adm"])), "-e", rng.choice(["", "24000"]), name)
    return groups, primaries


def probe_user(name, wanted, old, now):
    entry, shadow = now["passwd"][name], now["shadow"][name]
    for index, field in ((2, "uid"), (4, "comment"), (5, "home"), (6, "shell")):
        if field in wanted:
            assert entry[index].rstrip("/") == str(wanted[field]).rstrip("/"), (field, entry)
        elif name in old["passwd"]:
            assert entry[index] == old["passwd"][name][index], (field, entry)
    for index, field in ((1, "password"), (3, "password_min_age"), (4, "password_max_age"), (7, "expiry")):
        assert field in wanted or shadow[index] == old["shadow"].get(name, shadow)[index], (field, shadow)
    assert shadow[1] == wanted.get("password", shadow[1])
    if "expiry" in wanted:
        day = shadow[7] and str(datetime.date(1970, 1, 1) + datetime.timedelta(int(shadow[7])))
        assert (day or "absent") == wanted["expiry"], shadow
    ages = tool("chage", "-l", name, env={**os.environ, "LC_ALL": "C"}).splitlines()
    for field in AGES.keys() & wanted.keys():
        assert [line.split()[-1] for line in ages if line.startswith(AGES[field])] == [str(wanted[field])], ages
    if "gid" in wanted:
        assert tool("id", "-gn", name).strip() in wanted["gid"]
    had, has = ({group for group, entry in each["group"].items() if name in members(entry)} for each in (old, now))
    kept = set() if "groups" in wanted and wanted.get("membership") == "inclusive" else had & now["group"].keys()
    assert has == kept | set(wanted.get("groups", [])), (had, has)
    assert has <= set(tool("id", "-Gn", name).split())


def snapshot():
    return {name: table(name) for name in ("passwd", "shadow", "group")}


def user(rng):
    groups, primaries = dress(rng)
    names = some(rng, USERS, 0.8)
    bystanders = {group for name, group in primaries.items() if name not in names}
    gone = some(rng, [group for group in groups if group not in bystanders], 0.4)
    staying = [group for group in GROUPS if group not in gone]
    users = {}
    for name in names:
        if rng.random() < 0.3:
            users[name] = {"ensure": "absent", **some_of(rng, {"gid": [primaries.get(name, "crew")]})}
            continue
        wanted = users[name] = {"ensure": "present", **some_of(rng, FIELDS, 0.35), **some_of(rng, {
            "uid": [5000 + USERS.index(name)], "system": [True], "membership": ["inclusive", "minimum"],
            "groups": [some(rng, staying + ["adm", "adm"]), []]}, 0.4)}
        if primaries.get(name) in gone or rng.random() < 0.4:
            wanted["gid"] = some(rng, ["missing"], 0.3) + [rng.choice(staying + ["users"])]
    old = snapshot()
    yield manifest(rng, [*(("user", name, wanted) for name, wanted in users.items()),
                         *(("group", name, {"ensure": "absent" if name in gone else "present"}) for name in GROUPS)])
    now = snapshot()
    assert set(GROUPS) & now["group"].keys() == set(staying)
    for name, wanted in users.items():
        assert (name in now["passwd"]) == (wanted["ensure"] == "present")
        if name in now["passwd"]:
            probe_user(name, wanted, old, now)
    for name in old["passwd"].keys() - users.keys():
        assert all(now[kind].get(name) == old[kind].get(name) for kind in ("passwd", "shadow"))


def group(rng):
    _, primaries = dress(rng)
    leavers = some(rng, primaries, 0.3)
    newcomers = [name for name in USERS if name not in primaries]
    people = [name for name in USERS if name not in leavers] + ["daemon"]
    in_use = {group for name, group in primaries.items() if name not in leavers}
    groups = {}
    for number, name in enumerate(some(rng, GROUPS + leavers, 0.8)):
        if name not in in_use and rng.random() < 0.3:
            groups[name] = {"ensure": "absent"}
        else:
            groups[name] = {"ensure": "present", **some_of(rng, {
                "gid": [600 + number], "members": [some(rng, people)], "auth_membership": [True, False]}, 0.6)}
    present = [name for name in groups if groups[name]["ensure"] == "present"]
    users = {name: {"ensure": "absent"} for name in leavers}
    for name in newcomers:
        listing = [group for group in present if name in groups[group].get("members", [])]
        users[name] = {"ensure": "present",
                       **some_of(rng, {"gid": present + ["users"], "groups": [some(rng, listing)]})}
    old = table("group")
    order = rng.choice(["", "Group <| ensure == present |> -> User <| ensure == present |>"])
    yield manifest(rng, [*(("group", *item) for item in groups.items()),
                         *(("user", *item) for item in users.items())]) + order
    now = table("group")
    for name, wanted in groups.items():
        assert (name in now) == (name in present)
        if name in now:
            assert now[name][2] == str(wanted.get("gid", old.get(name, now[name])[2]))
            is_exact = "members" in wanted and wanted.get("auth_membership")
            kept = set() if is_exact or name not in old else members(old[name]) - set(leavers)
            assert members(now[name]) == kept | set(wanted.get("members", [])), now[name]
            assert all(name in tool("id", "-Gn", member).split() for member in wanted.get("members", []))
    for name in old.keys() - groups.keys() - set(leavers):
        assert (now[name][2], members(now[name])) == (old[name][2], members(old[name]) - set(leavers))
    for name in primaries.keys() - set(leavers):
        assert tool("id", "-gn", name).strip() == primaries[name]
