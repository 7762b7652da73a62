/* The timers of `converge`. Each queues an errand, unless its last one has not ended. When each is next due
 * is stored, so that a restart or a reload neither brings a run forward nor puts it off. lifecycle.c makes
 * the classes of a run that fails owed. */
#include "base/clock.h"
#include "base/log.h"
#include "daemon/extension.h"
#include "daemon/loop.h"
#include "request/names.h"
#include "state/cells.h"
#include "state/requests/owed_classes.h"

#include <inttypes.h>
#include <sodium.h>

#define SETTING "converge_due"

typedef struct Timer {
    const ConvergeConfig *config;
    StrList classes; /* As a request has them. */
    int64_t due_ms;  /* Wall time. */
    Event event;
} Timer;

static struct {
    Supervisor *supervisor;
    Run memory;
    VEC(Timer) timers;
} converger;

/* A timer whose settings have changed is a new one. */
static const char *key_of(Run *run, const Timer *timer)
{
    const ConvergeConfig *config = timer->config;
    return text_format(run, "%" PRId64 " %" PRId64 " %s", config->every, config->splay,
                       str_c(run, cells_join(run, &config->classes)));
}

static int store_times(Run *run)
{
    json_auto_t *times = json_object();
    FOR_EACH (timer, &converger.timers)
        json_object_set_new(times, key_of(run, timer), json_integer(timer->due_ms));
    return state_set(run, supervisor_state(converger.supervisor), SETTING,
                     json_to_str(run, times, JSON_COMPACT).ptr);
}

static void set_timer(Timer *timer, int64_t delay_ms)
{
    timer->due_ms = clock_wall_ms() + delay_ms;
    loop_after(&timer->event, delay_ms);
}

static int enqueue(Run *run, State *state, const Timer *timer)
{
    QueueEntries entries;
    TRY(queue_list(run, state, &entries));
    FOR_EACH (entry, &entries)
        if (entry->request.purpose == PURPOSE_CONVERGE &&
            str_equal(cells_join(run, &entry->request.classes), cells_join(run, &timer->classes)))
            return 0;

    /* On a host with two personalities, the first may not be the one that the class was requested with. */
    Demand demand = {0};
    TRY(demands_get(run, state, owed_names(run, state_config(state), &timer->classes, NULL).items[0],
                    &demand));
    QueueEntry entry = {.request = {.purpose = PURPOSE_CONVERGE,
                                    .classes = timer->classes,
                                    .site.personality = demand.origin.personality},
                        .delivery.transport = "converge"};
    return supervisor_enqueue(run, converger.supervisor, &entry);
}

static int store_turn(Run *run, const Timer *timer)
{
    State *state = supervisor_state(converger.supervisor);
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(store_times(run));
    TRY(enqueue(run, state, timer));
    return state_commit(run, &transaction);
}

static int on_due(Run *run, void *data)
{
    Timer *timer = data;
    set_timer(timer, timer->config->every);
    int result = store_turn(run, timer);
    supervisor_set_waiting(converger.supervisor, "a chance to converge",
                           result < 0 ? error_message(run, run->error).ptr : NULL);
    return result < 0 ? error_wrap(run, NO_POS, "cannot converge") : 0;
}

/* One may fail before it has a run. */
static int on_request_ending(Run *run, Supervisor *supervisor, const QueueEntry *entry, UNUSED Str plan)
{
    const Request *request = &entry->request;
    if (request->purpose != PURPOSE_CONVERGE || entry->state != REQUEST_FAILED || entry->run)
        return 0;
    return owed_renew(run, supervisor_state(supervisor), request,
                      origin_of(run, supervisor_config(supervisor), &request->site), entry->reason);
}

static void stop(UNUSED Supervisor *supervisor)
{
    FOR_EACH (timer, &converger.timers)
        loop_cancel(&timer->event);
    converger.timers = (typeof(converger.timers)){0};
    run_done(&converger.memory);
}

/* A time that is too far off is from before the clock was set. */
static int64_t first_delay(const ConvergeConfig *config, int64_t stored_ms)
{
    int64_t delay_ms = stored_ms - clock_wall_ms();
    if (delay_ms > 0 && delay_ms <= MAX_OF(config->every, config->splay))
        return delay_ms;
    uint64_t random;
    randombytes_buf(&random, sizeof random);
    return (int64_t)(random % (uint64_t)(config->splay + 1));
}

static int configure(Run *run, Supervisor *supervisor, const Config *config)
{
    stop(supervisor);
    converger.supervisor = supervisor;
    supervisor_set_waiting(supervisor, "a chance to converge", NULL);
    if (config->converge.count == 0)
        return 0;
    FOR_EACH (each, &config->converge) {
        bool is_main = str_is(name_of_class(run, each->classes.items[0]), NAME_OF_MAIN_CLASS);
        vec_push(&converger.memory, &converger.timers,
                 (Timer){.config = each,
                         .classes = is_main && each->classes.count == 1 ? (StrList){0} : each->classes});
    }
    const char *text = NULL;
    int result = state_get(run, supervisor_state(supervisor), SETTING, &text);
    json_auto_t *times = text ? json_loads(text, 0, NULL) : NULL;
    FOR_EACH (timer, &converger.timers) {
        timer->event = (Event){.callback = on_due, .data = timer};
        set_timer(timer,
                  first_delay(timer->config, json_integer_value(json_object_get(times, key_of(run, timer)))));
    }
    /* A full disk must not keep the daemon from starting. */
    if (result < 0 || store_times(run) < 0)
        log_error(run, error_take(run));
    return 0;
}

static const Extension converge_extension = {
    .name = "converge", .configure = configure, .stop = stop, .request_ending = on_request_ending};
REGISTER(extensions, converge_extension);
