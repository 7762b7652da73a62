"""The drop-in for puppet-manifest-apply.sh, on a throwaway host with a small site of StarlingX's shape."""

import re

import pytest

from support.site import ROOT

LEVELS = ["runtime", "host", "secure_system", "system", "secure_static", "static", "personality", "global"]
PRELUDE = """
rm -rf /etc/puppet /var/log/puppet /tmp/puppet
cp -r etc /etc/puppet
logs=/var/log/puppet
script() { agent manifest-apply "$PWD/hieradata" controller-0 "$@"; }
runtime() { script controller runtime "$PWD/runtime.yaml"; }
"""


@pytest.fixture
def controller(site, throwaway):
    site.write("etc/hiera.yaml", "version: 5\nhierarchy:\n- name: staged\n  datadir: /tmp/puppet/hieradata\n"
               f"  data_hash: yaml_data\n  paths: {[level + '.yaml' for level in LEVELS]}\n")
    for name in ["global", "controller", "worker"]:
        site.write(f"etc/hieradata/{name}.yaml", f"---\nseen: [{name}]\n")
    for name in ["controller-0", *LEVELS[2:6]]:
        site.write(f"hieradata/{name}.yaml", f"seen: [{name}]\n", 0o600)
    site.write("runtime.yaml", "seen: [runtime]\n")

    def call(script, code="", manifest="runtime", **options):
        site.write(f"etc/manifests/{manifest}.pp", "Exec { path => '/usr/bin:/bin' }\n" + code)
        return throwaway(PRELUDE + script, **options)
    return call


SHOW_LEVELS = "file { '@OUT@/seen': content => lookup('seen', Array, 'unique').join(' ') }"


def test_classes_applied_from_sysinvs_folder_get_the_shipped_levels_and_a_fresh_staged_copy(site, controller):
    site.configure(paths={"entry_manifest": "/etc/puppet/manifests/runtime.pp"})
    controller("""
        mkdir -p /etc/platform && touch /etc/platform/platform.conf
        agent serve & await_daemon
        for how in 'request --wait' apply; do
            echo "seen: [$how]" >hieradata/system.yaml
            agent $how --class demo
            cmp hieradata/system.yaml out/copy
        done
        echo 'seen: [rehearsed]' >hieradata/system.yaml
        agent apply --class demo --rehearse >output
        grep -F '+seen: [rehearsed]' output
        [[ $(grep -c '^changed /' output) == 2 ]]
        cmp out/copy /tmp/puppet/hieradata/system.yaml
        rm -r /tmp/puppet && agent drift
    """, SHOW_LEVELS + """ class demo { file { '/tmp/puppet/hieradata': mode => '0500' }
                                      exec { 'cp /tmp/puppet/hieradata/system.yaml @OUT@/copy': } }""")
    assert (site.out / "seen").read_text() == "controller-0 secure_system apply secure_static static controller global"


def test_a_run_is_staged_logged_and_done(site, controller):
    done = controller("""
        runtime
        [[ $(readlink $logs/latest) =~ ^$logs/[0-9]{4}(-[0-9]{2}){5}_runtime$ ]]
        [[ $(stat -Lc %a $logs/latest{,/puppet.log} $logs/first_apply.tgz | xargs) == '700 600 600' ]]
        [[ $(stat -c %a /tmp/puppet/hieradata{,/secure_system.yaml} | xargs) == '755 600' ]]
        tar -xOf $logs/first_apply.tgz | cmp - $logs/latest/puppet.log
        cp $logs/latest/puppet.log out/
        agent profile --json | jq -r '.traceEvents[].name' >out/spans
    """, SHOW_LEVELS + " exec { 'echo $(pwd) $OS_ENDPOINT_TYPE > @OUT@/setting': } warning('passes')")
    assert done.stdout == "Applying puppet runtime manifest...\n[DONE]\n"
    assert (site.out / "seen").read_text().split() == ["runtime", "controller-0", *LEVELS[2:6], "controller", "global"]
    assert (site.out / "setting").read_text() == "/tmp/puppet internalURL\n"
    assert re.search(r"^lock: .*^staging the hieradata$.*^Exec\[echo ", (site.out / "spans").read_text(), re.M | re.S)
    for line in (site.out / "puppet.log").read_text().splitlines():
        assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3} (Notice|Warning): ", line)


@pytest.mark.parametrize("arguments, manifest, levels", [
    ("controller,worker", "aio", "controller-0 secure_system system secure_static static controller global"),
    ("worker", "worker", "controller-0 secure_system system secure_static static worker global"),
    ("controller ansible_bootstrap", "ansible_bootstrap", "secure_static static controller global"),
    ("controller upgrade '' ignored", "upgrade", "system secure_static static controller global"),
    ("controller restore", "restore", "secure_system system secure_static static controller global"),
])
def test_the_arguments_choose_the_manifest_and_the_levels(site, controller, arguments, manifest, levels):
    controller(f"script {arguments}", SHOW_LEVELS, manifest)
    assert (site.out / "seen").read_text() == levels


@pytest.mark.parametrize("code", ["exec { 'false': }", "include missing", "err('only logged')"])
def test_an_error_is_a_warning_verdict(controller, code):
    done = controller("runtime", code, status=1)
    assert re.search(r"\n\[WARNING\]\nWarnings found\. See /var/log/puppet/\S+/puppet\.log for details\n$", done.stdout)


@pytest.mark.parametrize("setting, complaint", [("noop = true", "sets noop"), ("skip_tags = exec", "leave out Exec[")])
def test_a_run_that_puppet_conf_holds_back_is_never_done(site, controller, setting, complaint):
    site.configure(puppet_fallback=True)
    site.write("etc/puppet.conf", f"[main]\n{setting}\n")
    done = controller("runtime || { cat $logs/latest/puppet.log; exit 1; }",
                      "file { '@OUT@/applied': ensure => file, noop => false } exec { 'true': }", status=1)
    assert "[DONE]" not in done.stdout and complaint in done.stdout and not (site.out / "applied").exists()


@pytest.mark.once
def test_nor_is_one_that_it_holds_back_under_the_fallback(site, controller):
    site.configure(puppet_fallback=True)
    site.write("etc/puppet.conf", "[main]\nskip_tags = exec\nlastrunfile = @OUT@/last.yaml\n")
    done = controller("runtime || { cat $logs/latest/puppet.log; exit 1; }",
                      "$x = inline_template('<%= Puppet::Transaction.name %>') exec { 'true': }", status=1)
    assert "[DONE]" not in done.stdout and "leave out a step of Puppet's run" in done.stdout
    assert "  failed: 1\n" in (site.out / "last.yaml").read_text()


def test_a_crash_is_never_done(controller):
    done = controller("""
        runtime & caller=$!
        until [[ -e out/held ]]; do sleep 0.02; done
        kill -9 $(pgrep --parent $(pgrep --oldest --exact agent))
        wait $caller
    """, "exec { 'touch @OUT@/held; sleep 100': }", status=1)
    assert "[FAILED]" in done.stdout and "[DONE]" not in done.stdout


@pytest.mark.parametrize("path", ["runtime.yaml", "/etc/puppet/hieradata/global.yaml", "/etc/puppet/hiera.yaml",
                                  "/etc/puppet/manifests/runtime.pp"])
def test_a_missing_input_is_never_done(controller, path):
    done = controller(f"rm {path}; runtime || {{ cat $logs/latest/puppet.log; exit 1; }}", status=1)
    assert "[DONE]" not in done.stdout and path in done.stdout


def test_data_that_another_user_could_write_is_refused(controller):
    done = controller("chown nobody hieradata/system.yaml; runtime", status=1)
    assert done.stdout.startswith("[FAILED]\n") and "system.yaml" in done.stdout


@pytest.mark.parametrize("plant", ["ln -s /srv/victim /tmp/puppet",
                                   "mkdir /tmp/puppet; ln -s /srv/victim /tmp/puppet/hieradata"])
def test_a_planted_staging_folder_is_replaced(controller, plant):
    controller(f"""
        mkdir /srv/victim; touch /srv/victim/precious
        setpriv --reuid nobody sh -c '{plant}'
        runtime
        [[ $(ls /srv/victim) == precious && ! -L /tmp/puppet && $(stat -c %U /tmp/puppet) == root ]]
    """)


def test_fifty_log_folders_are_kept_and_each_run_has_its_own(controller):
    controller("""
        mkdir -p $logs/2020-01-01-00-00-{10..59}_runtime /var/cache/puppet/clientbucket/a
        runtime; runtime; runtime
        [[ $(ls -d $logs/[0-9]* | wc -l) == 50 && $(ls $logs | head -1) == 2020-01-01-00-00-13_runtime ]]
        [[ -z $(ls /var/cache/puppet/clientbucket) ]]
    """)


def test_passwords_are_masked_before_they_reach_the_log(controller):
    done = controller("runtime; cat $logs/latest/puppet.log", """
        notice('manage --bootstrap-password "two words" --next')
        notice('set_keystone_user_option.sh admin s3cret option')
    """)
    assert "--bootstrap-password xxxxxx --next" in done.stdout and "admin xxxxxx option" in done.stdout


def test_a_password_is_masked_where_the_word_before_it_is_a_secret(controller):
    done = controller("runtime; cat $logs/latest/puppet.log",
                      "$kind = Sensitive('password') notice('manage --bootstrap-password s3cret')")
    assert "xxxxxx" in done.stdout and "s3cret" not in done.stdout


@pytest.mark.parametrize("lock", ["/var/lock/.puppet.applyscript.lock", "/var/run/puppet.lock"])
def test_it_waits_for_each_lock_and_leaves_none_to_a_daemon(controller, lock):
    controller(f"""
        flock --no-fork {lock} sleep 100 & holder=$!
        until grep -q FLOCK /proc/locks; do sleep 0.02; done
        runtime & caller=$!
        until grep -q -- '-> FLOCK' /proc/locks; do sleep 0.02; done
        [[ ! -e out/ran ]]
        kill $holder; wait $caller
        [[ -e out/ran ]]; flock --nonblock {lock} true
    """, "exec { 'touch @OUT@/ran; sleep 100 &': }")


@pytest.mark.once
def test_the_wrapper_passes_its_arguments_on(controller):
    done = controller(f"{ROOT}/packaging/puppet-manifest-apply.sh $PWD/hieradata controller-0 controller runtime")
    assert done.stdout.endswith("[DONE]\n")


def test_the_script_settles_a_request_for_the_same_content_and_no_other(site, controller):
    site.configure(paths={"entry_manifest": "/etc/puppet/manifests/runtime.pp"})
    site.write("runtime.yaml", "classes: [demo]\n")
    site.write("trial.yaml", "classes: [demo]\ndemo::text: trial\n")
    controller("""
        mkdir -p /etc/platform && touch /etc/platform/platform.conf
        state() { agent status --json | jq .up_to_date >>out/states; }
        echo 'demo::text: real' >>hieradata/system.yaml
        agent serve & await_daemon
        ! agent request --class demo --wait || exit 1
        touch out/fixed
        script controller runtime "$PWD/trial.yaml"; state
        cp -a hieradata copy
        agent manifest-apply "$PWD/copy" controller-0 controller runtime "$PWD/runtime.yaml"; state
        runtime; state
        script controller runtime "$PWD/trial.yaml"; state
    """, """include lookup('classes')
            class demo ($text) { file { '@OUT@/demo': content => $text } exec { 'test -e @OUT@/fixed': } }""")
    assert (site.out / "states").read_text().split() == ["false", "true", "true", "false"]


def test_ruby_starts_ahead_only_for_the_platform_module_and_has_the_runs_environment(site, controller):
    site.write("platform/lib/facter/seen.rb", "Facter.add(:seen) { setcode { [Dir.pwd, ENV['PATH']].join(' ') } }")
    site.configure(paths={"modules": [str(site.modules)]})
    controller(f"""
        runtime; mv out/helpers out/without
        mv platform {site.modules}
        runtime; mv out/helpers out/unused
        echo "file {{ '@OUT@/seen': content => \\$seen }}" >>/etc/puppet/manifests/runtime.pp
        runtime; [[ $(<out/helpers) == 1 && $(<out/seen) == "/tmp/puppet $PATH" ]]
        printf '[main]\\npath = /usr/bin:/bin\\n' >/etc/puppet/puppet.conf
        runtime; [[ $(<out/seen) == '/tmp/puppet /usr/bin:/bin:/usr/sbin:/sbin' ]]
        ! pgrep -x ruby
    """, "exec { 'pgrep -cx ruby >@OUT@/helpers; true': }\n")
    assert [(site.out / name).read_text() for name in ("without", "unused")] == ["0\n", "1\n"]
