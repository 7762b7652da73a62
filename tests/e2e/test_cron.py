"""The cron type, against the real crontab(1)."""

import pytest

from support.applies import on_host


def test_a_job_is_added_changed_and_removed_among_other_lines(site, throwaway_host):
    on_host(site, r"""
        printf '# mine\nMAILTO=me\n5  4 * * *   /bin/other\n' | tee theirs | crontab -
        code='cron { "logs": command => "/bin/rotate ", minute => [0, 30], weekday => "Mon", environment => "A=1" }'
        applies 0 "$code" --noop
        says '+0,30 * * * 1 /bin/rotate'
        crontab -l | cmp - theirs
        settles "$code"
        is "$(crontab -l | tail -n +4)" $'# Puppet Name: logs\nA=1\n0,30 * * * 1 /bin/rotate'
        settles 'cron { "logs": hour => "*/2", weekday => absent }'
        is "$(crontab -l | tail -n 2)" $'A=1\n0,30 */2 * * * /bin/rotate'
        settles 'cron { "logs": special => daily, environment => absent }'
        is "$(crontab -l | tail -n +4)" $'# Puppet Name: logs\n@daily /bin/rotate'
        settles 'cron { "logs": ensure => absent }'
        crontab -l | cmp - theirs

        applies 0 'cron { "adopted": command => "/bin/other", minute => 5 }'
        applies 4 'cron { "new": minute => 5 }'
        applies 4 'cron { "new": command => "/bin/true", user => "no-such-user" }'
        """)


@pytest.mark.parametrize("version, times", [("5.5", "0,5 01-02"), ("7", "00,05 01-02")])
def test_leading_zeros_are_written_as_that_puppet_writes_them(site, throwaway, version, times):
    code = 'cron { "job": command => "/bin/true", minute => ["00", "05"], hour => "01-02" }'
    done = throwaway(f"agent apply --puppet-version {version} -e '{code}'; crontab -l")
    assert done.stdout.endswith(f"\n{times} * * * /bin/true\n")


def test_purging_keeps_only_managed_jobs(site, throwaway_host):
    on_host(site, r"""
        printf '# Puppet Name: kept\n@daily /bin/a\n@daily /bin/b\n@daily /bin/b\n' | crontab -
        settles 'cron { "kept": command => "/bin/c", user => "daemon", hour => 1 } resources { "cron": purge => true }'
        is "$(crontab -l)" ''
        is "$(crontab -u daemon -l)" $'# Puppet Name: kept\n* 1 * * * /bin/c'
        settles 'cron { "kept": user => "daemon", ensure => absent }'
        is "$(crontab -u daemon -l)" ''
        """)


NAME, OURS, THEIRS = "# Puppet Name: backup", "0 1 * * * /bin/backup", "30 2 * * * /bin/payroll"
# What the crontab holds: at first, with the job present, and with it absent.
DAMAGED = [
    ([NAME, "A=1", f"#{OURS}", "B=2", THEIRS], [NAME, "A=1", OURS, f"#{OURS}", "B=2", THEIRS],
     [f"#{OURS}", "B=2", THEIRS]),
    ([NAME, "# gone", THEIRS], [NAME, OURS, "# gone", THEIRS], ["# gone", THEIRS]),
    ([NAME, "# note", "0 1 * * * /bin/old"], ["# note", NAME, OURS], ["# note"]),
    ([NAME, f"#{OURS}", "5 5 * * * /bin/backup"], [f"#{OURS}", NAME, OURS], [f"#{OURS}"]),
    ([THEIRS, NAME], [THEIRS, NAME, OURS], [THEIRS]),
    ([NAME, "# Puppet Name: pay", THEIRS], [NAME, OURS, "# Puppet Name: pay", THEIRS], ["# Puppet Name: pay", THEIRS]),
    (["# Puppet Name: bare", NAME, "@daily x", THEIRS], ["# Puppet Name: bare", NAME, OURS, THEIRS],
     ["# Puppet Name: bare", "", THEIRS]),
    ([NAME, OURS, THEIRS, NAME, OURS], [NAME, OURS, THEIRS], [THEIRS]),
    ([NAME, "9 9 * * * /bin/backup", NAME, THEIRS], [NAME, OURS, NAME, THEIRS], []),
    ([OURS, OURS, NAME, OURS + "\r", "@daily a\b\\r\r"], [OURS, OURS, NAME, OURS, "@daily a\b\\r\r"],
     ["@daily a\b\\r\r"]),
]


def test_no_other_line_of_a_damaged_crontab_is_lost(site, throwaway_host):
    for number, texts in enumerate(DAMAGED):
        for state, lines in zip(("before", "present", "absent"), texts):
            site.write(f"tables/{number}/{state}", "".join(f"{line}\n" for line in lines).encode())
    on_host(site, """
        for table in tables/*; do
            for state in present absent; do
                crontab $table/before
                settles "cron { 'backup': ensure => $state, command => '/bin/backup', minute => 0, hour => 1 }"
                tail -n +4 /var/spool/cron/crontabs/root | diff - $table/$state
            done
        done
        """)


def test_a_purge_takes_the_job_below_a_disabled_one(site, throwaway_host):
    on_host(site, r"""
        printf '# Puppet Name: %s\n#@daily /bin/%s\n@daily /bin/%s\n' a a b c c d | crontab -
        settles 'resources { "cron": purge => true } cron { "a": command => "/bin/a", special => daily }'
        is "$(crontab -l)" $'# Puppet Name: a\n@daily /bin/a\n#@daily /bin/a\n#@daily /bin/c'
        """)


def test_times_with_commas_and_an_environment_of_several_lines(site, throwaway_host):
    on_host(site, r"""
        settles 'cron { "job": command => x, minute => "5,25-30/2", weekday => "fri-sun",
                        environment => "B=1\r\n\nA=2\n" }'
        is "$(crontab -l)" $'# Puppet Name: job\nB=1\nA=2\n5,25-30/2 * * * 5-7 x'
        """)


def test_an_unnamed_job_with_names_of_days_is_not_doubled(site, throwaway):
    site.define("demo", {"cron": {"title": "job", "command": "true", "weekday": "mon-fri"}})
    listing = throwaway("echo '0 1 * * Mon-Fri true' | crontab -; agent apply --class demo >&2; crontab -l").stdout
    assert listing == "# Puppet Name: job\n0 1 * * 1-5 true\n"


def test_a_list_is_quoted_for_cron(site, throwaway):
    site.define("demo", {"cron": {"title": "job", "command": ["echo", "50% $(id)"], "minute": "05"}})
    assert throwaway("agent apply --class demo; crontab -l").stdout.endswith("05 * * * * echo '50\\% $(id)'\n")


@pytest.mark.parametrize("attributes, cause", [
    ("minute => 60", "not a valid minute"), ("month => 'smarch'", "not a valid month"),
    ("hour => '1 * * * * evil'", "not a valid hour"), ("special => daily, hour => 1", "both"),
    ("weekday => 'fri-mon'", "not a valid weekday"), ("month => 'nov-feb'", "not a valid month"),
    ("minute => '5,60'", "'60' is not a valid"), ("minute => '5,'", "not a valid minute"),
    ('environment => "A=1\\n* * * * * evil x=1"', "NAME=value"),
    ('command => "a\\nb"', "one line"), ("environment => 'PATH'", "NAME=value"),
])
def test_what_cron_would_misread_is_refused(site, attributes, cause):
    assert cause in site.apply_code(f"cron {{ 'job': {attributes} }}", "--noop", status=1).stderr


def test_jobs_that_are_right_share_a_listing_until_the_crontab_changes(site, throwaway):
    """The guard only asks, as far as the agent knows."""
    site.write("site.pp", """
        Cron { special => daily }
        ['a', 'b', 'c'].each |$job| { cron { $job: command => "/bin/${job}" } }
        exec { '/bin/false': unless => 'crontab -l | sed s,/bin/d,/bin/x, | crontab -', provider => shell }
        cron { d: command => '/bin/d' }
    """)
    throwaway(r"""
        printf '# Puppet Name: %s\n@daily /bin/%s\n' a a b b c c d d | tee table | crontab -
        ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 strace -f -o trace -e trace=execve \
            "$AGENT" apply --config agent.conf site.pp
        crontab -l | cmp - table
        # For a, b and c; by the guard; and before and after the change of d.
        test "$(grep -c '"crontab", "-l"' trace)" = 4
    """)
