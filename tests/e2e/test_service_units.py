"""Under a real systemd: changed unit files get loaded, and every state of `is-enabled` is known."""

import pytest

from support.units import under_systemd

pytestmark = pytest.mark.usefixtures("systemd")

# As on any real host, a generator has some output. This one also counts the reloads.
COUNTING = """
        put /lib/systemd/system-generators/count '#!/bin/sh' 'touch $1/any.target' 'echo >>/run/reloads'
        chmod +x /lib/systemd/system-generators/count
        afresh() { systemctl daemon-reload; : >/run/reloads; }
        reloads() { is "$(wc -l </run/reloads)" "$1"; : >/run/reloads; }
        # drop_in FOLDER WORD
        drop_in() {
            echo "file { '$etc/$1': ensure => directory }"
            echo "file { '$etc/$1/$2.conf': content => \\"[Service]\\nEnvironment=$2=1\\n\\" }"
        }
        runs_with() { grep -qz "^$2=" "/proc/$(show MainPID "$1")/environ"; }
"""


@pytest.fixture(autouse=True)
def hasty(site):
    site.configure(verify={"settle_ms": 0})


@pytest.mark.parametrize("version", ["5.5", "8"])
def test_each_kind_of_change_is_loaded_before_a_restart(site, version):
    site.configure(puppet_version=version)
    under_systemd(site, COUNTING + r"""
        web=shop-web@one
        put $lib/shop-web@.service '[Service]' Type=exec 'ExecStart=/bin/sleep 999'
        afresh
        systemctl start $web
        restart="service { '$web': ensure => running }"
        n=0
        for folder in $web.service.d shop-web@.service.d shop-.service.d service.d; do
            n=$((n + 1))
            applies 2 "$(drop_in $folder V$n) ~> $restart"
            runs_with $web V$n; reloads 1
        done
        applies 2 "file { '$etc/service.d/V4.conf': ensure => absent } ~> $restart"
        fails runs_with $web V4; reloads 1
        applies 2 "file_line { a: path => '$etc/$web.service.d/V1.conf', line => 'Environment=LINE=1' } ~> $restart"
        runs_with $web LINE; reloads 1

        # A command puts an old file in front of the vendor's.
        put /srv/unit '[Service]' Type=exec 'ExecStart=/bin/sleep 999' Environment=COPY=1
        touch -d 2001-01-01 /srv/unit
        applies 2 "exec { '/bin/cp -p /srv/unit $etc/shop-web@.service': } ~> $restart"
        runs_with $web COPY; reloads 1

        # An operator's edit is loaded only when a service is acted on, and a stop is such an act.
        put /run/systemd/system/$web.service.d/stop.conf '[Service]' 'ExecStop=/bin/touch /run/stopped'
        applies 2 "exec { '/bin/true': } -> $restart"
        reloads 0
        applies 2 "service { '$web': ensure => stopped }"
        test -e /run/stopped; reloads 1
        settles "$restart"
        applies 2 "notify { event: } ~> $restart"
        reloads 0
        """)


def test_a_change_is_loaded_though_no_service_step_follows(site):
    under_systemd(site, COUNTING + r"""
        put /opt/job.service '[Service]' Type=oneshot ExecStart=/bin/true
        systemctl link /opt/job.service
        put $lib/job.timer '[Timer]' OnActiveSec=1h
        unit web Type=exec
        afresh
        systemctl start job.timer web
        applies 0 "$(drop_in job.service.d A)" --noop
        reloads 0
        settles "$(drop_in job.service.d A) $(drop_in web.service.d A)"
        has Environment job A=1; reloads 1
        agent rollback
        has Environment job ''; reloads 1
        applies 2 "ini_setting { a: path => '/opt/job.service', section => 'Service', setting => 'Environment',
                                 value => 'B=1' }"
        has Environment job B=1; reloads 1

        applies 2 "$(drop_in web.service.d C) -> exec { '/bin/systemctl restart web': } -> exec { '/bin/true': }"
        eventually runs_with web C; reloads 1
        applies 2 "exec { '/bin/touch $lib/web.service && /bin/sleep 0.1 && /bin/systemctl daemon-reload': }"
        reloads 1

        # The next run has nothing to change.
        agent apply -e "exec { 'echo Environment=D=1 >>/opt/job.service; touch /run/written; sleep 99':
                               provider => shell }" &
        eventually test -e /run/written
        kill -KILL $(pgrep -P $!)
        wait $! || true
        has Environment job B=1
        applies 0 ''
        has Environment job 'B=1 D=1'; reloads 1
        applies 0 ''
        reloads 0
        """)


def test_a_link_that_is_turned_to_an_older_unit_is_loaded(site):
    under_systemd(site, COUNTING + r"""
        for n in 1 2; do
            put /opt/$n/app.service '[Service]' Type=exec 'ExecStart=/bin/sleep 999' Environment=V$n=1
        done
        touch -d 2001-01-01 /opt/*/app.service
        ln -s 2 /opt/current; ln -s /opt/current/app.service $etc/
        afresh
        systemctl start app
        applies 2 "file { '/opt/current': ensure => link, target => '1' } ~> service { app: ensure => running }"
        runs_with app V1; reloads 1
        """)


def test_a_reload_that_fails_fails_the_run_and_is_made_by_the_next(site):
    site.define("unit", {"file": {"title": "/etc/systemd/system/new.service", "content": "[Service]\n"}})
    under_systemd(site, COUNTING + r"""
        unit web
        afresh
        systemctl start web
        put /srv/bin/systemctl '#!/bin/sh' 'echo no room in /run >&2; exit 1'
        chmod +x /srv/bin/systemctl
        PATH=/srv/bin:$PATH applies 6 "$(drop_in web.service.d A)"
        says 'systemd has not loaded the unit files that changed'
        applies 0 "$(drop_in web.service.d A)"
        has Environment web A=1

        PATH=/srv/bin:$PATH fails agent apply --class unit --config-uuid 013255f8-5568-4260-92c3-b91acbeeb274
        agent alarms | grep 'systemd has not loaded'
        agent apply --class unit
        agent alarms | grep 'No active alarms'
        """)


# How a unit U gets into each state, and the state that true, false and mask then leave it in.
INSTALL = "installable $lib/U.service"
ELSEWHERE = "installable /opt/U.service"
USUAL = "enabled disabled masked"
STATES = [
    ("disabled", INSTALL, USUAL),
    ("enabled", f"{INSTALL}; ctl enable U", USUAL),
    ("enabled", f"{INSTALL}; ctl enable U; ctl enable --runtime U", USUAL),
    ("enabled", f"{ELSEWHERE}; ctl enable /opt/U.service", "enabled linked masked"),
    ("enabled-runtime", f"{INSTALL}; ctl enable --runtime U", USUAL),
    ("enabled-runtime", "unit U; ctl add-wants --runtime multi-user.target U", "enabled-runtime static masked"),
    ("linked", f"{ELSEWHERE}; ctl link /opt/U.service", "enabled linked masked"),
    ("linked-runtime", f"{ELSEWHERE}; ctl link --runtime /opt/U.service", "enabled linked-runtime masked"),
    ("masked", f"{INSTALL}; ctl mask U", "enabled masked masked"),
    ("masked", f"{INSTALL}; ctl mask --runtime U; ctl mask U", "enabled masked masked"),
    ("masked-runtime", f"{INSTALL}; ctl mask --runtime U", "enabled masked-runtime masked"),
    ("masked-runtime", f"{INSTALL}; ctl enable U; ctl mask --runtime U", "enabled masked-runtime masked"),
    ("static", "unit U", "static static masked"),
    ("indirect", "unit U '[Install]' Also=other.service", "indirect indirect masked"),
    ("indirect", f"{INSTALL}; ln -s $lib/U.service $etc/U-too.service", "enabled indirect masked"),
    ("generated", "put /srv/generated/U.service '[Service]' ExecStart=/bin/true", "generated generated masked"),
    ("transient", "systemd-run --unit U sleep 999", "transient transient transient"),
]
WISHES = ["true", "false", "mask"]
INSTALLABLE = """
        ctl() { systemctl --no-reload "$@"; }
        installable() { put "$1" '[Service]' 'ExecStart=/bin/sleep 999' '[Install]' WantedBy=multi-user.target; }
        state() { systemctl is-enabled "$1" || true; }
"""


@pytest.mark.once
def test_every_state_of_is_enabled(site):
    site.configure(puppet_version="8")
    units = [(f"u{n}-{wish}", before, setup, wish, after) for n, (before, setup, afters) in enumerate(STATES)
             for wish, after in zip(WISHES, afters.split()) if (before, wish) != ("transient", "mask")]
    setups = "\n".join(setup.replace("U", name) for name, _, setup, _, _ in units)
    manifest = " ".join(f"service {{ '{name}': enable => {wish} }}" for name, _, _, wish, _ in units)
    names = " ".join(name for name, *_ in units)
    under_systemd(site, INSTALLABLE + f"""
        put /lib/systemd/system-generators/copy '#!/bin/sh' 'cp /srv/generated/* $1'
        chmod +x /lib/systemd/system-generators/copy
        {setups}
        systemctl daemon-reload
        systemctl is-enabled {names} >out/before
        settles "{manifest}"
        systemctl is-enabled {names} >out/after
        ls $etc/multi-user.target.wants >out/at-boot
        """)
    for when, column in ("before", 1), ("after", 4):
        assert dict(zip(names.split(), (site.out / when).read_text().split())) == {u[0]: u[column] for u in units}
    at_boot = {name[:-len(".service")] for name in (site.out / "at-boot").read_text().split()}
    assert {name for name in at_boot if not name.endswith("-mask")} == {u[0] for u in units if u[4] == "enabled"}


def test_aliases_instances_and_masks_under_a_start(site):
    under_systemd(site, INSTALLABLE + """
        installable $lib/real.service; ln -s real.service $lib/other.service
        settles 'service { other: enable => true }'
        is $(state real) enabled
        settles 'service { other: enable => false }'
        is $(state real) disabled

        installable $lib/web@.service
        systemctl enable web@b web@c
        settles "service { 'web@a': enable => true; 'web@b': enable => false; 'web@d': enable => mask }"
        is "$(systemctl is-enabled web@{a,b,c,d} | xargs)" 'enabled disabled enabled masked'

        systemctl mask --runtime real
        settles 'service { real: ensure => running }'
        up real
        applies 0 'service { absent: ensure => stopped, enable => false }'
        applies 4 'service { absent: enable => true }'
        applies 4 "service { 'absent*': ensure => running }"
        settles "service { 'rea*': ensure => stopped }"
        """)
