"""The mount type, against the real mount(8)."""

from support.applies import on_host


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
        # The table is right after the first try, and the mount is not.
        for _ in 1 2; do applies 4 'mount { "/link": options => "size=wrong", target => "/etc/other" }'; done
        applies 4 'mount { "/srv": ensure => present, device => none }'
        applies 1 'mount { "/srv": options => "a b" }'
        """)
