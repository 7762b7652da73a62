"""Under Puppet 8, a Deferred is called when its step's turn has come."""

import pytest

from support.applies import on_host

TOKEN = "Deferred('file', ['@OUT@/token'])"


@pytest.fixture
def site(site, agent):
    site.configure(puppet_version="8")
    return site


def test_it_sees_what_earlier_steps_wrote_unless_told_to_come_first(site):
    code = f"file {{ '@OUT@/token': content => 'new' }} -> file {{ '@OUT@/copy': content => {TOKEN} }}"
    for flags, expected in ([], "new"), (["--preprocess_deferred"], "old"):
        site.write("out/token", "old")
        site.apply_code(code, *flags, status=2)
        assert (site.out / "copy").read_text() == expected


def test_a_failed_call_or_a_bad_result_fails_its_step_alone(site):
    done = site.apply_code(f"""
        file {{ '@OUT@/a': content => {TOKEN} }} -> file {{ '@OUT@/after': content => '' }}
        file {{ '@OUT@/b': content => '', mode => Deferred('join', [['rwx']]) }}
        file {{ '@OUT@/c': content => Deferred('join', [['c']]), source => '/etc/passwd' }}
        file {{ '@OUT@/other': content => '' }}""", status=6)
    assert f"File[{site.out}/a]: content: " in done.stderr
    assert [path.name for path in site.out.iterdir()] == ["other"]


def test_a_step_that_is_not_taken_calls_nothing(site):
    code = f"class a($x) {{ notify {{ n: message => $x, tag => no }} }} class {{ a: x => {TOKEN} }}"
    site.apply_code(code, "--skip_tags", "no")
    site.run("check", "site.pp")


@pytest.mark.parametrize("code, name", [
    (f"file {{ a: path => {TOKEN} }}", "path"),
    (f"notify {{ a: noop => {TOKEN} }}", "noop"),
    (f"tidy {{ '@OUT@': matches => {TOKEN} }}", "matches"),
    (f"concat_fragment {{ a: content => a, target => {TOKEN} }}", "target"),
    (f"cron {{ a: command => a, user => {TOKEN} }}", "user"),
    (f"ssh_authorized_key {{ a: user => a, target => {TOKEN} }}", "target"),
    (f"user {{ a: purge_ssh_keys => {TOKEN} }}", "purge_ssh_keys"),
    (f"user {{ a: purge_ssh_keys => true, home => {TOKEN} }}", "home"),
])
def test_what_is_needed_before_the_first_step_is_refused(site, code, name):
    done = site.apply_code("file { '@OUT@/first': content => '' } " + code, status=1)
    assert f"'{name}' must be known before the first step" in done.stderr and not (site.out / "first").exists()


def test_a_fragment_is_called_by_its_concat_at_the_latest(site):
    code = f"""concat_file {{ '@OUT@/whole': }}
               concat_fragment {{ a: target => '@OUT@/whole', content => {TOKEN} }}"""
    site.apply_code(code, status=4)
    assert not (site.out / "whole").exists()
    site.apply_code("file { '@OUT@/token': content => 'new' } " + code, status=2)
    assert (site.out / "whole").read_text() == "new"


def test_what_is_made_of_a_secret_is_hidden(site):
    site.write("out/a", "before\n")
    done = site.apply_code(
        "file { '@OUT@/a': content => Deferred('sha1', [Deferred('unwrap', [Sensitive('hunter22')])]) }",
        "--show_diff", status=2)
    assert (site.out / "a").read_text() not in done.output and "before" not in done.output


def test_a_refresh_of_a_deferred_command_is_made_once(site):
    code = """file { '@OUT@/a': content => '' }
              ~> exec { e: command => Deferred('join', [['/bin/echo >>@OUT@/log']]), refreshonly => true }"""
    site.apply_code(code, status=2)
    site.apply_code(code, status=0)
    assert (site.out / "log").read_text() == "\n"


def test_a_user_can_wait_and_a_purge_spares_what_waits(site, throwaway_host):
    on_host(site, r"""
        useradd --create-home ada
        mkdir -p /etc/ssh && echo 'old ssh-rsa B' >/etc/ssh/ssh_known_hosts
        settles '$key = Deferred("join", [["AAAA"]])
            user { "ada": password => Deferred("join", [["hash"]]), purge_ssh_keys => true }
            ssh_authorized_key { "a": user => ada, type => rsa, key => $key }
            sshkey { "h": type => rsa, key => $key }
            resources { "sshkey": purge => true }'
        grep ^ada:hash: /etc/shadow
        is "$(cat ~ada/.ssh/authorized_keys /etc/ssh/ssh_known_hosts)" $'ssh-rsa AAAA a\nh ssh-rsa AAAA'
    """)
