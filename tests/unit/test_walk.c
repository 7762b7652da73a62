/* The walk, with types made for the purpose: a graph that grows, transactions, and reading back. */
#include "apply/verdict.h"
#include "apply/walk.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "config/config.h"
#include "types/generate.h"
#include "types/params.h"
#include "unit.h"

#include <fcntl.h>

#define SETTLE_MS 50

/* What the steps did, in order: "a" was planned, "+a" applied, "+a+b" applied together, "~a" refreshed, and
 * "?a" read back. */
static Buf events;

static const ParamSpec probe_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR},
    {"adds", PARAM_ANY}, /* From a title to its attributes. */
    {"does", PARAM_ENUM, .choices = "change|fail|wait"},
};

static int probe_expand(Run *run, Step *step)
{
    Value adds = resource_get(step->resource, "adds");
    for (size_t i = 0; adds.kind == VALUE_HASH && i < adds.hash->count; i++) {
        Resource *added = generate_resource(run, resource_type(step->resource),
                                            adds.hash->items[i].key.string, step->resource);
        FOR_EACH (entry, adds.hash->items[i].value.hash)
            resource_set(run, added, entry->key.string, entry->value, added->pos);
        TRY(catalog_add(run, step->host->catalog, added));
    }
    return 0;
}

static int probe_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    step->lacks_provider =
        param_is(run, resource, "does", "wait") && !str_contains(buf_str(&events), STR("tool"));
    if (step->lacks_provider)
        return error_set(run, NO_POS, "no tool");
    buf_printf(&events, "%.*s ", STR_ARG(resource->title));
    if (param_is(run, resource, "does", "change"))
        step_plan_creation(run, step);
    return param_is(run, resource, "does", "fail") ? error_set(run, NO_POS, "as asked") : 0;
}

static int probe_refresh(UNUSED Run *run, Step *step)
{
    buf_printf(&events, "~%.*s ", STR_ARG(step->resource->title));
    return 1;
}

static const ResourceType probe_type = {
    .schema = {"probe", "", probe_params, COUNT_OF(probe_params)},
    .expand = probe_expand,
    .plan = probe_plan,
    .refresh = probe_refresh,
};

/* The things that exist, by title. */
static Map things;

static const ParamSpec thing_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR},
    {"kind", PARAM_STRING}, /* Only those of one kind join. */
    {"removes", PARAM_STRING},
    {"does", PARAM_ENUM, .choices = "exist|pretend|fail|complain|settle"},
};

static int thing_plan(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    buf_printf(&events, "%s%.*s ", step->taken ? "?" : "", STR_ARG(resource->title));
    if (!map_get(&things, resource->title) && !param_is(run, resource, "does", "exist"))
        step_plan_creation(run, step);
    return 0;
}

static int make_thing(Run *run, Step *step)
{
    const Resource *resource = step->resource;
    buf_printf(&events, "+%.*s", STR_ARG(resource->title));
    if (param_is(run, resource, "does", "fail"))
        return error_set(run, NO_POS, "as asked");
    if (!param_is(run, resource, "does", "pretend"))
        map_set(run, &things, resource->title, step);
    map_set(run, &things, param_str(run, resource, "removes"), NULL);
    step->needs_settling = param_is(run, resource, "does", "settle");
    return param_is(run, resource, "does", "complain") ? error_set(run, NO_POS, "a complaint") : 0;
}

static int things_apply(Run *run, const StepList *steps)
{
    int result = 0;
    FOR_EACH (step, steps)
        result |= make_thing(run, *step);
    buf_printf(&events, " ");
    return result;
}

static int thing_apply(Run *run, Step *step)
{
    return things_apply(run, &(StepList){.items = &step, .count = 1});
}

static bool thing_joins(Run *run, const Step *first, const Step *next)
{
    return str_equal(param_str(run, first->resource, "kind"), param_str(run, next->resource, "kind"));
}

static const ResourceType thing_type = {
    .schema = {"thing", "", thing_params, COUNT_OF(thing_params)},
    .read_back = READ_BACK_AT_END_TOO,
    .plan = thing_plan,
    .apply = thing_apply,
    .joins = thing_joins,
    .apply_together = things_apply,
};

static int find_type(UNUSED Run *run, UNUSED Site *site, Str name, const TypeSchema **ret_schema)
{
    *ret_schema = str_is(name, "thing") ? &thing_type.schema : &probe_type.schema;
    return str_is(name, "probe") || str_is(name, "thing");
}

static Agenda *prepare(Run *run, const char *code)
{
    run->log = NEW(run, Log);
    AUTO_CLOSE int facts = open("facts.json", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_succeeds(run, io_write_all(run, facts, STR("{}")));
    const char *here = path_absolute(run, ".");
    SiteOptions options = {
        .hieradata = here, .host = "host", .facts_file = path_join(run, here, "facts.json")};
    vec_push(run, &options.module_path, here);
    Config *config = NEW(run, Config);
    config->paths.platform_conf = "/nonexistent";
    config->paths.state = here;
    config->verify.settle_ms = SETTLE_MS;

    Host *host = NEW(run, Host);
    Agenda *agenda = NULL;
    host->writer = writer_new(run, NULL);
    assert_succeeds(run, site_open(run, config, &options, &host->site));
    assert_succeeds(run,
                    compile_catalog(run, host->site, &(CompileInput){.code = code, .find_type = find_type},
                                    &host->catalog));
    assert_succeeds(run, agenda_make(run, host, NULL, &agenda));
    return agenda;
}

static int converge(Run *run, Turn *turn, UNUSED const void *context)
{
    TRY(turn_plan(run, turn));
    return turn_act(run, turn);
}

static Outcome walk(Run *run, Agenda *agenda, const char *expected)
{
    static const Request everything;
    Outcome outcome = {0};
    events = (Buf){.run = run};
    things = (Map){0};
    WalkTerms terms = {.request = &everything, .take_turn = converge, .joins_steps = true};
    assert_succeeds(run, walk_agenda(run, agenda, terms, &outcome));
    assert_str(run, str_trim(buf_str(&events)), expected);
    return outcome;
}

static void test_added_steps_come_between_their_generator_and_what_follows_it(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Agenda *agenda = prepare(&run, "probe { follower: require => Probe[a] }"
                                   "probe { a: adds => { b => { adds => { b1 => {}, b2 => {} } }, c => {} } }"
                                   "probe { last: }");
    assert_int_equal(walk(&run, agenda, "a b b1 b2 c follower last").steps.count, 7);
    /* As a rollback walks it: nothing is added twice. */
    assert_null(walk(&run, agenda, "a b b1 b2 c follower last").error);
}

static void test_a_change_of_an_added_step_refreshes_the_subscribers_of_its_generator(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    walk(&run,
         prepare(&run, "class inner { probe { a: adds => { b => { does => change } } } } include inner "
                       "probe { direct: subscribe => Probe[a]; outer: subscribe => Class[inner];"
                       "        other: require => Probe[a] }"),
         "a b direct ~direct outer ~outer other");
}

static void test_a_failed_added_step_holds_back_what_follows_and_fails_its_class(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Agenda *agenda = prepare(&run, "class one { probe { a: adds => { b => { does => fail }, c => {} } } "
                                   "            -> probe { follower: } } "
                                   "class two { probe { other: } } include one, two");
    Outcome outcome = walk(&run, agenda, "a b c other");
    assert_int_equal(outcome.counts[STEP_FAILED], 1);
    assert_int_equal(outcome.counts[STEP_SKIPPED], 1);
    StrList requested = str_split(&run, STR("one two"), STR(" "));
    verdict_on_classes(&run, agenda->host->catalog, &agenda->graph, &requested, &outcome);
    assert_int_equal(outcome.classes.count, 2);
    FOR_EACH (class, &outcome.classes)
        assert_int_equal(class->succeeded, str_is(class->name, "two"));
}

static void test_a_faulty_addition_fails_its_generator_and_adds_nothing(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"b => {}, c => { does => nonsense }", "Probe[c]"},
        {"b => {}, c => { before => 'Probe[other]' }", "'before' is not supported"},
        {"b => {}, other => {}", "Probe[other]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_RUN Run run = {0};
        const char *code = text_format(
            &run, "probe { a: adds => { %s } } -> probe { follower: } probe { other: }", cases[i][0]);
        Outcome outcome = walk(&run, prepare(&run, code), "other");
        assert_int_equal(outcome.steps.count, 3);
        assert_true(str_contains(error_line(&run, outcome.error), str_from(cases[i][1])));
    }
}

static void test_a_generator_that_is_put_off_takes_its_additions_with_it(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    walk(&run,
         prepare(&run,
                 "probe { a: does => wait, adds => { b => {} } } -> probe { follower: } probe { tool: }"),
         "tool a b follower");
}

static void assert_statuses(Run *run, const Outcome *outcome, const char *expected)
{
    StrList words = {0};
    size_t counts[COUNT_OF(outcome->counts)] = {0};
    FOR_EACH (step, &outcome->steps) {
        vec_push(run, &words, str_from(step_status_name(step->status)));
        counts[step->status]++;
    }
    assert_str(run, str_join(run, &words, STR(" ")), expected);
    assert_memory_equal(counts, outcome->counts, sizeof counts);
    assert_int_equal(outcome->error != NULL, counts[STEP_FAILED] > 0);
}

static void check_walks(const char *const (*cases)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_RUN Run run = {0};
        Outcome outcome = walk(&run, prepare(&run, cases[i][0]), cases[i][1]);
        assert_statuses(&run, &outcome, cases[i][2]);
    }
}

static void test_steps_are_read_back_only_where_something_may_have_changed(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"thing { [a, b]: does => exist }", "a b", "unchanged unchanged"},
        {"thing { a: }", "a +a ?a", "changed"},
        {"thing { a: noop => true } -> thing { b: }", "a b +b ?b", "would_change changed"},
        {"thing { a: does => pretend } -> probe { b: }", "a +a ?a", "failed skipped"},
        {"thing { a: does => exist } -> thing { b: } -> thing { c: does => exist }", "a b +b ?b c ?a",
         "unchanged changed unchanged"},
        {"thing { a: } -> thing { b: removes => a }", "a +a ?a b +b ?b ?a", "failed changed"},
    };
    check_walks(cases, COUNT_OF(cases));
}

static void test_consecutive_steps_with_no_relationship_share_a_transaction(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"thing { [a, b]: }", "a b +a+b a b", "changed changed"},
        {"define d { thing { $title: } } class c { d { a: } } include c d { b: }", "a b +a+b a b",
         "changed changed"},
        {"thing { a: ; b: does => exist; c: noop => true; d: }", "a b c d +a+d a b c d",
         "changed unchanged would_change changed"},
        {"thing { a: does => exist; b: ; c: does => exist }", "a b c +b ?b c ?a",
         "unchanged changed unchanged"},
        {"thing { a: ; b: kind => other }", "a +a ?a b +b ?b ?a", "changed changed"},
        {"thing { a: } probe { p: } thing { b: }", "a +a ?a p b +b ?b ?a", "changed unchanged changed"},
        {"class c { thing { a: } } class d { thing { b: } } include c, d Class[c] -> Class[d]",
         "a +a ?a b +b ?b ?a", "changed changed"},
        {"probe { p: does => fail } -> thing { a: } thing { [b, c]: }", "p b c +b+c b c",
         "failed skipped changed changed"},
    };
    check_walks(cases, COUNT_OF(cases));
}

static void test_each_step_of_a_transaction_gets_its_own_verdict(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"thing { a: ; b: does => fail } probe { p: subscribe => Thing[a]; q: subscribe => Thing[b] }",
         "a b +a+b a b +b ?b p ~p ?a", "changed failed changed skipped"},
        {"thing { a: ; b: does => pretend }", "a b +a+b a b +b ?b ?a", "changed failed"},
        {"thing { a: ; b: does => complain; c: does => exist }", "a b c +a+b a b c",
         "failed failed unchanged"},
    };
    check_walks(cases, COUNT_OF(cases));
}

static void test_a_run_waits_after_its_last_step_for_all_that_needs_settling(UNUSED void **state)
{
    AUTO_RUN Run run = {0};
    Agenda *agenda =
        prepare(&run, "thing { a: does => settle } -> thing { b: } -> thing { c: does => settle }");
    int64_t start = clock_monotonic_ms();
    walk(&run, agenda, "a +a ?a b +b ?b c +c ?c ?a ?b ?a ?c");
    assert_true(clock_monotonic_ms() - start >= SETTLE_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_added_steps_come_between_their_generator_and_what_follows_it),
        cmocka_unit_test(test_a_change_of_an_added_step_refreshes_the_subscribers_of_its_generator),
        cmocka_unit_test(test_a_failed_added_step_holds_back_what_follows_and_fails_its_class),
        cmocka_unit_test(test_a_faulty_addition_fails_its_generator_and_adds_nothing),
        cmocka_unit_test(test_a_generator_that_is_put_off_takes_its_additions_with_it),
        cmocka_unit_test(test_steps_are_read_back_only_where_something_may_have_changed),
        cmocka_unit_test(test_consecutive_steps_with_no_relationship_share_a_transaction),
        cmocka_unit_test(test_each_step_of_a_transaction_gets_its_own_verdict),
        cmocka_unit_test(test_a_run_waits_after_its_last_step_for_all_that_needs_settling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
