/* What the comparison with Puppet cannot show: places, limits, bytes, and round trips. */
#include "unit.h"

#include "base/io.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/parser.h"
#include "lang/regex.h"
#include "lang/value_json.h"

#include <fts.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int parse(Run *run, Str text, Manifest *ret_manifest)
{
    Source *source = NEW(run, Source);
    *source = (Source){"a.pp", text};
    return parse_manifest(run, source, ret_manifest);
}

static void syntax_errors_name_their_place(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"file { 'a':\n  mode => 1\n  owner => 2 }",
         "a.pp:3:3: syntax error at 'owner': expected ',' or '}'"},
        {"$a = 'éé' ]", "a.pp:1:11: syntax error at ']'"},
        {"\xEF\xBB\xBF$a = 1\r\n$b = 09", "a.pp:2:6: '09' is not a valid octal number"},
        {"$a = \"one\ntwo ${ 1 + }\"", "a.pp:2:12: syntax error at '}'"},
        {"$a = @(\"E\")\n    x\n    ${1 +}\n    | E\n", "a.pp:3:10: syntax error at '}'"},
        {"$a = @(E)\nx\nE\n$b = )", "a.pp:4:6: syntax error at ')'"},
        {"notice(\n'a)", "a.pp:2:1: this string has no closing quote"},
        {"$a = “b”", "a.pp:1:6: syntax error at '“' (U+201C)"},
        {"\xFF\xFE$", "a.pp: this file is in UTF-16"},
        {"if true {\n", "a.pp:2:1: syntax error at the end of the text: expected '}'"},
    };
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(&run, parse(&run, str_from(cases[i][0]), &(Manifest){0}), cases[i][1]);
}

static void a_manifest_means_the_same_with_crlf(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Manifest manifest = {0};
    assert_succeeds(&run, parse(&run, STR("\xEF\xBB\xBF['c\r\nd', @(E)]\r\n a\r\n b\r\n |E"), &manifest));
    const NodeList *items = &manifest.body->items.items[0]->items;
    assert_str(&run, items->items[1]->value.string, "a\nb\n");
    assert_str(&run, items->items[0]->value.string, "c\nd");
    assert_succeeds(&run, parse(&run, (Str){0}, &manifest));
    assert_int_equal(manifest.body->items.count, 0);
}

static Str nested(Run *run, const char *open, const char *core, const char *close, size_t depth)
{
    Buf text = {.run = run};
    for (size_t i = 0; i <= 2 * depth; i++)
        buf_add_text(&text, i < depth ? open : i == depth ? core : close);
    return buf_str(&text);
}

static void nesting_has_limits(UNUSED void **state)
{
    static const char *const pairs[][2] = {{"[", "]"},      {"(", ")"},       {"!", ""},
                                           {"$a = ", ""},   {"\"${", "}\""},  {"if 1 {", "}"},
                                           {"{a => ", "}"}, {"f() || {", "}"}};
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_succeeds(&run, parse(&run, nested(&run, pairs[i][0], "1", pairs[i][1], PARSE_DEPTH_MAX - 1),
                                    &(Manifest){0}));
        assert_fails(
            &run, parse(&run, nested(&run, pairs[i][0], "1", pairs[i][1], PARSE_DEPTH_MAX), &(Manifest){0}),
            "levels deep");
    }
    assert_fails(&run, regex_matches(&run, nested(&run, "(", "a", ")", 100000), STR("a"), NULL),
                 "nested too deeply");
    assert_fails(&run, regex_matches(&run, nested(&run, "[", "a", "]", 100000), STR("a"), NULL),
                 "nested too deeply");

    const DataType *array = datatype_builtin(STR("Array")), *type = array;
    for (size_t i = 0; i < TYPE_DEPTH_MAX; i++)
        assert_succeeds(&run, datatype_with_arguments(
                                  &run, array, &(Array){&(Value){VALUE_TYPE, .type = type}, 1}, &type));
    assert_fails(&run,
                 datatype_with_arguments(&run, array, &(Array){&(Value){VALUE_TYPE, .type = type}, 1}, &type),
                 "levels deep");
}

static void widths_and_backtracking_have_limits(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Array arguments = {&value_integer(1), 1};
    Str text = {0};
    assert_succeeds(&run,
                    format_sprintf(&run, str_format(&run, "%%%dd", FORMAT_WIDTH_MAX), &arguments, &text));
    assert_int_equal(text.len, FORMAT_WIDTH_MAX);
    assert_fails(&run,
                 format_sprintf(&run, str_format(&run, "%%%dd", FORMAT_WIDTH_MAX + 1), &arguments, &text),
                 "at most");
    assert_fails(&run, regex_matches(&run, STR("^(a+)+$"), nested(&run, "a", "!", "", 60), NULL),
                 "limit exceeded");
}

static void bytes_pass_through_regular_expressions(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const Regex *regex = NULL;
    const Array *fields = NULL;
    Str text = {0};
    assert_succeeds(&run, regex_compile(&run, STR(","), 0, &regex));
    assert_succeeds(&run, regex_replace(&run, regex, STR("\xFF,é,\xC3"), value_text("\xFE"), true, &text));
    assert_str(&run, text, "\xFF\xFEé\xFE\xC3");
    assert_succeeds(&run, regex_split(&run, regex, STR("\xFF,\x80"), &fields));
    assert_true(
        value_identical(value_array(fields), value_pair(&run, value_text("\xFF"), value_text("\x80"))));

    assert_int_equal(regex_matches(&run, STR("a\\z|a\\Z|a$|\\Ab|^b"),
                                   STR("a\xFF"
                                       "b"),
                                   NULL),
                     0);
    assert_int_equal(regex_matches(&run, STR("a\\z"),
                                   STR("\xFF"
                                       "a\n"),
                                   NULL),
                     0);
    assert_int_equal(regex_matches(&run, STR("a\\Z\\n\\z"),
                                   STR("\xFF"
                                       "a\n"),
                                   NULL),
                     1);

    assert_int_equal(regex_compile(&run, STR("(?~a)"), 0, &regex), -1);
    assert_true(run.error->unsupported);
}

static void floats_read_back_as_themselves(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    uint64_t bits = 1;
    for (int i = 0; i < 5000; i++) {
        double number, back = 0;
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        memcpy(&number, &bits, sizeof number);
        if (i % 2)
            number = ldexp((double)(bits >> 11), i % 80 - 70);
        Buf text = {.run = &run};
        format_float(&text, number);
        assert_true(!isfinite(number) || (convert_ruby_float(&run, buf_str(&text), &back) && back == number));
    }
}

static void rich_json_loses_nothing(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    const DataType *type = NULL;
    Hash hash = {0}, plain = {0};
    assert_succeeds(&run,
                    datatype_parse(&run, STR("Struct[{Optional[a] => Array[Integer[-1], 2]}]"), NULL, &type));
    hash_set(&run, &hash, value_integer(1), value_float(INFINITY));
    hash_set_text(&run, &plain, "__ptype", value_text("Default"));
    Value items[] = {UNDEF,
                     {VALUE_DEFAULT},
                     value_float(1),
                     value_string(STR("a\0é")),
                     value_hash(&hash),
                     value_hash(&plain),
                     {VALUE_REGEXP, .string = STR("a/\\d")},
                     {VALUE_BINARY, .string = STR("\xFF")},
                     {VALUE_TIMESTAMP, .integer = -1},
                     {VALUE_TIMESPAN, .integer = -1500000000},
                     value_sensitive(&run, value_text("hunter2")),
                     datatype_to_value(&run, type),
                     value_reference(&run, STR("Ntp::Server"), STR("it's\\")),
                     value_reference(&run, STR("Class"), STR("a::b"))};
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        json_auto_t *json = NULL, *shown = NULL;
        Value back = UNDEF;
        assert_succeeds(&run, value_to_json(&run, items[i], JSON_STYLE_RICH, &json));
        assert_succeeds(&run, value_from_rich_json(&run, json, NULL, &back));
        if (!value_identical(items[i], back))
            fail_msg("%s came back as %s", format_for_message(&run, items[i]),
                     format_for_message(&run, back));
        assert_succeeds(&run, value_to_json(&run, items[i], JSON_STYLE_PLAIN, &shown));
        assert_false(str_contains(json_to_str(&run, shown, JSON_ENCODE_ANY), STR("hunter2")));
    }
}

static void close_tree(void *tree)
{
    fts_close(tree);
}

/* PUPPET_CODE is the absolute path of the folder to read. tests/run sets it, unless it is set. */
static void installed_modules_parse(UNUSED void **state)
{
    char *roots[] = {getenv("PUPPET_CODE"), NULL};
    if (!roots[0] || !io_is_directory(roots[0])) {
        print_message("PUPPET_CODE names no folder of modules\n");
        skip();
    }
    AUTO_RUN Run walk = {0};
    FTS *tree = fts_open(roots, FTS_LOGICAL, NULL);
    size_t count = 0;
    assert_non_null(tree);
    run_defer(&walk, close_tree, tree);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        bool is_template = str_ends_with(str_from(entry->fts_name), STR(".epp"));
        if (entry->fts_info != FTS_F ||
            (!is_template && !str_ends_with(str_from(entry->fts_name), STR(".pp"))))
            continue;
        AUTO_RUN Run run = {0};
        Source source = {entry->fts_path};
        assert_succeeds(&run, io_read_file(&run, source.path, MIB, &source.text));
        assert_succeeds(&run, is_template ? parse_template(&run, &source, &(Template){0})
                                          : parse_manifest(&run, &source, &(Manifest){0}));
        count++;
    }
    print_message("%zu files\n", count);
    assert_true(count > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(syntax_errors_name_their_place),
        cmocka_unit_test(a_manifest_means_the_same_with_crlf),
        cmocka_unit_test(nesting_has_limits),
        cmocka_unit_test(widths_and_backtracking_have_limits),
        cmocka_unit_test(bytes_pass_through_regular_expressions),
        cmocka_unit_test(floats_read_back_as_themselves),
        cmocka_unit_test(rich_json_loses_nothing),
        cmocka_unit_test(installed_modules_parse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
