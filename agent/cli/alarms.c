#include "base/log.h"
#include "cli/asking.h"
#include "request/names.h"
#include "state/alarm.h"
#include "state/metrics/metrics.h"
#include "state/requests/owed_classes.h"
#include "sys/accounts.h"

#include <stdlib.h>
#include <unistd.h>

static const Option alarms_options[] = {
    {"waive", .value = "CLASS",
     .help = "Stop holding this class against the host. It is recorded in the history."},
    {"reason", .value = "TEXT", .help = "Why it is waived."},
    {0},
};

static int waive(Run *run, const Args *args, const Config *config)
{
    const char *user = accounts_user_name(run, getuid()), *behind_sudo = getenv("SUDO_USER");
    if (getuid() == 0 && behind_sudo)
        user = text_format(run, "%s (through sudo)", behind_sudo);

    State *state;
    AUTO_ROLLBACK Transaction transaction = {0};
    StrList classes = args_list(run, args, "waive");
    TRY(asking_state(run, config, STATE_TO_CHANGE, &state));
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    FOR_EACH (name, &classes) {
        int waived = owed_waive(run, state, *name, str_from(args_text(args, "reason")), user, false);
        TRY(waived);
        if (!waived)
            return error_set(run, NO_POS, "the class '%s' is not owed; 'agent status' lists those that are",
                             name_of_class(run, *name).ptr);
    }
    TRY(state_commit(run, &transaction));
    log_notice(run, "Waived %.*s", STR_ARG(str_join(run, &classes, STR(", "))));
    metrics_publish(run, state);
    alarm_notify(run, state);
    return 0;
}

static int alarms_main(Run *run, const Args *args)
{
    if (args_flag(args, "waive") != (str_trim(str_from(args_text(args, "reason"))).len > 0))
        return args_refuse(run, args, "--waive CLASS and --reason TEXT go together");
    const Config *config;
    json_auto_t *status = NULL;
    TRY(asking_config(run, args, &config));
    if (args_flag(args, "waive"))
        TRY(waive(run, args, config));
    TRY(asking_status(run, config, &status));

    const json_t *alarms = json_object_get(status, "alarms"), *alarm;
    if (args_flag(args, "json"))
        return json_print(run, alarms);
    size_t index;
    json_array_foreach (alarms, index, alarm)
        TRY(cli_print(run, "%s  %s  %s  since %s\n    %s\n", asking_text(run, alarm, "alarm_id", ""),
                      asking_text(run, alarm, "severity", ""),
                      asking_text(run, alarm, "entity_instance_id", ""),
                      asking_text(run, alarm, "raised_at", ""), asking_text(run, alarm, "reason_text", "")));
    return json_array_size(alarms) ? EXIT_OK : cli_print(run, "No active alarms\n");
}

static const CliCommand alarms_command = {
    .name = "alarms",
    .synopsis = "[--waive CLASS --reason TEXT]",
    .summary = "List the active alarms, or waive a class that is owed.",
    .options = {alarms_options, asking_options},
    .reports = true,
    .main = alarms_main,
};
REGISTER(commands, alarms_command);
