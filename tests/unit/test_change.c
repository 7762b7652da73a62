#include "unit.h"

#include "base/secrets.h"
#include "types/params.h"

#define SHOWN(literal)                                                                                       \
    {                                                                                                        \
        .text = STR(literal)                                                                                 \
    }
#define HIDDEN(why)                                                                                          \
    {                                                                                                        \
        .hiding = (why)                                                                                      \
    }

static void each_kind_has_its_words(UNUSED void **state)
{
    const struct {
        Change change;
        const char *planned, *made;
    } cases[] = {
        {{.property = "mode", .kind = CHANGE_UPDATE, .before = SHOWN("0644"), .after = SHOWN("0600")},
         "would change from '0644' to '0600'",
         "mode changed '0644' to '0600'"},
        {{.property = "comment", .kind = CHANGE_UPDATE, .after = SHOWN("a")},
         "would change from '' to 'a'",
         "comment changed '' to 'a'"},
        {{.kind = CHANGE_CREATE}, "would be created", "created"},
        {{.kind = CHANGE_CREATE_CONTENT, .detail = SHOWN("{sha256}00")},
         "would be created",
         "defined content as '{sha256}00'"},
        {{.property = "ensure", .kind = CHANGE_DEFINE, .after = SHOWN("mounted")},
         "would be mounted",
         "defined 'ensure' as 'mounted'"},
        {{.kind = CHANGE_REMOVE}, "would be removed", "removed"},
        {{.kind = CHANGE_PURGE}, "would be purged", "purged"},
        {{.kind = CHANGE_RUN, .detail = SHOWN("true")}, "would run: true", "executed successfully"},
        {{.kind = CHANGE_RUN, .detail = SHOWN("a\nb")}, "would run:\na\nb", "executed successfully"},
        {{.property = "message", .kind = CHANGE_LOG, .after = SHOWN("hi")},
         "would log 'hi'",
         "defined 'message' as 'hi'"},
        {{.kind = CHANGE_BY_MODULE, .before = SHOWN("1"), .after = SHOWN("['a']")},
         "would change from 1 to ['a']",
         "changed"},
        {{.kind = CHANGE_BY_MODULE, .before = SHOWN("1"), .after = SHOWN("2"), .detail = SHOWN("raised")},
         "would change from 1 to 2",
         "raised"},

        {{.property = "ip",
          .kind = CHANGE_UPDATE,
          .before = HIDDEN(HIDING_SENSITIVE),
          .after = HIDDEN(HIDING_SENSITIVE)},
         "would change from [redacted] to [redacted]",
         "ip changed [redacted] to [redacted]"},
        {{.property = "content",
          .kind = CHANGE_UPDATE,
          .before = HIDDEN(HIDING_CHECKSUM),
          .after = HIDDEN(HIDING_CHECKSUM)},
         "would change from '[redacted]' to '[redacted]'",
         "content changed '[redacted]' to '[redacted]'"},
        {{.property = "value", .kind = CHANGE_UPDATE, .after = HIDDEN(HIDING_UNASKED)},
         "would change from '' to '[redacted sensitive information]'",
         "value changed '' to '[redacted sensitive information]'"},
        {{.kind = CHANGE_CREATE_CONTENT, .detail = HIDDEN(HIDING_CHECKSUM)},
         "would be created",
         "defined content as '[redacted]'"},
        {{.kind = CHANGE_PASSWORD}, "would change", "changed [redacted] to [redacted]"},
        {{.kind = CHANGE_RUN, .detail = HIDDEN(HIDING_SENSITIVE)},
         "would run [command redacted]",
         "executed successfully"},
        {{.property = "message", .kind = CHANGE_LOG, .after = HIDDEN(HIDING_SENSITIVE)},
         "would log [redacted]",
         "defined 'message' as [redacted]"},
        {{.kind = CHANGE_BY_MODULE, .before = HIDDEN(HIDING_SENSITIVE), .after = HIDDEN(HIDING_SENSITIVE)},
         "would change from [redacted] to [redacted]",
         "changed"},
    };
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(change_sentence(&run, &cases[i].change, false), cases[i].planned);
        assert_string_equal(change_sentence(&run, &cases[i].change, true), cases[i].made);
    }
}

static void creation_and_removal_have_both_values(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Step step = {0};
    step_plan_creation(&run, &step);
    step_plan_removal(&run, &step);
    assert_str(&run, step.changes.items[0].before.text, "absent");
    assert_str(&run, step.changes.items[0].after.text, "present");
    assert_str(&run, step.changes.items[1].before.text, "present");
    assert_str(&run, step.changes.items[1].after.text, "absent");
}

static void a_sensitive_attribute_leaves_neither_value(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Resource resource = {0};
    resource_set(&run, &resource, STR("token"), value_sensitive(&run, value_text("new")), NO_POS);
    Step step = {.resource = &resource};
    step_plan_change(&run, &step, "token", STR("old"), STR("new"));
    const Change *change = &step.changes.items[0];
    assert_int_equal(change->before.text.len + change->after.text.len, 0);
    assert_int_equal(change->before.hiding, HIDING_SENSITIVE);
    assert_int_equal(change->after.hiding, HIDING_SENSITIVE);
}

static void a_value_is_a_copy_without_secrets(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    char text[] = "plain";
    ChangeValue plain = change_value(&run, str_from(text));
    text[0] = '-';
    assert_str(&run, plain.text, "plain");

    secrets_add(&run, STR("hunter2"));
    assert_str(&run, change_value(&run, STR("login hunter2")).text, "login [redacted]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_has_its_words),
        cmocka_unit_test(creation_and_removal_have_both_values),
        cmocka_unit_test(a_sensitive_attribute_leaves_neither_value),
        cmocka_unit_test(a_value_is_a_copy_without_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
