#include "base/clock.h"
#include "base/log.h"
#include "cli/fleet/rollout.h"
#include "request/names.h"

#include "wire/field.h"

#define DEFAULT_TIMEOUT_MS ((int64_t)10 * 60 * 1000)
#define DEFAULT_LIFETIME_MS (7 * DAY_MS)
#define DURATION_MS_MAX (FLEET_REQUEST_LIFETIME_DAYS_MAX * DAY_MS)
/* Nobody reads a plan after the wait is over. This much more allows for a host whose clock is ahead. */
#define DRY_RUN_GRACE_MS ((int64_t)5 * 60 * 1000)

static const Option fanout_options[] = {
    {"class", .value = "NAME...", .help = "The classes to apply."},
    {"config-uuid", .value = "UUID",
     .help = "The configuration's name; hosts that have it already count as done."},
    {"batch", .value = "N", .help = "Roll out in waves of N hosts."},
    {"max-failures", .value = "N",
     .help = "Start no further wave once more than N hosts have failed; 0 by default."},
    {"timeout", .value = "TIME", .help = "How long to wait for each wave, as 90, 90s or 5m; 10m by default."},
    {"expires", .value = "TIME",
     .help = "How long a host that is down may still take the request; 7d by default."},
    {"dry-run", .help = "Change nothing, and show each host's plan.", "noop"},
    {"reboot-required", .help = "Keep each host's alarm until the classes succeed after a reboot."},
    {"standing", .value = "NAME",
     .help = "Stay in force, for hosts that come to match too, until withdrawn."},
    {"withdraw", .value = "NAME", .help = "End a standing request."},
    {"verbose", 'v', .help = "Say more about the broker, and about records that are passed over."},
    {0},
};

static bool read_duration(Run *run, const Args *args, const char *name, int64_t *ms)
{
    static const struct {
        const char *suffix;
        int64_t ms;
    } units[] = {{"", 1000}, {"s", 1000}, {"m", DAY_MS / 24 / 60}, {"h", DAY_MS / 24}, {"d", DAY_MS}};
    Str text = str_from(args_text(args, name));
    if (!args_flag(args, name))
        return true;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        Str suffix = str_from(units[i].suffix);
        int64_t count;
        if (str_ends_with(text, suffix) &&
            str_to_int(str_slice(text, 0, text.len - suffix.len), 10, &count) && count > 0 &&
            count <= DURATION_MS_MAX / units[i].ms) {
            *ms = count * units[i].ms;
            return true;
        }
    }
    args_refuse(run, args, "--%s takes a time such as 90s, 5m, 12h or 7d, of %d days at most, not '%s'", name,
                FLEET_REQUEST_LIFETIME_DAYS_MAX, text.ptr);
    return false;
}

/* Refuses `option` beside any of the others, whose list ends with NULL. */
static bool check_alone(Run *run, const Args *args, const char *option, const char *const *others)
{
    for (; args_flag(args, option) && *others; others++) {
        if (args_flag(args, *others)) {
            args_refuse(run, args, "--%s does not go with --%s", option, *others);
            return false;
        }
    }
    return true;
}

/* By the hosts' own rules, so that a slip of the keyboard is one message here and not one from each. */
static int read_work(Run *run, const Args *args, FleetRequest *sent)
{
    StrList names = args_names(run, args, "class");
    if (!names.count)
        return args_refuse(run, args, "name a class with --class");
    sent->request.config_uuid = args_text(args, "config-uuid") ?: name_make_config_uuid(run);
    if (!name_is_identifier(str_from(sent->request.config_uuid)))
        return args_refuse(run, args, "--config-uuid takes letters, digits and hyphens, such as a UUID");
    FOR_EACH (name, &names) {
        if (!name_is_class(*name))
            return args_refuse(run, args, "'%s' is not the name of a class", name->ptr);
        vec_push(run, &sent->request.classes, name_of_class(run, *name));
    }
    return EXIT_OK;
}

static int read_rollout(Run *run, const Args *args, Rollout *rollout)
{
    FleetRequest *sent = &rollout->sent;
    *rollout = (Rollout){.lifetime_ms = DEFAULT_LIFETIME_MS, .timeout_ms = DEFAULT_TIMEOUT_MS};
    *sent = (FleetRequest){.id = wire_random_id(run),
                           .request = {.reboot_required = args_flag(args, "reboot-required"),
                                       .dry_run = args_flag(args, "dry-run")},
                           .standing = args_text(args, "standing")};
    if (read_work(run, args, sent) != EXIT_OK || view_read_target(run, args, &sent->target) != EXIT_OK ||
        !args_integer(run, args, "batch", 1, INT32_MAX, &rollout->batch) ||
        !args_integer(run, args, "max-failures", 0, INT32_MAX, &rollout->max_failures) ||
        !read_duration(run, args, "timeout", &rollout->timeout_ms) ||
        !read_duration(run, args, "expires", &rollout->lifetime_ms) ||
        !check_alone(run, args, "standing", (const char *[]){"batch", "max-failures", "expires", NULL}))
        return EXIT_USAGE;
    if (sent->standing && !fleet_name_is_valid(str_from(sent->standing), STANDING_NAME_SIZE_MAX))
        return args_refuse(run, args, "--standing takes a name of up to %d letters, digits, '.', '-' and '_'",
                           STANDING_NAME_SIZE_MAX);
    if (args_flag(args, "max-failures") && !rollout->batch)
        log_warning(run, "without --batch all hosts apply at once, and --max-failures can stop none");
    if (sent->request.dry_run) {
        sent->standing = NULL;
        rollout->lifetime_ms = MIN_OF(rollout->timeout_ms + DRY_RUN_GRACE_MS, DURATION_MS_MAX);
    }
    return EXIT_OK;
}

/* Later than the one that it replaces, whatever the operators' clocks say. */
static int64_t next_issue_time(const View *view, const char *name)
{
    const FleetRequest *earlier = map_get(&view->standing, str_from(name));
    int64_t now = clock_wall_ms();
    return earlier ? MAX_OF(now, earlier->issued_ms + 1) : now;
}

static int withdraw(Run *run, const Args *args, const char *name)
{
    static const char *const others[] = {"class",    "standing",    "dry-run", "personality", "host",
                                         "selector", "config-uuid", "batch",   NULL};
    View *view;
    if (!check_alone(run, args, "withdraw", others))
        return EXIT_USAGE;
    TRY(view_open(run, args, true, &view));
    const FleetRequest *standing = map_get(&view->standing, str_from(name));
    if (!standing)
        return error_set(run, NO_POS,
                         "no key of trusted_keys has signed a standing request '%s'; see 'agent fleet'",
                         name);
    if (!key_equal(&view->key->public_key, &standing->signer))
        TRY(view_check_key(view));

    FleetRequest sent = *standing;
    sent.id = wire_random_id(run);
    sent.issued_ms = next_issue_time(view, name);
    sent.withdrawn = true;
    sent.site = (Shipment){0};
    TRY(view_publish(view, stream_of_standing(run, view->roster.fleet), fleet_request_kind(&sent),
                     fleet_request_to_json(run, &sent), NULL));
    TRY(view_catch_up(view));
    json_auto_t *result = json_pack("{s:s, s:b}", "standing", name, "withdrawn", true);
    return args_flag(args, "json") ? json_print(run, result)
                                   : cli_print(run, "The standing request %s is withdrawn\n", name);
}

static int fanout_main(Run *run, const Args *args)
{
    if (args_flag(args, "withdraw"))
        return withdraw(run, args, args_text(args, "withdraw"));
    Rollout *rollout = NEW(run, Rollout);
    FleetRequest *sent = &rollout->sent;
    if (read_rollout(run, args, rollout) != EXIT_OK)
        return EXIT_USAGE;
    TRY(view_open(run, args, true, &rollout->view));
    TRY(rollout_prepare(run, rollout));

    size_t count = rollout->hosts.count;
    const char *target = target_text(run, &sent->target);
    if (!count && !sent->standing)
        return error_set(run, NO_POS,
                         "no host matches (%s); 'agent fleet' lists the hosts, and --standing "
                         "would wait for one",
                         target);
    if (!count)
        TRY(view_check_key(rollout->view));
    if (sent->standing)
        sent->issued_ms = next_issue_time(rollout->view, sent->standing);
    if (count)
        log_notice(run, "%s %s as config %s on %zu host%s (%s)",
                   sent->request.dry_run ? "Planning" : "Applying",
                   str_join(run, &sent->request.classes, STR(", ")).ptr, sent->request.config_uuid, count,
                   count == 1 ? "" : "s", target);
    TRY(rollout_carry_out(run, rollout));
    if (!count)
        log_warning(run, "the standing request %s is in force, but matches no host yet (%s)", sent->standing,
                    target);
    TRY(rollout_print(run, rollout, args_flag(args, "json")));
    return rollout_count_successes(rollout) == count ? EXIT_OK : EXIT_FAILED;
}

static const CliCommand fanout_command = {
    .name = "fanout",
    .synopsis = "--class NAME... [--personality NAME] [--host NAME] [--selector KEY=VALUE]",
    .summary = "Apply classes on the hosts of a fleet.",
    .options = {fanout_options, target_options, key_options},
    .reports = true,
    .main = fanout_main,
};
REGISTER(commands, fanout_command);
