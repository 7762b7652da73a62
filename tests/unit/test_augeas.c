#include "unit.h"

#include "types/augeas/stock.h"

static Tree *open_or_skip(Run *run, const StrList *choice)
{
    const LibAugeas *library;
    Tree *tree = NULL;
    if (libaugeas_load(run, &library) < 0)
        skip();
    if (choice)
        assert_true(stock_open_tree(run, library, STR(""), 0, choice, &tree));
    else
        assert_succeeds(run, tree_open(run, library, "", 0, &tree));
    return tree;
}

static const StockLens *find_lens(const StockLenses *stock, Str file_name)
{
    FOR_EACH (lens, stock)
        if (str_equal_fold(lens->file_name, file_name))
            return lens;
    return NULL;
}

/* Augeas itself is the reference: each pattern that it has for a lens is within the places that were read. */
static void a_source_tells_of_every_file_that_its_lens_is_for(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Tree *tree = open_or_skip(&run, NULL);
    StockLenses stock;
    TextList patterns;
    assert_succeeds(&run, stock_read(&run, &stock));
    assert_succeeds(&run, tree_match(&run, tree, "/augeas/load/*/incl", &patterns));
    assert_true(patterns.count > 100);
    FOR_EACH (node, &patterns) {
        const char *module = tree_label(&run, tree, text_format(&run, "%s/..", *node));
        const StockLens *lens = find_lens(&stock, str_format(&run, "%s.aug", module));
        const char *pattern = tree_value(&run, tree, *node);
        StrList path = reach_split(&run, str_from(pattern));
        /* With brackets, a pattern does not match its own text. */
        if (lens && !strchr(pattern, '[') && !stock_places_meet(&lens->places, &path))
            fail_msg("%s is for %s", module, pattern);
    }
}

static void only_the_lenses_that_may_be_needed_are_compiled(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    StockLenses stock;
    StrList choice = {0}, path = reach_split(&run, STR("/etc/hosts"));
    assert_succeeds(&run, stock_read(&run, &stock));
    FOR_EACH (lens, &stock)
        if (stock_places_meet(&lens->places, &path))
            vec_push(&run, &choice, lens->file_name);
    Tree *tree = open_or_skip(&run, &choice);
    TextList loaded;
    assert_succeeds(&run, tree_match(&run, tree, "/augeas/load/*", &loaded));
    assert_true(text_list_has(&loaded, "/augeas/load/Hosts"));
    assert_in_range(loaded.count, 1, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_tells_of_every_file_that_its_lens_is_for),
        cmocka_unit_test(only_the_lenses_that_may_be_needed_are_compiled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
