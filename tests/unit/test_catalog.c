#include "unit.h"

#include "base/io.h"
#include "catalog/catalog.h"
#include "lang/modules.h"

#include <stdlib.h>
#include <unistd.h>

#define MANY 1000

static Resource *add(Run *run, Catalog *catalog, const TypeSchema *schema, const char *title,
                     const char *zone)
{
    Resource *resource = NEW(run, Resource);

    *resource = (Resource){.type = STR("Record"), .title = str_from(title), .schema = schema};
    resource_set(run, resource, STR("name"), value_text("www"), NO_POS);
    if (zone)
        resource_set(run, resource, STR("zone"), value_text(zone), NO_POS);
    return catalog_add(run, catalog, resource) == 0 ? resource : NULL;
}

static void all_namevars_make_the_identity(UNUSED void **state)
{
    static const ParamSpec params[] = {{"name", PARAM_STRING, PARAM_NAMEVAR},
                                       {"zone", PARAM_STRING, PARAM_NAMEVAR}};
    static const TypeSchema schema = {.name = "record", .params = params, .n_params = COUNT_OF(params)};
    AUTO_RUN Run run = {0};
    Catalog catalog = {0};

    Resource *plain = add(&run, &catalog, &schema, "plain", NULL);
    assert_non_null(add(&run, &catalog, &schema, "first", "a"));
    assert_non_null(add(&run, &catalog, &schema, "second", "b"));
    assert_null(add(&run, &catalog, &schema, "third", "b"));
    assert_null(catalog_find(&run, &catalog, STR("record"), STR("third")));
    assert_ptr_equal(catalog_find(&run, &catalog, STR("record"), STR("www")), plain);
}

static void attributes_are_found_however_many(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Resource resource = {0};

    for (int round = 0; round < 2; round++)
        for (int i = 0; i < MANY; i++)
            resource_set(&run, &resource, str_format(&run, "a%d", i), value_integer(i + round), NO_POS);
    assert_int_equal(resource.attributes.count, MANY);
    for (int i = 0; i < MANY; i++)
        assert_int_equal(resource_get(&resource, text_format(&run, "a%d", i)).integer, i + 1);
    assert_null(resource_attribute(&resource, "b"));
}

static void a_url_stays_within_its_module(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    char folder[] = "/tmp/agent-modules-XXXXXX";
    TextList folders = {0};
    const char *path = NULL;

    assert_non_null(mkdtemp(folder));
    const char *shop = text_format(&run, "%s/shop", folder);
    assert_succeeds(&run, io_make_directories(&run, shop, 0755));
    vec_push(&run, &folders, folder);
    ModulePath *modules = modules_open(&run, &folders);

    assert_int_equal(modules_resolve_url(&run, modules, STR("puppet:///modules/shop/a/../b"), &path), 1);
    assert_string_equal(path, text_format(&run, "%s/files/b", shop));
    assert_int_equal(modules_resolve_url(&run, modules, STR("puppet:///modules/none/a"), &path), 0);
    assert_int_equal(modules_resolve_url(&run, modules, STR("puppet:///modules/../a"), &path), 0);
    assert_fails(&run, modules_resolve_url(&run, modules, STR("puppet:///modules/shop/../x"), &path),
                 "leaves");
    assert_fails(&run, modules_resolve_url(&run, modules, STR("puppet:///files/a"), &path), "not supported");
    rmdir(shop);
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_namevars_make_the_identity),
        cmocka_unit_test(attributes_are_found_however_many),
        cmocka_unit_test(a_url_stays_within_its_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
