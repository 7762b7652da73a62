#include "base/log.h"
#include "cli/fleet/log.h"
#include "cli/fleet/overview.h"
#include "cli/fleet/table.h"
#include "wire/envelope.h"
#include "wire/field.h"

static const Option fleet_options[] = {
    {"log", .value = "HOST",
     .help = "Print that host's log of RUN, or of its latest run. It takes a key of admin_keys."},
    {"forget", .value = "NAME",
     .help = "Drop a host that is gone for good, or the old key of one that was reinstalled."},
    {"verbose", 'v', .help = "Say more about the broker, and about records that are passed over."},
    {0},
};

static int list(Run *run, const Args *args, const Target *target)
{
    View *view;
    Overview overview;
    TRY(view_open(run, args, false, &view));
    TRY(overview_read(run, view, target, &overview));
    if (view->unverified_standing)
        log_warning(
            run,
            "%zu record%s of standing requests not shown: the signer is not in trusted_keys or admin_keys",
            view->unverified_standing, view->unverified_standing == 1 ? "" : "s");
    return args_flag(args, "json") ? overview_print_json(run, &overview)
                                   : overview_print_text(run, &overview);
}

/* The host is told too, so that one which is still alive joins again and is not silently left out. */
static int forget(Run *run, const Args *args, const char *name)
{
    View *view;
    TRY(view_open(run, args, true, &view));
    const char *fleet = view->roster.fleet;
    if (!roster_find(&view->roster, str_from(name)))
        return error_set(run, NO_POS, "the fleet has no host '%s'", name);
    TRY(view_check_key(view));

    json_auto_t *payload = json_pack("{s:s, s:s}", "id", wire_random_id(run), "host", name);
    TRY(view_publish(view, stream_of_hosts(run, fleet), KIND_FORGET, json_incref(payload), NULL));
    TRY(view_catch_up(view));
    TRY(view_publish(view, stream_of_requests(run, fleet), KIND_FORGET, json_incref(payload), NULL));
    TRY(view_catch_up(view));
    json_auto_t *result = json_pack("{s:s, s:b}", "host", name, "forgotten", true);
    return args_flag(args, "json")
               ? json_print(run, result)
               : table_print_wrapped(run, name,
                                     STR(" is forgotten; a host that runs under this name joins anew"));
}

static int print_log(Run *run, const Args *args)
{
    for (const Option *option = target_options; option->name; option++)
        if (args_flag(args, option->name))
            return args_refuse(run, args, "--log names its host itself, so --%s does not go with it",
                               option->name);
    if (args_flag(args, "forget"))
        return args_refuse(run, args, "--log and --forget do not go together");
    if (args_list(run, args, "log").count > 1)
        return args_refuse(run, args, "--log takes one host at a time");
    int64_t number = 0;
    const char *given = args->operands.count ? args->operands.items[0] : NULL;
    if (given && (!str_to_int(str_from(given), 10, &number) || number <= 0))
        return args_refuse(run, args, "'%s' is not the number of a run", given);
    return fleet_log(run, args, args_text(args, "log"), number);
}

static int fleet_main(Run *run, const Args *args)
{
    if (args_flag(args, "log"))
        return print_log(run, args);
    if (args->operands.count)
        return args_refuse(run, args, "'%s' is not expected; a run's number goes after --log HOST",
                           args->operands.items[0]);
    Target target;
    if (view_read_target(run, args, &target) != EXIT_OK)
        return EXIT_USAGE;
    const char *name = args_text(args, "forget");
    if (name && args_list(run, args, "forget").count > 1)
        return args_refuse(run, args, "--forget takes one host at a time");
    return name ? forget(run, args, name) : list(run, args, &target);
}

static const CliCommand fleet_command = {
    .name = "fleet",
    .synopsis = "[--personality NAME] [--host NAME] [--selector KEY=VALUE] | --log HOST [RUN]",
    .summary = "List the hosts of a fleet and its standing requests, or print a host's log.",
    .options = {target_options, fleet_options, key_options},
    .operands_max = 1,
    .reports = true,
    .main = fleet_main,
};
REGISTER(commands, fleet_command);
