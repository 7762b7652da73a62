"""The mount type, against the real mount(8)."""

import contextlib
import os

import pytest

from support import loop_devices
from support.applies import FUNCTIONS, on_host
from support.site import ROOT, run

HELPERS = r"""
    : >/etc/fstab
    # mounts NAME DEVICE TYPE OPTIONS [MORE]: the code for it.
    mounts() { echo "mount { '$1': ensure => mounted, device => '$2', fstype => '$3', options => '$4', ${5:-} }"; }
    has_flag() { findmnt -no OPTIONS "$1" | tail -n 1 | tr , '\n' | grep -qx "$2"; }
    writable() { touch "$1/probe" && rm "$1/probe"; }
    # changes_nothing STATUS CODE: fstab keeps its bytes, and the same things stay mounted.
    changes_nothing() {
        cp /etc/fstab fstab.before
        cut -d ' ' -f 3-6 /proc/self/mountinfo | sort >mounts.before
        applies "$@"
        cmp /etc/fstab fstab.before
        cut -d ' ' -f 3-6 /proc/self/mountinfo | sort | diff - mounts.before
    }
"""


def with_helpers(site, script):
    return on_host(site, HELPERS + script)


def test_each_state_is_reached_and_other_lines_are_kept(site, throwaway_host):
    on_host(site, r"""
        printf '# disks\nUUID=1   /data  ext4 defaults\n' | tee theirs >/etc/fstab
        mkdir '/mnt/a b'
        entry() { echo "mount { '/mnt/a b/': device => none, fstype => tmpfs, atboot => yes, $1 }"; }
        applies 0 "$(entry 'ensure => mounted')" --noop
        says '+none'
        cmp /etc/fstab theirs
        settles "$(entry 'ensure => present')"
        is "$(tail -n 1 /etc/fstab)" $'none\t/mnt/a\\040b\ttmpfs\tdefaults\t0\t0'
        fails mountpoint -q '/mnt/a b'

        settles "file { '/mnt/a b/inside': ensure => file } $(entry 'ensure => mounted')"
        settles "$(entry 'ensure => mounted, options => "size=1m,noexec"')"
        findmnt -no OPTIONS '/mnt/a b' | grep noexec
        test -e '/mnt/a b/inside'
        applies 2 "notify { 'event': } ~> $(entry 'remounts => false')"
        fails test -e '/mnt/a b/inside'

        settles "$(entry 'ensure => unmounted')"
        fails mountpoint -q '/mnt/a b'
        mount '/mnt/a b'
        settles "$(entry 'ensure => absent')"
        fails mountpoint -q '/mnt/a b'
        cmp /etc/fstab theirs
        applies 0 'mount { "/data": ensure => present, device => "UUID=1", fstype => ext4 }'
        """)


def test_links_other_tables_swap_and_failures(site, throwaway_host):
    on_host(site, r"""
        ln -s /mnt /link
        settles 'mount { "/link": ensure => mounted, device => none, fstype => tmpfs, target => "/etc/other" }'
        mountpoint -q /mnt
        printf '/dev/a none swap sw\n/dev/b none swap sw\n' >/etc/fstab
        settles 'mount { "none": ensure => absent, device => "/dev/a" }'
        is "$(cat /etc/fstab)" '/dev/b none swap sw'
        applies 4 'mount { "/absent": ensure => mounted, device => none, fstype => tmpfs }'
        says 'mount point does not exist'
        applies 4 'mount { "none": ensure => mounted, device => "/dev/b", fstype => swap }'
        says 'a swap area cannot be mounted'
        for _ in 1 2; do applies 4 'mount { "/link": options => "size=wrong", target => "/etc/other" }'; done
        applies 4 'mount { "/srv": ensure => present, device => none }'
        applies 1 'mount { "/srv": options => "a b" }'
        """)


def test_a_bind_mount_has_flags_of_its_own(site, throwaway_host):
    with_helpers(site, r"""
        mkdir /srv/{data,view,twice}
        mount -t tmpfs -o nodev,sync tmpfs /srv/data
        mkdir /srv/data/public
        source=$(findmnt -no OPTIONS /srv/data)
        view() { mounts /srv/view /srv/data/public none "$@"; }
        settles "$(view bind)"
        has_flag /srv/view nodev
        settles "$(view bind,ro,noexec,noatime)"
        fails writable /srv/view
        applies 2 "notify { 'event': } ~> $(view bind,ro,noexec,noatime)"
        applies 2 "notify { 'event': } ~> mount { '/srv/view': }"
        applies 2 "notify { 'event': } ~> mount { '/srv/view': target => '/etc/empty' }"
        fails writable /srv/view
        is "$(findmnt -no OPTIONS /srv/data)" "$source"

        mount -o remount,bind,rw /srv/view
        applies 2 "$(view bind,ro,noexec,noatime)"
        says "mounted_with changed 'rw"
        fails writable /srv/view
        settles "$(view bind)"
        writable /srv/view
        fails has_flag /srv/view noexec
        has_flag /srv/view relatime
        umount /srv/view
        settles "$(view ro,bind)"
        is "$(findmnt -no OPTIONS /srv/data)" "$source"

        # What is bound from a read-only mount stays so.
        settles "$(mounts /srv/twice /srv/view none bind)"
        applies 2 "notify { 'event': } ~> $(mounts /srv/twice /srv/view none bind)"
        fails writable /srv/twice

        # A line that is only listed is not applied to what was bound there.
        applies 2 "mount { '/srv/view': ensure => present, device => none, fstype => tmpfs, options => ro }"
        says 'not remounting'
        writable /srv/data
        """)


def test_a_file_system_that_is_mounted_twice_is_read_only_in_one_place(site, throwaway_host):
    with_helpers(site, r"""
        mkdir /srv/{queues,again,data,view}
        mount -t mqueue mqueue /srv/queues
        settles "$(mounts /srv/again mqueue mqueue ro)"
        fails writable /srv/again
        writable /srv/queues

        settles "$(mounts /srv/data tmpfs tmpfs size=1m)"
        mount --bind /srv/data /srv/view
        settles "$(mounts /srv/data tmpfs tmpfs size=2m,ro)"
        has_flag /srv/data size=2048k
        fails writable /srv/data
        writable /srv/view
        """)


def test_a_recursive_bind_comes_and_goes_without_harm_to_its_source(site, throwaway_host):
    with_helpers(site, r"""
        mkdir /srv/{tree,view}
        mount -t tmpfs --make-shared tmpfs /srv/tree
        mkdir /srv/tree/{a,b}
        mount -t tmpfs tmpfs /srv/tree/a
        touch /srv/tree/a/file
        settles "$(mounts /srv/view /srv/tree none bind)"
        fails test -e /srv/view/a/file
        settles "$(mounts /srv/view /srv/tree none rbind,ro)"
        test -e /srv/view/a/file
        fails writable /srv/view
        writable /srv/tree

        exec 7</srv/view/b
        changes_nothing 4 "mount { '/srv/view': ensure => absent }"
        exec 7<&-
        settles "mount { '/srv/view': ensure => absent }"
        fails mountpoint -q /srv/view
        test -e /srv/tree/a/file
        """)


def test_flags_follow_the_declaration(site, throwaway_host):
    with_helpers(site, r"""
        settles "$(mounts /mnt tmpfs tmpfs ro,noexec,noatime,nodiratime,sync,lazytime)"
        settles "$(mounts /mnt tmpfs tmpfs defaults)"
        for flag in ro noexec noatime nodiratime sync lazytime; do fails has_flag /mnt $flag; done
        touch /mnt/file
        mount -o remount,ro /mnt
        changes_nothing 0 "$(mounts /mnt tmpfs tmpfs defaults)" --noop
        says mounted_with
        settles "$(mounts /mnt tmpfs tmpfs defaults)"
        writable /mnt
        settles "$(mounts /mnt tmpfs tmpfs user,exec,strictatime)"
        has_flag /mnt nosuid
        test -e /mnt/file

        mkdir /mnt/{a,b,upper,work} /srv/merged
        touch /mnt/b/from-b
        layers=upperdir=/mnt/upper,workdir=/mnt/work
        settles "$(mounts /srv/merged overlay overlay lowerdir=/mnt/a,$layers)"
        settles "$(mounts /srv/merged overlay overlay lowerdir=/mnt/a/,$layers,ro)"
        fails writable /srv/merged
        settles "$(mounts /srv/merged overlay overlay lowerdir=/mnt/b,$layers)"
        test -e /srv/merged/from-b
        writable /srv/merged
        settles "$(mounts /srv/merged overlay overlay lowerdir=/mnt/a:/mnt/b)"
        """)


def test_a_healthy_mount_is_left_alone_however_it_is_spelt(site, throwaway_host):
    with_helpers(site, r"""
        mkdir -p /srv/{shm,self,under/sub,source,view}
        ln -s /srv /link
        touch /srv/{file,file-view}
        mount -t ramfs ramfs /srv/shm
        mount -t tmpfs -o nosuid,nodev shm /srv/shm
        mount --bind /srv/self /srv/self
        mount --bind /srv/under/sub /srv/under
        mount --bind /srv/source /srv/view
        mount --bind /srv/file /srv/file-view
        healthy() { echo "$1 $2 $3 $4" >/etc/fstab; changes_nothing 0 "$(mounts "$2" "$1" "$3" "$4")"; }
        healthy none /srv/shm tmpfs defaults
        healthy tmpfs /link//shm/ ramfs,tmpfs rw,nosuid,x-note=1,nofail
        healthy shm /srv/shm auto defaults
        healthy none /proc proc defaults
        healthy /srv/self /srv/self none bind
        healthy /srv/under/sub /srv/under none bind
        healthy /link/source/ /link/view ext4 defaults,bind
        healthy /srv/file /srv/file-view none bind
        """)


def test_another_file_system_is_replaced_unless_that_loses_something(site, throwaway_host):
    with_helpers(site, r"""
        mkdir /srv/{a,b}
        echo a >/srv/a/id
        echo b >/srv/b/id
        settles "$(mounts /mnt /srv/a none bind)"
        exec 7</mnt/id
        changes_nothing 4 "$(mounts /mnt /srv/b none bind)"
        says busy
        exec 7<&-
        changes_nothing 0 "$(mounts /mnt /srv/b none bind)" --noop
        settles "$(mounts /mnt /srv/b none bind)"
        is "$(cat /mnt/id)" b

        # The declared one is only covered.
        mount -t tmpfs tmpfs /mnt
        touch /mnt/only-copy
        changes_nothing 4 "$(mounts /mnt /srv/b none bind)"
        says 'would lose its files'
        rm /mnt/only-copy
        settles "$(mounts /mnt /srv/b none bind)"
        is "$(cat /mnt/id) $(grep -c ' /mnt ' /proc/self/mounts)" 'b 1'

        # Its source was made anew.
        rm -r /srv/b
        mkdir /srv/b
        echo new >/srv/b/id
        settles "$(mounts /mnt /srv/b none bind)"
        is "$(cat /mnt/id)" new

        settles "$(mounts /mnt tmpfs tmpfs defaults)"
        touch /mnt/file
        settles "$(mounts /mnt none ramfs defaults)"
        is "$(findmnt -no FSTYPE /mnt)" ramfs

        # A mount further up hides it.
        mkdir /mnt/inner
        settles "$(mounts /mnt/inner tmpfs tmpfs defaults)"
        mount --bind /srv/a /mnt
        mkdir /mnt/inner
        settles "$(mounts /mnt/inner tmpfs tmpfs defaults)"
        mountpoint -q /mnt/inner

        changes_nothing 4 "$(mounts / none ramfs defaults)"
        changes_nothing 4 "mount { '/': ensure => absent }"
        says 'will not unmount the root'
        """)


def test_a_failure_leaves_the_table_and_the_old_mount(site, throwaway_host):
    with_helpers(site, r"""
        printf '# disks\r\nproc  /proc proc defaults' >/etc/fstab
        changes_nothing 4 "$(mounts /mnt /dev/mapper/absent ext4 defaults 'pass => 2')"
        changes_nothing 4 "$(mounts /mnt UUID=0000-0000 ext4 nofail) -> file { '/mnt/data': ensure => directory }"
        says 'nothing is mounted'
        fails test -e /mnt/data
        changes_nothing 4 "$(mounts /mnt none tmpfs size=wrong 'target => "/etc/other"')"
        fails test -e /etc/other
        changes_nothing 4 "$(mounts /mnt none tmpfs size=wrong)" --rollback-on-failure

        printf '\r\nnone   /mnt tmpfs size=1m 0 0 # scratch\r\n' >>/etc/fstab
        mount /mnt
        touch /mnt/file /srv/not-an-image
        changes_nothing 4 "$(mounts /mnt none tmpfs size=wrong)"
        changes_nothing 4 "$(mounts /mnt none tmpfs size=wrong 'remounts => false')"
        changes_nothing 4 "$(mounts /mnt none no-such-type defaults)"
        changes_nothing 4 "$(mounts /mnt /srv/absent none bind,nofail)"
        says "its device '/srv/absent' does not exist"
        changes_nothing 4 "$(mounts /mnt /srv/absent.img ext4 nofail)"
        mount -t ramfs ramfs /mnt
        changes_nothing 4 "$(mounts /mnt none tmpfs size=wrong)"
        umount /mnt
        test -e /mnt/file

        # A listed mount whose device has gone, and one that a later step takes away.
        echo 'UUID=0000-0000 /srv ext4 nofail' >>/etc/fstab
        changes_nothing 4 "$(mounts /srv UUID=0000-0000 ext4 nofail)"
        applies 6 "$(mounts /mnt none tmpfs size=1m) -> exec { '/bin/umount /mnt': }"
        says 'at the end of the run'
        """)


def test_a_step_that_was_taken_back_owes_no_refresh(site, throwaway_host):
    with_helpers(site, r"""
        watched() { echo "$(mounts /mnt none "$@") ~> exec { '/bin/true': refreshonly => true }"; }
        settles "$(watched tmpfs size=1m 'remounts => false')"
        touch /mnt/file
        changes_nothing 4 "$(watched tmpfs size=wrong 'remounts => false')"
        changes_nothing 0 "$(watched tmpfs size=1m 'remounts => false')"
        changes_nothing 4 "$(watched no-such-type defaults 'remounts => false')"
        changes_nothing 0 "$(watched tmpfs size=1m 'remounts => false')"
        test -e /mnt/file

        # What another step has called for stays owed.
        once="exec { '/bin/touch /srv/once': creates => '/srv/once' }"
        applies 6 "$once ~> $(watched tmpfs size=wrong 'remounts => false')"
        settles "$once ~> $(watched tmpfs size=1m 'remounts => false')"
        """)


def test_a_tmpfs_is_emptied_only_on_request(site, throwaway_host):
    with_helpers(site, r"""
        scratch=$(mounts /mnt none tmpfs noexec 'remounts => false')
        settles "$scratch"
        touch /mnt/file
        mount -o remount,exec /mnt
        settles "$scratch"
        has_flag /mnt noexec
        test -e /mnt/file
        mount -t ramfs ramfs /mnt
        settles "$scratch"
        test -e /mnt/file

        : >/etc/fstab
        changes_nothing 4 "mount { '/mnt': ensure => present, device => '/srv', fstype => none, options => bind,
                                           remounts => false }"
        test -e /mnt/file
        """)


def test_an_unmount_that_is_passed_on_loses_nothing(site, throwaway_host):
    with_helpers(site, r"""
        mount -t tmpfs --make-shared tmpfs /srv
        mkdir /srv/{data,view,other,jail,own}
        settles "$(mounts /srv/view /srv/data none bind)"
        # This also lands on top of the bind mount.
        mount -t tmpfs tmpfs /srv/data
        touch /srv/data/file
        changes_nothing 4 "$(mounts /srv/view /srv/other none bind)"
        changes_nothing 4 "mount { '/srv/view': ensure => absent }"
        says "would also unmount '/srv/data'"
        test -e /srv/data/file

        # A bind that was made twice covers its source with itself.
        mkdir /srv/twice
        for _ in 1 2; do mount --bind /srv/other /srv/twice; done
        settles "mount { '/srv/twice': ensure => absent }"

        # The second mount of this tmpfs would go with the first.
        mount --bind /srv /mnt
        mount -t tmpfs tmpfs /srv/own
        touch /srv/own/file
        changes_nothing 4 "$(mounts /srv/own /srv/other none bind)"
        rm /srv/own/file
        settles "$(mounts /srv/own /srv/other none bind)"
        settles "mount { '/srv/own': ensure => absent }"

        # So it is with one of which only a folder is bound elsewhere.
        mount -t tmpfs tmpfs /srv/own
        mkdir /srv/own/part
        mount --bind /srv/own/part /srv/jail
        changes_nothing 4 "$(mounts /srv/own /srv/other none bind)"
        """)


def test_stacked_mounts_all_go_or_all_stay(site, throwaway_host):
    with_helpers(site, r"""
        echo 'none /mnt tmpfs defaults' >/etc/fstab
        for ensure in unmounted absent; do
            mount /mnt
            exec 7>/mnt/lower
            mount -t ramfs ramfs /mnt
            touch /mnt/upper
            changes_nothing 4 "mount { '/mnt': ensure => $ensure }"
            test -e /mnt/upper
            exec 7>&-
            settles "mount { '/mnt': ensure => $ensure }"
            fails mountpoint -q /mnt
        done
        """)


def test_text_may_be_raw_or_escaped_as_in_fstab(site, throwaway_host):
    with_helpers(site, r"""
        mkdir '/srv/a b' '/srv/c\d' '/mnt/e f' $'/mnt/g\th' /mnt/empty /mnt/merged
        touch '/srv/a b/file'
        settles "$(mounts '/mnt/e\040f' '/srv/a\040b' none bind)"
        is "$(cat /etc/fstab)" $'/srv/a\\040b\t/mnt/e\\040f\tnone\tbind\t0\t0'
        test -e '/mnt/e f/file'
        changes_nothing 0 "$(mounts '/mnt/e f' '/srv/a b' none bind)"
        settles "$(mounts '/mnt/g\011h' '/srv/c\d' none bind)"
        changes_nothing 0 "$(mounts $'/mnt/g\th' '/srv/c\134d' none bind)"
        settles "$(mounts /mnt/merged overlay overlay 'lowerdir=/srv/a\040b:/mnt/empty')"
        test -e /mnt/merged/file
        changes_nothing 0 "$(mounts /mnt/merged overlay overlay 'lowerdir=/srv/a b:/mnt/empty')"

        applies 1 "$(mounts '/mnt/e f' none tmpfs ro) $(mounts '/mnt/e\040f' none tmpfs ro)"
        applies 1 "$(mounts /mnt 'a\000' tmpfs ro)"
        applies 1 "$(mounts '\055a' none tmpfs ro)"
        applies 1 "$(mounts /mnt none tmpfs 'ro, noexec')"
        """)


@pytest.fixture
def disks(site, throwaway_host):
    """The start of a script: $A and $B are block devices with an ext4 each, labelled "disk A" and "disk B"."""
    if not os.path.exists(loop_devices.CONTROL):
        pytest.skip("needs loop devices")
    with contextlib.ExitStack() as stack:
        script = ""
        for name in "AB":
            image = site.root / f"{name}.img"
            run("/sbin/mkfs.ext4", "-q", "-O", "^has_journal", "-L", f"disk {name}", image, "2M")
            index, major, minor = stack.enter_context(loop_devices.loop_device(image))
            script += f"{name}=/dev/loop{index}; mknod ${name} b {major} {minor}\n"
        yield script


def test_a_disk_is_known_by_any_of_its_names(site, disks):
    with_helpers(site, disks + r"""
        mkdir -p /dev/disk/by-uuid /dev/group
        ln -s "$A" /dev/group/volume
        uuid=$(blkid -p -o value -s UUID "$A")
        settles "$(mounts /mnt "$A" ext4 defaults)"
        mkdir /mnt/on-a
        exec 7</mnt/on-a
        for device in /dev/group/volume "UUID=$uuid" "UUID=\"$uuid\"" 'LABEL=disk\040A' "$PWD/A.img"; do
            settles "$(mounts /mnt "$device" auto defaults)"
        done
        ln -s "$A" "/dev/disk/by-uuid/$uuid"
        settles "$(mounts /mnt "UUID=$uuid" ext3,ext4 noatime)"
        for device in "$B" 'LABEL=disk B' "$PWD/B.img"; do
            changes_nothing 0 "$(mounts /mnt "$device" ext4 defaults)" --noop
            says mounted_from
        done
        changes_nothing 4 "$(mounts /mnt "$B" ext4 defaults)"
        exec 7<&-

        changes_nothing 4 "$(mounts /mnt LABEL=absent ext4 nofail)"
        changes_nothing 4 "$(mounts /mnt "$A" xfs defaults)"
        changes_nothing 4 "$(mounts /mnt "$B" ext4 no-such-option)"
        settles "$(mounts /mnt "$B" ext4 ro)"
        is "$(findmnt -no SOURCE /mnt)" "$B"
        fails writable /mnt
        settles "$(mounts /mnt "$B" ext4 defaults)"
        writable /mnt

        # A folder of the right disk is not the disk.
        umount /mnt
        mount "$A" /srv
        mount --bind /srv/on-a /mnt
        settles "$(mounts /mnt "$A" ext4 defaults)"
        test -d /mnt/on-a

        umount /mnt /srv
        blockdev --setro "$B"
        settles "$(mounts /mnt "$B" ext4 defaults)"
        """)


def test_a_disk_is_not_taken_for_what_cannot_be_mounted(site, disks):
    with_helpers(site, disks + r"""
        install /bin/false /sbin/mount.zfs
        ln "$A" /dev/root
        mount --no-canonicalize /dev/root /mnt
        echo 'pool/data /mnt zfs defaults' >/etc/fstab
        changes_nothing 4 "$(mounts /mnt pool/data zfs defaults)"
        mountpoint -q /mnt

        # The kernel's name for a root that it has mounted itself is in no /dev.
        rm /dev/root
        mkdir /dev/block
        ln -s "$A" "/dev/block/$(mountpoint -d /mnt)"
        exec 7</mnt
        settles "$(mounts /mnt 'LABEL=disk A' ext4 errors=remount-ro)"
        changes_nothing 4 "$(mounts /mnt LABEL=absent ext4 errors=remount-ro)"
        changes_nothing 4 "$(mounts /mnt /dev/absent ext4 errors=remount-ro)"
        """)


def test_on_starlingx_a_mismatch_that_only_warns_replaces_nothing(site, throwaway_host):
    site.configure(paths={"platform_conf": site.write("platform.conf", "")}, verify={"on_mismatch": "warn"})
    with_helpers(site, r"""
        mkdir /srv/{data,view,other}
        mount -t tmpfs tmpfs /srv/data
        settles "$(mounts /srv/view /srv/data none bind,ro)"
        fails writable /srv/view
        applies 2 "$(mounts /srv/view /srv/other none bind,ro)"
        says mounted_from
        changes_nothing 0 "$(mounts /srv/view /srv/other none bind,ro)"
        says 'Warning: '
        writable /srv/data
        applies 2 "$(mounts /mnt UUID=0000-0000 ext4 nofail)"
        grep UUID=0000-0000 /etc/fstab
        """)


def test_a_rehearsal_takes_its_copies_for_the_hosts_mounts(site, throwaway_host):
    with_helpers(site, r"""
        settles "$(mounts /mnt none tmpfs size=1m,dev)"
        touch /mnt/file
        applies 0 "$(mounts /mnt none tmpfs size=1m,dev)" --rehearse
        applies 2 "$(mounts /srv /dev/absent ext4 defaults)" --rehearse --stand-in mount=/bin/true
        says '+/dev/absent'
        """)


@pytest.mark.once
def test_systemd_reads_a_changed_table(site, throwaway):
    site.write("inner.sh", FUNCTIONS + HELPERS + rf"""
        set -eux
        agent() {{ "$AGENT" "$1" --config {site.config} "${{@:2}}"; }}
        mkdir /srv/{{a,b}}
        for source in /srv/a /srv/b; do
            settles "$(mounts /mnt $source none bind)"
            grep -x What=$source /run/systemd/generator/mnt.mount
        done
        changes_nothing 4 "$(mounts /mnt none no-such-type defaults)"
        grep -x What=/srv/b /run/systemd/generator/mnt.mount
        """)
    throwaway(f"""
        install -D -t /usr/local/lib/systemd/system-generators /lib/systemd/system-generators/systemd-fstab-generator
        {ROOT}/tests/support/with-systemd bash inner.sh
        """)


def test_random_hosts_end_as_declared(site, throwaway):
    seeds = 600 if os.environ.get("LONG_TESTS") else 30
    throwaway(f"/usr/bin/python3 -B {ROOT}/tests/support/mount_sequences.py $AGENT {site.config} {seeds}", timeout=1800)
