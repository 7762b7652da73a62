#include "unit.h"

#include "base/io.h"
#include "sys/acl.h"
#include "sys/xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* user::rw-, user:4001:rwx, group::r--, mask::rw-, other::r-- */
#define SAMPLE                                                                                               \
    STR("\2\0\0\0"                                                                                           \
        "\1\0\6\0\377\377\377\377"                                                                           \
        "\2\0\7\0\241\17\0\0"                                                                                \
        "\4\0\4\0\377\377\377\377"                                                                           \
        "\20\0\6\0\377\377\377\377"                                                                          \
        "\40\0\4\0\377\377\377\377")
#define HEADER_SIZE 4
#define ENTRY_SIZE 8

static void set_sample_or_skip(int fd, const char *name)
{
    int result = fsetxattr(fd, name, SAMPLE.ptr, SAMPLE.len, 0);
    if (result < 0 && errno == ENOTSUP)
        skip();
    assert_int_equal(result, 0);
}

static void entries_are_read_and_written_back(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    VEC(AclEntry) entries = {0};
    Buf out = {.run = &run};
    Str rest = acl_entries(SAMPLE);
    for (AclEntry entry; acl_next_entry(&rest, &entry);) {
        vec_push(&run, &entries, entry);
        acl_append_entry(&out, entry);
    }
    assert_true(str_equal(buf_str(&out), str_skip(SAMPLE, HEADER_SIZE)));
    assert_true(entries.count == 5 && entries.items[1].tag == ACL_USER && entries.items[1].permissions == 7 &&
                entries.items[1].id == 4001);
}

static void only_whole_entries_are_read(UNUSED void **state)
{
    for (size_t size = 0; size <= SAMPLE.len; size++) {
        size_t count = 0;
        Str rest = acl_entries(str_slice(SAMPLE, 0, size));
        for (AclEntry entry; acl_next_entry(&rest, &entry);)
            count++;
        assert_int_equal(count, size < HEADER_SIZE ? 0 : (size - HEADER_SIZE) / ENTRY_SIZE);
    }
}

/* A whole run cannot show this: its chmod, a moment later, leaves the same. */
static void a_list_that_is_carried_over_never_widens_the_mode(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    AUTO_CLOSE int old = open(".", O_TMPFILE | O_RDWR, 0600);
    AUTO_CLOSE int new = open(".", O_TMPFILE | O_RDWR, 0600);
    set_sample_or_skip(old, ACCESS_ACL);
    Str packed;
    assert_succeeds(&run, xattrs_read(&run, old, &packed));
    assert_succeeds(&run, xattrs_write(&run, new, packed, 0710));

    struct stat status;
    assert_int_equal(fstat(new, &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, 0710);
    /* The named user's entry and the group's are as they were. */
    char list[64];
    assert_int_equal(fgetxattr(new, ACCESS_ACL, list, sizeof list), SAMPLE.len);
    assert_memory_equal(list + HEADER_SIZE + ENTRY_SIZE, SAMPLE.ptr + HEADER_SIZE + ENTRY_SIZE,
                        (size_t)2 * ENTRY_SIZE);
}

static void a_default_list_bounds_the_mode_by_its_mask(UNUSED void **state)
{
    assert_int_equal(mkdir("folder", 0700), 0);
    AUTO_CLOSE int folder = open("folder", O_RDONLY | O_DIRECTORY);
    assert_int_equal(rmdir("folder"), 0);
    assert_int_equal(xattrs_default_acl_mode(folder), 0777);
    set_sample_or_skip(folder, DEFAULT_ACL);
    assert_int_equal(xattrs_default_acl_mode(folder), 0664);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_read_and_written_back),
        cmocka_unit_test(only_whole_entries_are_read),
        cmocka_unit_test(a_list_that_is_carried_over_never_widens_the_mode),
        cmocka_unit_test(a_default_list_bounds_the_mode_by_its_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
