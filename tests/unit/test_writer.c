/* A writer that may only remove. */
#include "base/io.h"
#include "base/path.h"
#include "sys/writer.h"
#include "unit.h"

static void test_only_removals_are_made_and_none_for_a_replacement(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const char *directory = path_absolute(&run, "directory"), *file = path_join(&run, directory, "file");
    NewFile forced = {.meta = FILE_META_KEEP, .force = true};
    Writer *writer = writer_new(&run, NULL);
    assert_succeeds(&run, writer_put_directory(&run, writer, directory, FILE_META_KEEP, NULL));
    assert_succeeds(&run, writer_put_file(&run, writer, file, &forced));
    assert_succeeds(&run, writer_commit(&run, writer));

    writer_allow_only_removals(writer, "no room");
    assert_fails(&run, writer_put_file(&run, writer, directory, &forced), "no room");
    assert_fails(&run, writer_force_link(&run, writer, directory, "target", FILE_META_KEEP), "no room");
    assert_fails(&run, writer_force_directory(&run, writer, file, FILE_META_KEEP, NULL), "no room");
    assert_fails(&run, writer_set_meta(&run, writer, file, FILE_META_KEEP), "no room");
    assert_succeeds(&run, writer_commit(&run, writer));
    assert_true(io_exists(file));

    assert_succeeds(&run, writer_remove_tree(&run, writer, directory));
    assert_succeeds(&run, writer_commit(&run, writer));
    assert_false(io_exists(directory));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_removals_are_made_and_none_for_a_replacement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
