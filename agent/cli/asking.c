#include "cli/asking.h"
#include "base/log.h"
#include "daemon/report.h"
#include "daemon/socket.h"

#include <errno.h>
#include <string.h>

const Option asking_options[] = {
    {"user", .help = "Ask after your own agent and applies, not the system's."},
    {0},
};

int asking_config(Run *run, const Args *args, const Config **ret_config)
{
    const char *path = args_text(args, "config");
    bool own = args_flag(args, "user") || (path && strcmp(path, CONFIG_DEFAULT_PATH) != 0);
    return config_load(run, path, own ? CONFIG_FOR_CALLER : CONFIG_FOR_SYSTEM, ret_config);
}

int asking_state(Run *run, const Config *config, StateUse use, State **ret_state)
{
    int found = state_open_existing(run, config, use, ret_state);
    if (found == 0)
        return error_set(run, NO_POS, "no agent has kept any state in '%s' (see --config and --user)",
                         config->paths.state);
    TRY(found);
    report_prepare(run, *ret_state);
    return 0;
}

/* A file that sets paths.state and not socket.path must not get its answers from the system's daemon. */
static bool is_another_agent(const Config *config, const json_t *status)
{
    return strcmp(config->socket.path, CONFIG_DEFAULT_SOCKET) == 0 && config->path &&
           strcmp(config->path, CONFIG_DEFAULT_PATH) != 0 &&
           !str_is(json_str(json_object_get(status, "state_directory")), config->paths.state);
}

int asking_status(Run *run, const Config *config, json_t **ret_status)
{
    json_auto_t *call = json_pack("{s:s}", "method", "status");
    json_auto_t *status = NULL;
    const Error *unreached = NULL;
    if (socket_call(run, config->socket.path, call, ASKING_TIMEOUT_MS, &status) < 0) {
        if (run->error->errnum != ENOENT && run->error->errnum != ECONNREFUSED)
            return -1;
        unreached = error_take(run);
    } else if (!is_another_agent(config, status)) {
        *ret_status = json_incref(status);
        return 0;
    }

    State *state;
    if (asking_state(run, config, STATE_TO_READ, &state) == 0)
        return report_status(run, state, ret_status);
    if (!unreached)
        return -1;
    return error_set(run, NO_POS, "%.*s, and %.*s", STR_ARG(error_message(run, unreached)),
                     STR_ARG(error_message(run, run->error)));
}

const char *asking_text(Run *run, const json_t *object, const char *name, const char *absent)
{
    const json_t *value = json_object_get(object, name);
    if (!value || json_is_null(value))
        return absent;
    return log_clean(run, json_is_string(value) ? json_str(value) : json_to_str(run, value, 0)).ptr;
}
