"""Jobs, as `crontab -l` lists them. Every command is unique, so the probe finds a job without its name."""

from pathlib import Path

from common import manifest, some, some_of, tool

# As a manifest may give a time, and as cron should get it.
TIMES = {
    "minute": [(5, "5"), ("5,25, 45", "5,25,45"), ([0, "30-40/5"], "0,30-40/5"), ("absent", "*")],
    "hour": [("*/2", "*/2"), (["1,2", 3], "1,2,3")],
    "monthday": [("1,15", "1,15")],
    "month": [("feb", "2"), ("Jan-Mar,dec", "1-3,12")],
    "weekday": [("mon-fri", "1-5"), (["Sat", "sunday"], "6,0"), ("fri-sun", "5-7")],
}
ENVIRONMENTS = [("A=1", ["A=1"]), ("A=1\nB = two words\n", ["A=1", "B = two words"]),
                (["A=2", "C=3\nD=4"], ["A=2", "C=3", "D=4"]),
                ("absent", [])]


def block(rng, name):
    """The lines of a named job, as an operator may have left them."""
    mark, job = f"# Puppet Name: {name}", f"7 7 * * * /bin/{name}"
    return rng.choice([
        [mark, job], [mark, "A=0", job], [mark, f"@weekly /bin/{name} --old"], [mark, f"# note on {name}", job],
        [mark, "", job],
        [mark, f"#{job}"], [mark, "A=0", f"# {job}"], [mark, f"## off: @daily /bin/{name}"], [f"#{mark}", f"#{job}"],
        [mark, f"#{job}", f"8 8 * * * /bin/{name}"], [mark, ""], [mark, f"# {name} is gone"], [mark, job, mark, job],
        [mark, "# Puppet Name: theirs", f"@hourly /bin/theirs-below-{name}"], [mark, job + "\r"]])


def cron(rng):
    user, names = rng.choice(["root", "daemon"]), ["one", "two", "three"]
    parts = [block(rng, name) + some(rng, [f"30 2 * * * /bin/payroll-{name}"], 0.7) for name in some(rng, names, 0.8)]
    parts += some(rng,
                  [["# a remark"], ["@reboot /bin/start", "MY-VAR = a b c d e f"], ["1\t2 * * *   /bin/spaced  x"]])
    rng.shuffle(parts)
    before = [line for part in parts for line in part]
    tool("crontab", "-u", user, "-", input="".join(f"{line}\n" for line in before))
    jobs = {name: {"times": some_of(rng, TIMES, 0.4),
                   **some_of(rng, {"environment": ENVIRONMENTS, "absent": [True]}, 0.35)}
            for name in some(rng, names, 0.8)}
    yield manifest(rng, [("cron", name, {
        "ensure": "absent" if "absent" in job else "present", "user": user, "command": f"/bin/{name}",
        **{field: given for field, (given, _) in job["times"].items()},
        **({"environment": job["environment"][0]} if "environment" in job else {})}) for name, job in jobs.items()])

    listing = tool("crontab", "-u", user, "-l")
    # The listing may spell out a CR.
    after = Path("/var/spool/cron/crontabs", user).read_bytes().decode().split("\n")[3:-1]
    assert listing.replace("\\r", "").split() == " ".join(after).split()
    for name, job in jobs.items():
        places = [place for place, line in enumerate(after) if f"/bin/{name}" in line and not line.startswith("#")]
        assert len(places) == ("absent" not in job), after
        for place in places:
            *times, command = after[place].split(" ")
            assert command == f"/bin/{name}", after
            for field, (_, written) in job["times"].items():
                assert written == "*" and len(times) == 1 or times[list(TIMES).index(field)] == written, after
            if "environment" in job:
                mark = max(at for at in range(place) if after[at].endswith(f"Name: {name}"))
                assert [line for line in after[mark:place] if "=" in line] == job["environment"][1], after

    def is_theirs(line):
        is_ours = any(line.endswith(f"Name: {name}") or f"/bin/{name}" in line and line[0] != "#" for name in jobs)
        return line and not is_ours and line[:2] not in ("A=", "B ", "C=", "D=")
    theirs = [line for line in before if is_theirs(line)]
    assert [line for line in after if is_theirs(line)] == theirs, (before, after)
