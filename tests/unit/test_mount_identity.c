/* File systems that a test cannot mount, as the kernel shows them. */
#include "unit.h"

#include "types/mount/identity.h"

#define NFS "0:50 / /mnt rw - nfs4 files:/export/a rw,addr=127.0.0.1"
#define CIFS "0:50 / /mnt rw - cifs //Files/Share rw,addr=127.0.0.1"
#define SSHFS "0:50 / /mnt rw - fuse.sshfs ada@files:/a rw"
#define BTRFS "0:50 /home /mnt rw - btrfs /dev/absent rw,subvolid=257,subvol=/home"
#define TMPFS "0:50 / /mnt rw - tmpfs tmpfs rw"

static void a_mount_is_told_from_another(UNUSED void **state)
{
    const struct {
        const char *live, *entry, *former;
        int matches;
    } cases[] = {
        {NFS, "files:/export/a /mnt nfs", NULL, 1},
        {NFS, "FILES:/export//a/ /mnt nfs4", NULL, 1},
        {NFS, "127.0.0.1:/export/a /mnt auto", NULL, 1},
        {NFS, "127.0.0.2:/export/a /mnt nfs", NULL, 0},
        {NFS, "files:/export/b /mnt nfs", NULL, 0},
        {"0:50 / /mnt rw - nfs [::1]:/a rw,addr=::1", "[::1]:/a /mnt nfs", NULL, 1},
        {"0:50 / /mnt rw - nfs files:/a rw", "files:/a /mnt nfs4", "files:/a /mnt nfs", 0},
        {CIFS, "\\\\files\\share\\ /mnt smb3", NULL, 1},
        {CIFS, "//files/other /mnt cifs", NULL, 0},
        {SSHFS, "sshfs#ada@files:/a /mnt fuse", NULL, 1},
        {SSHFS, "ada@files:/b /mnt fuse.sshfs", "ada@files:/a /mnt fuse.sshfs", 0},
        {SSHFS, "none /mnt tmpfs", NULL, 0},
        {BTRFS, "/dev/absent /mnt btrfs subvol=home", NULL, 1},
        {BTRFS, "UUID=1 /mnt auto subvolid=257", NULL, 1},
        {BTRFS, "/dev/absent /mnt btrfs subvol=/var", NULL, 0},
        {BTRFS, "/dev/absent /mnt btrfs defaults", "/dev/absent /mnt btrfs subvol=home", 0},
        {"0:50 / /mnt rw - zfs pool/a rw", "pool/b /mnt zfs", NULL, 0},
        {"0:50 / /mnt rw - autofs systemd-1 rw", "files:/a /mnt nfs x-systemd.automount", NULL, 1},
        {"0:50 / /mnt rw - hugetlbfs hugetlbfs rw", "none /mnt hugetlbfs", NULL, 1},
        {"0:50 / /mnt rw - tmpfs  rw", "scratch /mnt tmpfs", NULL, 1},
        {"0:50 / /mnt rw - tmpfs old rw", "new /mnt tmpfs", NULL, 0},
        {TMPFS, "files:/a /mnt nfs", NULL, 0},
        {TMPFS, "UUID=1 /mnt auto", NULL, 0},
        /* A container sees the mount, and not its device. */
        {"254:200 / /mnt rw - ext4 /dev/absent rw", "UUID=1 /mnt ext3", NULL, 1},
        {"254:200 / /mnt rw - ext4 /dev/absent rw", "UUID=1 /mnt xfs", NULL, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_RUN Run run = {0};
        MountTable table = mountinfo_parse(&run, str_format(&run, "2 1 %s", cases[i].live));
        FstabEntry entry, former;
        assert_int_equal(table.count, 1);
        assert_true(fstab_parse(&run, str_from(cases[i].entry), &entry));
        bool has_former = fstab_parse(&run, str_from(cases[i].former), &former);
        if (identity_matches(&run, NULL, &table, table.items, &entry, has_former ? &former : NULL) !=
            cases[i].matches)
            fail_msg("'%s' against '%s'", cases[i].entry, cases[i].live);
    }
}

static void a_bind_of_a_share_is_told_by_its_source(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    MountTable table = mountinfo_parse(&run, STR("2 1 0:50 / /absent/share rw - nfs4 files:/export rw\n"
                                                 "3 1 0:50 / /absent/view rw - nfs4 files:/export/a rw\n"));
    FstabEntry entry;
    fstab_parse(&run, STR("/absent/share/a /absent/view none bind"), &entry);
    assert_int_equal(identity_matches(&run, NULL, &table, &table.items[1], &entry, NULL), 1);
    fstab_parse(&run, STR("/absent/share /absent/view none bind"), &entry);
    assert_int_equal(identity_matches(&run, NULL, &table, &table.items[1], &entry, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mount_is_told_from_another),
        cmocka_unit_test(a_bind_of_a_share_is_told_by_its_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
