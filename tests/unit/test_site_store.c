#include "base/buf.h"
#include "site/folder.h"
#include "site/pack.h"
#include "site/store.h"
#include "site/tar.h"
#include "sys/inputs.h"
#include "unit.h"

#include <sys/stat.h>

static Config new_host(Run *run, const char *name)
{
    return (Config){.paths.state = path_join(run, scratch_folder(), name)};
}

/* Sites differ in one file of the same size. */
static SiteTree make_site(Run *run, int version)
{
    const char *folder = text_format(run, "version-%d", version);
    assert_succeeds(run, io_make_directories(run, path_join(run, folder, "data/empty"), 0755));
    scratch_write(run, path_join(run, folder, "data/same"), STR("in every version"));
    scratch_write(run, path_join(run, folder, "data/own"), str_format(run, "%03d", version));
    const char *link = path_join(run, folder, "link");
    assert_true(io_is_named(link) || symlink("data/own", link) == 0);
    SiteTree tree;
    assert_succeeds(run, site_tree_open(run, folder, &tree));
    return tree;
}

static int send_as(Run *run, const Config *host, const SiteTree *site, const SiteTree *base,
                   const char *digest)
{
    AUTO_CLOSE int fd = -1;
    TRY(site_store_scratch_file(run, host, &fd));
    TRY(site_pack(run, site, base ? &base->listing : NULL, fd));
    return site_store_add(run, host, digest, base ? base->listing.digest : NULL, fd);
}

static int send_site(Run *run, const Config *host, const SiteTree *site, const SiteTree *base)
{
    return send_as(run, host, site, base, site->listing.digest);
}

static const char *stored(Run *run, const Config *host, const SiteTree *site, const char *name)
{
    return path_join(run, site_store_path(run, host, site->listing.digest), name);
}

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status;
}

static size_t names_in_store(Run *run, const Config *host)
{
    StrList names;
    assert_succeeds(run,
                    io_list_directory(run, AT_FDCWD, path_join(run, host->paths.state, "sites"), &names));
    return names.count;
}

static void test_a_delta_shares_the_files_of_its_base(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "delta");
    SiteTree one = make_site(&run, 1), two = make_site(&run, 2);
    assert_fails(&run, send_site(&run, &host, &two, &one), "does not have the site");
    mode_t before = umask(077);
    assert_succeeds(&run, send_site(&run, &host, &one, NULL));
    assert_succeeds(&run, send_site(&run, &host, &two, &one));
    assert_int_equal(umask(before), 077);

    SiteListing found;
    assert_succeeds(&run, site_folder_list(&run, stored(&run, &host, &two, "."), &found));
    assert_string_equal(found.digest, two.listing.digest);
    assert_int_equal(status_of(stored(&run, &host, &two, "data/same")).st_nlink, 2);
    struct stat own = status_of(stored(&run, &host, &two, "data/own"));
    assert_int_equal(own.st_mode & 0777, 0644);
    assert_int_not_equal(own.st_mtime, status_of(stored(&run, &host, &one, "data/own")).st_mtime);
}

/* The listing is longer than zstd's usual window, and its digests do not compress. */
static void test_the_size_of_a_delta_follows_the_change(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    SiteTree one = make_site(&run, 1), two = make_site(&run, 2);
    for (int i = 0; i < 40000; i++) {
        SiteEntry entry = {.kind = SITE_FILE, .path = text_format(&run, "data/file-%d", i), .size = 1};
        entry.content = digest_of_text(str_from(entry.path));
        assert_succeeds(&run, site_listing_add(&run, &one.listing, entry));
        assert_succeeds(&run, site_listing_add(&run, &two.listing, entry));
    }
    assert_succeeds(&run, site_listing_finish(&run, &one.listing));
    assert_succeeds(&run, site_listing_finish(&run, &two.listing));
    Config host = new_host(&run, "size");
    AUTO_CLOSE int fd = -1;
    assert_succeeds(&run, site_store_scratch_file(&run, &host, &fd));
    assert_succeeds(&run, site_pack(&run, &two, &one.listing, fd));
    assert_true(two.listing.text.len > 2 * MIB);
    assert_in_range(lseek(fd, 0, SEEK_END), 1, 2 * KIB);

    TarReader *reader;
    TarEntry first;
    Buf listing = {.run = &run};
    lseek(fd, 0, SEEK_SET);
    assert_succeeds(&run, tar_reader_open(&run, fd, one.listing.text, &reader));
    assert_int_equal(tar_read_entry(reader, &first), 1);
    for (Str chunk; tar_read_content(reader, &chunk) > 0;)
        buf_add(&listing, chunk);
    assert_true(str_equal(buf_str(&listing), two.listing.text));
}

static void test_a_delta_does_not_disturb_a_run_on_its_base(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "large");
    SiteTree sites[2];
    for (int i = 0; i < 2; i++) {
        const char *folder = make_site(&run, 100 + i).folder;
        scratch_write(&run, path_join(&run, folder, "large"), (Str){NEW_ARRAY(&run, char, 2 * MIB), 2 * MIB});
        sites[i] = make_site(&run, 100 + i);
    }
    assert_succeeds(&run, send_site(&run, &host, &sites[0], NULL));
    inputs_start(&run);
    inputs_note(&run, INPUT_MODULE_SOURCE, stored(&run, &host, &sites[0], "large"));
    assert_succeeds(&run, send_site(&run, &host, &sites[1], &sites[0]));
    assert_null(inputs_check(&run, inputs_pack(&run), &(size_t){SIZE_MAX}).first);
    SiteListing found;
    assert_succeeds(&run, site_folder_list(&run, stored(&run, &host, &sites[1], "."), &found));
    assert_string_equal(found.digest, sites[1].listing.digest);
}

static void test_what_has_another_digest_leaves_nothing(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "other");
    SiteTree one = make_site(&run, 1), two = make_site(&run, 2), three = make_site(&run, 3);
    assert_succeeds(&run, send_site(&run, &host, &one, NULL));
    assert_fails(&run, send_as(&run, &host, &two, NULL, three.listing.digest), "what came has the digest");
    assert_fails(&run, send_as(&run, &host, &two, &one, three.listing.digest), "is not that of the site");

    SiteTree forged = two, wrong_base = two;
    forged.listing.text = three.listing.text;
    assert_fails(&run, send_as(&run, &host, &forged, &one, three.listing.digest),
                 "'data/own' does not have the digest");
    wrong_base.listing.digest = one.listing.digest;
    wrong_base.listing.text = one.listing.text;
    assert_fails(&run, send_site(&run, &host, &two, &wrong_base), "lacks 'files/data/own'");
    forged = two;
    forged.folder = three.folder;
    assert_fails(&run, send_site(&run, &host, &forged, NULL), "'data/own' has changed meanwhile");
    assert_int_equal(names_in_store(&run, &host), 2);
}

static void test_an_edit_is_found_and_sending_again_mends_it(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "edit");
    SiteTree one = make_site(&run, 1), two = make_site(&run, 2);
    const char *digest = one.listing.digest;
    assert_succeeds(&run, send_site(&run, &host, &one, NULL));
    scratch_write(&run, stored(&run, &host, &one, "data/own"), STR("001"));
    assert_true(site_store_reuse(&run, &host, digest));

    static const char *const edits[][2] = {{"data/own", "'data/own' has changed"},
                                           {"data/empty/more", "'data/empty/more' is new"},
                                           {"more", "'more' is new"}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        scratch_write(&run, stored(&run, &host, &one, edits[i][0]), STR("999"));
        assert_fails(&run, site_store_open(&run, &host, digest, NULL), edits[i][1]);
        assert_fails(&run, send_site(&run, &host, &two, &one), edits[i][1]);
        assert_false(site_store_reuse(&run, &host, digest));
        assert_succeeds(&run, send_site(&run, &host, &one, NULL));
        assert_true(site_store_reuse(&run, &host, digest));
    }
    assert_int_equal(unlink(stored(&run, &host, &one, "link")), 0);
    assert_fails(&run, site_store_open(&run, &host, digest, NULL), "'link' is gone");
    assert_int_equal(names_in_store(&run, &host), 2);
}

static void test_pruning_keeps_the_current_the_wanted_and_the_newest(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "prune");
    const char *digests[SITE_STORE_SPARE + 4];
    TextList kept = {0}, left;
    assert_succeeds(&run, site_store_prune(&run, &host, &kept));
    for (size_t i = 0; i < COUNT_OF(digests); i++) {
        SiteTree site = make_site(&run, (int)i);
        digests[i] = site.listing.digest;
        assert_fails(&run, site_store_switch(&run, &host, digests[i]), "does not have the site");
        assert_succeeds(&run, send_site(&run, &host, &site, NULL));
        if (i == 0)
            assert_succeeds(&run, site_store_switch(&run, &host, digests[0]));
    }
    vec_push(&run, &kept, digests[1]);
    assert_true(site_store_reuse(&run, &host, digests[2]));
    assert_succeeds(&run, io_make_directories(&run, "prune/sites/.killed/data", 0700));
    assert_succeeds(&run, site_store_prune(&run, &host, &kept));

    assert_succeeds(&run, site_store_list(&run, &host, &left));
    assert_int_equal(left.count, SITE_STORE_SPARE + 2);
    assert_string_equal(left.items[0], digests[2]);
    assert_true(text_list_has(&left, digests[0]) && text_list_has(&left, digests[1]));
    assert_int_equal(names_in_store(&run, &host), 2 * left.count + 1);
    assert_string_equal(site_store_current(&run, &host), digests[0]);
    assert_succeeds(&run, site_store_switch(&run, &host, NULL));
    assert_null(site_store_current(&run, &host));
}

static void test_a_site_that_comes_gets_the_room_of_a_killed_one(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Config host = new_host(&run, "litter");
    SiteTree site = make_site(&run, 1);
    assert_succeeds(&run, io_make_directories(&run, "litter/sites/.killed/data", 0700));
    assert_succeeds(&run, send_site(&run, &host, &site, NULL));
    assert_int_equal(names_in_store(&run, &host), 2);
}

static void test_a_listing_takes_no_more_than_its_limit(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    SiteListing listing = {0};
    SiteEntry entry = {.kind = SITE_FOLDER, .path = "a"};
    for (int i = 0; i < SITE_ENTRIES_MAX; i++)
        assert_succeeds(&run, site_listing_add(&run, &listing, entry));
    assert_fails(&run, site_listing_add(&run, &listing, entry), "limit of 250000 files");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_delta_shares_the_files_of_its_base),
        cmocka_unit_test(test_the_size_of_a_delta_follows_the_change),
        cmocka_unit_test(test_a_delta_does_not_disturb_a_run_on_its_base),
        cmocka_unit_test(test_what_has_another_digest_leaves_nothing),
        cmocka_unit_test(test_an_edit_is_found_and_sending_again_mends_it),
        cmocka_unit_test(test_pruning_keeps_the_current_the_wanted_and_the_newest),
        cmocka_unit_test(test_a_site_that_comes_gets_the_room_of_a_killed_one),
        cmocka_unit_test(test_a_listing_takes_no_more_than_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
