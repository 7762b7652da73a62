/* The YAML reader: types, places, limits, and files as people save them. */
#include "base/buf.h"
#include "unit.h"
#include "yaml/yaml.h"

static int read_text(Run *run, Str text, YamlDoubtList *doubts, const YamlNode **ret_root)
{
    Source *source = NEW(run, Source);
    *source = (Source){"test.yaml", text};
    return yaml_read(run, source, doubts, ret_root);
}

static const YamlNode *read_valid(Run *run, Str text)
{
    const YamlNode *root = NULL;
    assert_succeeds(run, read_text(run, text, NULL, &root));
    return root;
}

#define assert_refused(run, text, part)                                                                      \
    assert_fails(run, read_text(run, text, NULL, &(const YamlNode *){0}), part)

static Str repeated(Run *run, const char *text, size_t count)
{
    Buf out = {.run = run};
    while (count-- > 0)
        buf_add_text(&out, text);
    return buf_str(&out);
}

static void scalars_have_puppets_types_and_doubts(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const struct {
        const char *text;
        Value value;
        bool doubted;
    } cases[] = {
        {"~", UNDEF},
        {"no", value_boolean(false)},
        {"'no'", value_text("no")},
        {"yEs", value_boolean(true), true},
        {"-17", value_integer(-17)},
        {"0x1F", value_integer(31)},
        {"1.5", value_float(1.5)},
        {"0644", value_integer(420), true},
        {"0,1", value_integer(1), true},
        {"1:30", value_integer(5400), true},
        {"0o644", value_text("0o644"), true},
        {"!pass word", value_text("word"), true},
        {"1e3", value_text("1e3"), true},
        {"52:54:00:11:22:33", value_text("52:54:00:11:22:33")},
        {"::1", value_text("::1"), true},
        {"a:\u00a01", value_text("a:\u00a01"), true},
        {"\ufeffa", value_text("\ufeffa"), true},
        {"2024-01-31", value_text("2024-01-31"), true},
        {"2024-01-31 10:00:00 +01:00", value_text("2024-01-31 10:00:00 +01:00"), true},
        {"9223372036854775808", value_text("9223372036854775808"), true},
        {"!!python/unicode '5000'", value_integer(5000), true},
        {"\"a\\0b\"", value_string(STR("a\0b"))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        YamlDoubtList doubts = {0};
        const YamlNode *root = NULL;
        assert_succeeds(&run, read_text(&run, str_format(&run, "key: %s", cases[i].text), &doubts, &root));
        if (!value_identical(yaml_get(root, "key")->value, cases[i].value) ||
            doubts.count != cases[i].doubted)
            fail_msg("%s", cases[i].text);
    }
}

static void nodes_keep_their_place_and_text(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const YamlNode *mode =
        yaml_get(yaml_get(read_valid(&run, STR("# é\né:\n  é: 1\n  mode: 0600\n")), "é"), "mode");
    assert_str(&run, mode->text, "0600");
    assert_string_equal(pos_text(&run, mode->pos), "test.yaml:4:9");

    const YamlNode *root = NULL;
    Source json = {"test.json", STR("{\"é\": [1e3, \"\\ud83d\\ude00\"],\n\t\"<<\": {\"b\": null}}")};
    assert_succeeds(&run, yaml_read_json(&run, &json, &root));
    assert_true(value_identical(yaml_get(root, "é")->items.items[0]->value, value_float(1000)));
    assert_str(&run, yaml_get(root, "é")->items.items[1]->text, "\U0001F600");
    assert_string_equal(pos_text(&run, yaml_get(yaml_get(root, "<<"), "b")->pos), "test.json:2:14");
}

static void a_merge_replaces_earlier_keys_except_in_classes(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const YamlNode *root = read_valid(&run, STR("data: {a: own, <<: {a: merged}}\n"
                                                "class_definitions: {a: own, <<: {a: merged}}\n"));
    assert_str(&run, yaml_get(yaml_get(root, "data"), "a")->text, "merged");
    assert_str(&run, yaml_get(yaml_get(root, "class_definitions"), "a")->text, "own");
}

static void faults_name_their_place_and_cause(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    assert_refused(&run, STR("a:\n\tb: 1\n"), "indented with a tab");
    assert_refused(&run, STR("a:\n  b:\u00a01\n  c: 2\n"), "no-break space");
    assert_refused(&run, STR("```yaml\na: 1\n```\n"), "Markdown fence");
    assert_refused(&run, STR("a: %{b}\n"), "put quotes around");
    assert_refused(&run, STR("a: echo b: c\n"), "a value that holds ': '");
    assert_refused(&run, STR("a: {notify: Exec[b]}\n"), "a value that holds a bracket");
    assert_refused(&run, STR("a: [ -f b ] && c\n"), "starts with [ and is not a list");
    assert_refused(&run, STR("class_definitions: {}\na: 1\nclass_definitions: {}\n"), ":3:1: duplicate key");
    assert_refused(&run, STR("a: 1\nb: caf\xe9\n"), "test.yaml:2:7: invalid YAML");
    assert_refused(&run, STR("a: *b\n"), "test.yaml:1:4: the alias *b has no anchor");
    assert_refused(&run, STR("a: &a [*a]\n"), "cycle");
    assert_refused(&run, STR("a: !ruby/object:File {}\n"), "not allowed");
}

static void depth_is_limited_also_through_aliases(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Str deepest = str_concat(&run, repeated(&run, "[", YAML_DEPTH_MAX), repeated(&run, "]", YAML_DEPTH_MAX));
    assert_int_equal(read_valid(&run, deepest)->depth, YAML_DEPTH_MAX);
    assert_refused(&run, repeated(&run, "[", 40000), "nested more than 100");

    Buf chain = {.run = &run};
    buf_add_text(&chain, "- &a0 x\n");
    for (int i = 1; i <= YAML_DEPTH_MAX; i++)
        buf_printf(&chain, "- &a%d [*a%d]\n", i, i - 1);
    assert_refused(&run, buf_str(&chain), "nested more than 100");
}

static Str doubling(Run *run, Str first, int times)
{
    Buf bomb = {.run = run};
    buf_printf(&bomb, "- &a0 %.*s\n", STR_ARG(first));
    for (int i = 1; i <= times; i++)
        buf_printf(&bomb, "- &a%d [*a%d, *a%d]\n", i, i - 1, i - 1);
    return buf_str(&bomb);
}

static void expansion_is_limited(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    read_valid(&run, doubling(&run, STR("x"), 16));
    assert_refused(&run, doubling(&run, STR("x"), 40), "more than 1000000 values");
    assert_refused(&run, doubling(&run, repeated(&run, "x", 64 * KIB), 12), "more than 64 MiB");
    assert_refused(&run, repeated(&run, "%TAG !a! b\n", 1001), "directives");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_have_puppets_types_and_doubts),
        cmocka_unit_test(nodes_keep_their_place_and_text),
        cmocka_unit_test(a_merge_replaces_earlier_keys_except_in_classes),
        cmocka_unit_test(faults_name_their_place_and_cause),
        cmocka_unit_test(depth_is_limited_also_through_aliases),
        cmocka_unit_test(expansion_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
