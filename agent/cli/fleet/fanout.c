/* The options of `agent fanout`, and which of them go together. */
#include "cli/fleet/fanout.h"
#include "cli/fleet/standing.h"

static const Option fanout_options[] = {
    {"class", .value = "NAME...", .help = "The classes to apply."},
    {"site", .value = "DIR|FILE", .help = "Send this site to the hosts, and apply on it."},
    {"allow-plain-secrets", .help = "Send the site though it has secrets that are not encrypted."},
    {"no-class-check", .help = "Send classes that the site does not define, such as the hosts' own."},
    {"config-uuid", .value = "UUID",
     .help = "The configuration's name; hosts that have it already count as done."},
    {"force",
     .help = "Apply the classes though they are in place. With --rollback, undo over later changes."},
    {"batch", .value = "N", .help = "Roll out in waves of N hosts."},
    {"max-failures", .value = "N",
     .help = "Start no further wave once more than N hosts have failed; 0 by default."},
    {"health", .value = "CLASS...", .help = "End a wave only when its hosts pass these classes."},
    {"soak", .value = "TIME", .help = "How long they must keep passing; one check by default."},
    {"rollback-on-failure", .help = "If the rollout fails, undo it on the hosts that were sent it."},
    {"timeout", .value = "TIME", .help = "How long to wait for each wave, as 90, 90s or 5m; 10m by default."},
    {"expires", .value = "TIME",
     .help = "How long a host that is down may still take the request; 7d by default."},
    {"dry-run", .help = "Change nothing, and show each host's plan.", "noop"},
    {"save-plan", .value = "FILE", .help = "With --dry-run: keep what it shows, for --plan."},
    {"plan", .value = "FILE", .help = "Apply exactly this plan. A host on which anything has moved refuses."},
    {"reboot-required", .help = "Keep each host's alarm until the classes succeed after a reboot."},
    {"standing", .value = "NAME",
     .help = "Stay in force, for hosts that come to match too, until withdrawn."},
    {"withdraw", .value = "NAME", .help = "End a standing request."},
    {"cancel", .value = "UUID", .help = "Withdraw this rollout from the hosts that have not begun it."},
    {"rollback", .value = "UUID",
     .help = "Undo this rollout, and take its hosts back to their earlier site."},
    {"waive", .value = "CLASS...", .help = "Stop holding these classes against the hosts."},
    {"reason", .value = "TEXT", .help = "Why they are waived."},
    {"verbose", 'v', .help = "Say more about the broker, and about records that are passed over."},
    {0},
};

static int withdraw(Run *run, const Args *args)
{
    const char *name = args_text(args, "withdraw");
    View *view;
    TRY(view_open(run, args, true, &view));
    TRY(standing_withdraw(run, view, name));
    json_auto_t *result = json_pack("{s:s, s:b}", "standing", name, "withdrawn", true);
    return args_flag(args, "json") ? json_print(run, result)
                                   : cli_print(run, "The standing request %s is withdrawn\n", name);
}

#define TARGETING "personality host selector "
#define WORK "class site allow-plain-secrets no-class-check config-uuid dry-run reboot-required timeout "
#define WAVES "force batch max-failures health soak rollback-on-failure expires"

/* The first whose option is given is the one that runs. */
static const struct {
    const char *option;
    int (*main)(Run *run, const Args *args);
    const char *companions; /* The other options that it takes. */
} modes[] = {
    {"withdraw", withdraw, "timeout expires max-failures reboot-required"},
    {"cancel", fanout_cancel, "timeout"},
    {"rollback", fanout_rollback, TARGETING "force batch max-failures health soak timeout expires"},
    {"waive", fanout_waive, TARGETING "reason batch max-failures timeout expires"},
    {"plan", fanout_apply,
     TARGETING "class site allow-plain-secrets no-class-check config-uuid timeout " WAVES},
    {"standing", fanout_apply, TARGETING WORK},
    {"class", fanout_apply, TARGETING WORK "save-plan " WAVES},
    {"site", fanout_apply, TARGETING WORK "save-plan " WAVES},
};

/* An option that was passed over could make a dry run a real one, or widen a target. */
static int check_companions(Run *run, const Args *args, const char *mode, const char *companions)
{
    const Option *const tables[] = {fanout_options, target_options};
    StrList allowed = str_split(run, str_format(run, "%s %s verbose", mode, companions), STR(" "));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Option *option = tables[i]; option->name; option++)
            if (args_flag(args, option->name) && !str_list_has(&allowed, str_from(option->name)))
                return args_refuse(run, args, "--%s does not go with --%s", mode, option->name);
    if (args_list(run, args, "cancel").count > 1 || args_list(run, args, "rollback").count > 1)
        return args_refuse(run, args, "--%s takes one rollout at a time", mode);
    return EXIT_OK;
}

static int fanout_main(Run *run, const Args *args)
{
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!args_flag(args, modes[i].option))
            continue;
        if (check_companions(run, args, modes[i].option, modes[i].companions) != EXIT_OK)
            return EXIT_USAGE;
        return modes[i].main(run, args);
    }
    return args_refuse(run, args, "name a class with --class");
}

static const CliCommand fanout_command = {
    .name = "fanout",
    .synopsis = "--class NAME... [--personality NAME] [--host NAME] [--selector KEY=VALUE]",
    .summary = "Apply classes on the hosts of a fleet, or take a rollout back.",
    .options = {fanout_options, target_options, key_options},
    .reports = true,
    .main = fanout_main,
};
REGISTER(commands, fanout_command);
