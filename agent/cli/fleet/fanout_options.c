#include "base/clock.h"
#include "base/log.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/wave.h"
#include "request/names.h"
#include "wire/field.h"

#define DEFAULT_TIMEOUT_MS ((int64_t)10 * 60 * 1000)
#define DEFAULT_LIFETIME_MS (7 * DAY_MS)
#define DURATION_MS_MAX (FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS)

static bool read_duration(Run *run, const Args *args, const char *name, int64_t least, int64_t *ms)
{
    Str text = str_from(args_text(args, name));
    int64_t given;
    if (!args_flag(args, name))
        return true;
    if (clock_read_duration(text, &given) && given >= least && given <= DURATION_MS_MAX) {
        *ms = given;
        return true;
    }
    args_refuse(run, args, "--%s takes a time such as 90s, 5m, 12h or 7d, of %d days at most, not '%s'", name,
                FLEET_REQUEST_LIFETIME_DAYS_MAX, text.ptr);
    return false;
}

int fanout_read_classes(Run *run, const Args *args, const char *option, StrList *ret_classes)
{
    StrList names = args_names(run, args, option), classes = {0};
    if (!names.count)
        return args_refuse(run, args, "name a class with --%s", option);
    FOR_EACH (name, &names) {
        if (!name_is_class(*name))
            return args_refuse(run, args, "'%s' is not the name of a class", name->ptr);
        vec_push(run, &classes, name_of_class(run, *name));
    }
    *ret_classes = classes;
    return EXIT_OK;
}

int fanout_read_rollout(Run *run, const Args *args, Action action, Rollout *ret_rollout)
{
    /* What takes a request back must outlive it. */
    bool takes_back = action == ACTION_CANCEL || action == ACTION_ROLLBACK;
    Rollout rollout = {
        .sent = {.id = wire_random_id(run), .action = action, .force = args_flag(args, "force")},
        .lifetime_ms = takes_back ? DURATION_MS_MAX : DEFAULT_LIFETIME_MS,
        .timeout_ms = action == ACTION_CANCEL ? WAVE_BRIEF_WAIT_MS : DEFAULT_TIMEOUT_MS};
    if (view_read_target(run, args, &rollout.sent.target) != EXIT_OK ||
        !args_integer(run, args, "batch", 1, INT32_MAX, &rollout.batch) ||
        !args_integer(run, args, "max-failures", 0, INT32_MAX, &rollout.max_failures) ||
        !read_duration(run, args, "timeout", 1, &rollout.timeout_ms) ||
        !read_duration(run, args, "expires", 1, &rollout.lifetime_ms) ||
        !read_duration(run, args, "soak", 0, &rollout.soak_ms) ||
        (args_flag(args, "health") && fanout_read_classes(run, args, "health", &rollout.health) != EXIT_OK))
        return EXIT_USAGE;
    if (args_flag(args, "soak") && !rollout.health.count)
        return args_refuse(run, args, "--soak needs --health, which names what the hosts must pass");
    if (args_flag(args, "max-failures") && !rollout.batch && !args_flag(args, "rollback-on-failure"))
        log_warning(run, "without --batch all hosts apply at once, and --max-failures can stop none");
    *ret_rollout = rollout;
    return EXIT_OK;
}

int fanout_check_right(Run *run, const Rollout *rollout)
{
    const View *view = rollout->view;
    FleetRequest sent = rollout->sent;
    sent.signer = view->key->public_key;
    if (!view->trusted.admins.count || fleet_request_check_right(run, &sent, &view->trusted) == 0)
        return 0;
    if (sent.standing)
        return -1;
    log_warning(run, "hosts with this machine's settings will refuse: %s",
                error_message(run, error_take(run)).ptr);
    return 0;
}

int fanout_check_hosts(Run *run, const Rollout *rollout)
{
    if (rollout->hosts.count)
        return 0;
    return error_set(run, NO_POS, "no host matches (%s); 'agent fleet' lists the hosts%s",
                     target_text(run, &rollout->sent.target),
                     rollout->sent.action == ACTION_APPLY ? ", and --standing would wait for one" : "");
}
