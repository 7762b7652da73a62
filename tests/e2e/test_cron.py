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


def test_a_list_is_quoted_for_cron(site, throwaway):
    site.define("demo", {"cron": {"title": "job", "command": ["echo", "50% $(id)"], "minute": "05"}})
    assert throwaway("agent apply --class demo; crontab -l").stdout.endswith("05 * * * * echo '50\\% $(id)'\n")


@pytest.mark.parametrize("attributes, cause", [
    ("minute => 60", "not a valid minute"), ("month => 'smarch'", "not a valid month"),
    ("hour => '1 * * * * evil'", "not a valid hour"), ("special => daily, hour => 1", "both"),
    ('command => "a\\nb"', "one line"), ("environment => 'PATH'", "NAME=value"),
])
def test_what_cron_would_misread_is_refused(site, attributes, cause):
    assert cause in site.apply_code(f"cron {{ 'job': {attributes} }}", "--noop", status=1).stderr
