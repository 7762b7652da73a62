/* A graph that grows during the walk, with a type made for the purpose. */
#include "apply/verdict.h"
#include "apply/walk.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "config/config.h"
#include "types/generate.h"
#include "types/params.h"
#include "unit.h"

#include <fcntl.h>

/* What the steps did, in order: "a" was planned, and "~a" refreshed. */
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

static int find_type(UNUSED Run *run, UNUSED Site *site, Str name, const TypeSchema **ret_schema)
{
    *ret_schema = &probe_type.schema;
    return str_is(name, "probe");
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
    assert_succeeds(
        run, walk_agenda(run, agenda, (WalkTerms){.request = &everything, .take_turn = converge}, &outcome));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_added_steps_come_between_their_generator_and_what_follows_it),
        cmocka_unit_test(test_a_change_of_an_added_step_refreshes_the_subscribers_of_its_generator),
        cmocka_unit_test(test_a_failed_added_step_holds_back_what_follows_and_fails_its_class),
        cmocka_unit_test(test_a_faulty_addition_fails_its_generator_and_adds_nothing),
        cmocka_unit_test(test_a_generator_that_is_put_off_takes_its_additions_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
