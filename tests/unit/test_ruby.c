#include "ruby/codec.h"
#include "ruby/fact_scan.h"
#include "ruby/request.h"
#include "unit.h"

static Value every_kind(Run *run)
{
    Hash *hash = NEW(run, Hash);
    hash_set(run, hash, value_integer(INT64_MIN), value_float(-0.25));
    hash_set(run, hash, value_string(STR("a\0\xff")), value_boolean(false));
    return TUPLE(run, UNDEF, (Value){.kind = VALUE_DEFAULT}, value_boolean(true), value_hash(hash),
                 (Value){.kind = VALUE_BINARY, .string = STR("\1\2")},
                 (Value){.kind = VALUE_REGEXP, .string = STR("^a+")},
                 (Value){.kind = VALUE_TIMESTAMP, .integer = 7},
                 (Value){.kind = VALUE_TIMESPAN, .integer = -7}, value_sensitive(run, value_text("secret")),
                 value_reference(run, STR("File"), STR("/a")));
}

static void test_values_survive_the_round_trip(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    SentTypes types = {0};
    Buf bytes = {.run = &run};
    Value sent = every_kind(&run), received;
    assert_succeeds(&run, codec_encode(&run, &types, sent, &bytes));
    assert_succeeds(&run, codec_decode(&run, &types, buf_str(&bytes), &received));
    assert_true(value_identical(sent, received));
}

static void test_damaged_messages_are_refused(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    SentTypes types = {0};
    Buf bytes = {.run = &run};
    Value value;
    assert_succeeds(&run, codec_encode(&run, &types, every_kind(&run), &bytes));
    for (size_t size = 0; size < bytes.len; size++)
        assert_fails(&run, codec_decode(&run, &types, (Str){bytes.data, size}, &value), "malformed");
    assert_fails(&run, codec_decode(&run, &types, STR("uu"), &value), "malformed");
    assert_fails(&run, codec_decode(&run, &types, STR("a\xff\xff\xff\xff"), &value), "malformed");
    assert_fails(&run, codec_decode(&run, &types, STR("T\0\0\0\0\0\0\0\0"), &value), "malformed");
}

static bool may_define(const char *text, const char *name)
{
    AUTO_RUN Run run = {0};
    FactScan scan = fact_scan(&run, str_from(text));
    return fact_scan_may_define(&scan, str_from(name));
}

static void test_a_literal_name_rules_out_the_others(UNUSED void **state)
{
    static const char *const texts[] = {"Facter.add(:rack) do", "Facter.add 'rack' do",
                                        "Facter.add(\"Rack\", timeout: 1)", "Facter.add(\r\n  :'rack') {",
                                        "Facter.define_fact(:rack)"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_true(may_define(texts[i], "rack"));
        assert_false(may_define(texts[i], "rack_row"));
    }
}

static void test_a_computed_name_rules_out_what_it_cannot_be(UNUSED void **state)
{
    assert_true(may_define("Facter.add(\"disk_#{n}\")", "disk_1"));
    assert_true(may_define("Facter.add('disk_' + n)", "disk_1"));
    assert_false(may_define("Facter.add(\"disk_#{n}\")", "rack"));
    assert_true(may_define("Facter.add(name) do", "rack"));
    assert_true(may_define("require 'my_facts'", "rack"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_survive_the_round_trip),
        cmocka_unit_test(test_damaged_messages_are_refused),
        cmocka_unit_test(test_a_literal_name_rules_out_the_others),
        cmocka_unit_test(test_a_computed_name_rules_out_what_it_cannot_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
