/* Seeded random histories of requests, runs, crashes, waivers and reboots. After each event the real store
 * must agree with a model, which keeps a plain list of what happened and reads the rules off it. */
#include "base/io.h"
#include "base/path.h"
#include "state/alarm.h"
#include "state/requests/lifecycle.h"
#include "state/requests/owed_classes.h"
#include "state/requests/queue.h"
#include "unit.h"

#define SEEDS 20
#define EVENTS_PER_SEED 200
#define CLASSES 3

static const char *const class_names[CLASSES] = {"alpha", "beta", "gamma"};
static const char *const folders[] = {"/data/one", "/data/two"};

typedef enum HappeningKind { ASKED, TAKEN_UP, ENDED, CUT_SHORT, WAIVED, WITHDRAWN } HappeningKind;

/* Times are places in the list. Sets of classes are bit masks. */
typedef struct Happening {
    HappeningKind kind;
    unsigned classes;
    int folder, boot, uuid;
    bool reboot_required;
    int64_t request;
    bool came_before_boot; /* The same request did. */
    /* Of an end. */
    size_t began;
    unsigned failed;
    bool whole;
} Happening;

typedef struct World {
    Run run;
    State *state;
    uint64_t random;
    int boot, target, applied;
    VEC(Happening) past;
    int64_t open_run; /* Or 0. */
    Happening running;
    size_t changes; /* Of the alarm, between raised and clear. */
    bool raised;
    bool has_fleet; /* Whose requests may be withdrawn. */
    size_t withdrawals;
} World;

typedef enum Verdict { NEVER_ASKED, OWED, MET, MET_BUT_DISPLACED, LET_OFF } Verdict;

static unsigned pick(World *world, unsigned bound)
{
    world->random = world->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(world->random >> 33) % bound;
}

/* What the model knows of one class. */
typedef struct Class {
    Verdict verdict;
    Happening asked;
    size_t owed_from;
    bool wants_reboot;
    int first_success; /* The boot; or 0. */
} Class;

static void owe(Class *class, size_t time)
{
    class->wants_reboot &= class->verdict == OWED;
    class->verdict = OWED;
    class->owed_from = time;
}

static void model_end(Class *class, const Happening *end, bool failed, size_t time)
{
    bool is_met = class->verdict == MET || class->verdict == MET_BUT_DISPLACED;
    bool on_its_data = end->folder == class->asked.folder;
    if (!is_met && class->verdict != OWED)
        return;
    if (!failed && end->whole && on_its_data && end->began > class->owed_from) {
        class->first_success = class->first_success ?: end->boot;
        bool overtaken = end->request && end->request < class->asked.request;
        if (is_met || (!overtaken && (!class->wants_reboot || class->first_success != end->boot)))
            class->verdict = MET;
    } else if (is_met && failed && on_its_data) {
        owe(class, time);
    } else if (is_met && (failed || !on_its_data)) {
        class->verdict = MET_BUT_DISPLACED;
    }
}

static Verdict model_verdict(const World *world, int which)
{
    Class class = {NEVER_ASKED};
    for (size_t time = 0; time < world->past.count; time++) {
        const Happening *event = &world->past.items[time];
        if (!(event->classes & (1U << which)))
            continue;
        if (event->kind == ASKED) {
            owe(&class, time);
            class.asked = *event;
            class.wants_reboot |= event->reboot_required;
            if (event->reboot_required && !event->came_before_boot)
                class.first_success = 0;
        } else if (event->kind == TAKEN_UP && (class.verdict == MET || class.verdict == MET_BUT_DISPLACED)) {
            owe(&class, class.owed_from);
        } else if (event->kind == WAIVED) {
            class = (Class){LET_OFF};
        } else if (event->kind == CUT_SHORT && class.verdict == MET) {
            class.verdict = MET_BUT_DISPLACED;
        } else if (event->kind == ENDED) {
            model_end(&class, event, event->failed & (1U << which), time);
        }
    }
    return class.verdict;
}

static unsigned model_classes(const World *world, Verdict verdict)
{
    unsigned classes = 0;
    for (int which = 0; which < CLASSES; which++)
        classes |= (unsigned)(model_verdict(world, which) == verdict) << which;
    return classes;
}

static void record(World *world, Happening event)
{
    vec_push(&world->run, &world->past, event);
    world->target = 0;
    FOR_EACH (each, &world->past)
        if (each->kind == ASKED)
            world->target = each->uuid;
    bool raised = model_classes(world, OWED) != 0;
    world->changes += raised != world->raised;
    world->raised = raised;
    if (!raised)
        world->applied = world->target;
}

static StrList names_of(Run *run, unsigned classes)
{
    StrList names = {0};
    for (int which = 0; which < CLASSES; which++)
        if (classes & (1U << which))
            vec_push(run, &names, str_from(class_names[which]));
    return names;
}

static const char *numbered(Run *run, int number)
{
    return number ? text_format(run, "%d", number) : NULL;
}

static Happening random_demand(World *world)
{
    return (Happening){ASKED, 1 + pick(world, (1U << CLASSES) - 1), pick(world, 5) == 0, world->boot,
                       1 + (int)pick(world, 2)};
}

static void send_request(Run *run, World *world)
{
    Happening asked = random_demand(world);
    asked.reboot_required = pick(world, 6) == 0;
    bool seen = false;
    FOR_EACH (event, &world->past) {
        if (event->kind == ASKED && event->request && event->classes == asked.classes &&
            event->uuid == asked.uuid && event->folder == asked.folder &&
            event->reboot_required == asked.reboot_required) {
            seen = true;
            asked.came_before_boot |= event->boot != world->boot;
        }
    }
    unsigned elsewhere = 0;
    FOR_EACH (event, &world->past)
        if (event->kind == ASKED)
            elsewhere = event->folder == asked.folder && event->classes == asked.classes
                            ? elsewhere & ~event->classes
                            : elsewhere | event->classes;
    bool repeat = seen && (model_classes(world, MET) & ~elsewhere & asked.classes) == asked.classes;

    QueueEntry request = {
        .request = {.config_uuid = numbered(run, asked.uuid),
                    .classes = names_of(run, asked.classes),
                    .site.hieradata = folders[asked.folder],
                    .reboot_required = asked.reboot_required},
        .config_dict = text_format(run, "%u %d %d", asked.classes, asked.folder, asked.reboot_required),
        .delivery.transport = "test"};
    /* A newer request keeps a wish for a reboot, even that of one that is withdrawn. */
    if (world->has_fleet && !asked.reboot_required && pick(world, 4))
        request.request.signer = request.delivery.context = "a fleet's";
    Acceptance acceptance;
    assert_succeeds(run, queue_accept(run, world->state, &request, numbered(run, world->boot), &acceptance));
    assert_int_equal(acceptance, repeat ? ACCEPTED_REPEAT : ACCEPTED_NEW);
    asked.request = request.request.number;
    request.state = REQUEST_APPLIED;
    if (repeat)
        assert_succeeds(run, queue_end(run, world->state, &request));
    else
        record(world, asked);
}

static void begin_run(Run *run, World *world)
{
    QueueEntry request = {0};
    Happening event = random_demand(world);
    bool manual = pick(world, 3) == 0 || queue_first(run, world->state, &request) == 0;
    bool with_uuid = manual && pick(world, 4) == 0;
    FOR_EACH (earlier, &world->past)
        if (!manual && earlier->kind == ASKED && earlier->request == request.request.number)
            event = *earlier;
    event.kind = manual ? ASKED : TAKEN_UP;
    event.boot = world->boot;

    Request start = {.classes = names_of(run, event.classes),
                     .site.hieradata = folders[event.folder],
                     .number = event.request,
                     .config_uuid = with_uuid || !manual ? numbered(run, event.uuid) : NULL};
    AUTO_CLOSE int log_fd = -1;
    if (!manual)
        assert_succeeds(run, queue_begin(run, world->state, &request.request, NULL));
    assert_succeeds(run, lifecycle_begin(run, world->state, &start, numbered(run, world->boot),
                                         &world->open_run, &log_fd));
    if (!manual || with_uuid)
        record(world, event);
    world->running = event;
    world->running.began = world->past.count;
}

static void end_request(Run *run, World *world)
{
    world->open_run = 0;
    QueueEntry request = {.request.number = world->running.request, .state = REQUEST_FAILED, .run = 1};
    if (request.request.number)
        assert_succeeds(run, queue_end(run, world->state, &request));
}

static void finish_run(Run *run, World *world)
{
    Happening event = world->running;
    unsigned failed = pick(world, 4) ? 0 : event.classes & pick(world, 1U << CLASSES);
    /* It may include more than was asked for. */
    unsigned included = event.classes | (pick(world, 4) ? 0 : pick(world, 1U << CLASSES));
    RunEnd end = {
        .summary = {.failure = failed ? STR("a step failed") : STR(""), .inputs = "always the same"},
        .has_started = true,
        .counts_for_alarm = pick(world, 8) != 0};
    for (int which = 0; which < CLASSES; which++) {
        bool broke = failed & (1U << which);
        if (included & (1U << which))
            vec_push(
                run, &end.classes,
                (ClassResult){str_from(class_names[which]), !broke, broke ? STR("Exec[x]: broke") : STR("")});
    }
    assert_succeeds(run, lifecycle_finish(run, world->state, world->open_run, &end));
    event.kind = ENDED;
    event.classes = included;
    event.failed = failed;
    event.whole = end.counts_for_alarm;
    record(world, event);
    end_request(run, world);
}

static void crash(Run *run, World *world)
{
    state_disconnect(world->state);
    world->boot += (int)pick(world, 2);
    assert_succeeds(run, lifecycle_recover(run, world->state, true, NULL));
    if (!world->open_run)
        return;
    record(world, (Happening){CUT_SHORT, world->running.classes});
    end_request(run, world);
}

static void waive(Run *run, World *world)
{
    int which = (int)pick(world, CLASSES);
    bool owed = model_verdict(world, which) == OWED;
    assert_int_equal(owed_waive(run, world->state, str_from(class_names[which]), STR("why"), "me", false),
                     owed);
    if (owed)
        record(world, (Happening){WAIVED, 1U << which});
}

/* The model simply forgets that the request came. */
static void withdraw(Run *run, World *world)
{
    QueueEntries open;
    assert_succeeds(run, queue_list(run, world->state, &open));
    QueueEntry *entry = open.count ? &open.items[pick(world, (unsigned)open.count)] : NULL;
    if (!entry || !entry->request.signer)
        return;
    assert_int_equal(queue_has_begun(run, world->state, entry), entry->state == REQUEST_RUNNING);
    if (entry->state == REQUEST_RUNNING)
        return;
    entry->state = REQUEST_CANCELLED;
    assert_succeeds(run, queue_end(run, world->state, entry));
    assert_int_equal(queue_begin(run, world->state, &entry->request, NULL), -1);
    error_take(run);
    FOR_EACH (event, &world->past)
        if (event->kind == ASKED && event->request == entry->request.number)
            *event = (Happening){WITHDRAWN};
    record(world, (Happening){WITHDRAWN});
    world->withdrawals++;
}

static void compare(Run *run, World *world)
{
    OwedSummary summary;
    json_auto_t *alarms = NULL;
    assert_succeeds(run, owed_summary(run, world->state, &summary));
    assert_succeeds(run, alarm_list(run, world->state, &alarms));
    StrList owed = {0}, expected = names_of(run, model_classes(world, OWED));
    FOR_EACH (which, &summary.owed) {
        vec_push(run, &owed, which->name);
        assert_true(
            str_contains(json_str(json_object_get(json_array_get(alarms, 0), "reason_text")), which->name));
    }
    str_list_sort(&owed);
    assert_str(run, str_join(run, &owed, STR(" ")), str_c(run, str_join(run, &expected, STR(" "))));
    assert_int_equal(json_array_size(alarms), world->raised);
    assert_true(str_equal(str_from(summary.config_target), str_from(numbered(run, world->target))));
    assert_true(str_equal(str_from(summary.config_applied), str_from(numbered(run, world->applied))));
    assert_int_equal(alarm_has_news(run, world->state), world->changes);
}

static void test_random_histories_follow_the_rules(UNUSED void **unused)
{
    size_t changes = 0, withdrawals = 0;
    for (int seed = 1; seed <= 2 * SEEDS; seed++) {
        World world = {.random = (uint64_t)seed, .boot = 1, .has_fleet = seed > SEEDS};
        Run *own = &world.run;
        Source source = {path_join(own, path_absolute(own, "."), "agent.conf"),
                         str_format(own, "paths = {state = \"%d\"}; alarms = {command = [\"true\"]};", seed)};
        const Config *config;
        assert_succeeds(own, config_parse(own, &source, CONFIG_FOR_CALLER, &config));
        assert_succeeds(own, state_open(own, config, &world.state));

        for (int step = 0; step < EVENTS_PER_SEED; step++) {
            AUTO_RUN Run run = {0};
            AUTO_ROLLBACK Transaction without_waiting = {0};
            unsigned choice = pick(&world, world.has_fleet ? 24 : 20);
            if (choice == 0)
                crash(&run, &world);
            assert_succeeds(&run, state_begin(&run, world.state, STATE_LAZY, &without_waiting));
            if (choice == 1)
                waive(&run, &world);
            else if (choice >= 20)
                withdraw(&run, &world);
            else if (choice > 1)
                (choice < 6 ? send_request : world.open_run ? finish_run : begin_run)(&run, &world);
            assert_succeeds(&run, state_commit(&run, &without_waiting));
            compare(&run, &world);
        }
        changes += world.changes;
        withdrawals += world.withdrawals;
        run_done(own);
    }
    assert_true(changes > (size_t)4 * SEEDS);
    assert_true(withdrawals > (size_t)4 * SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_histories_follow_the_rules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
