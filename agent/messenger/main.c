#include "base/log.h"
#include "messenger/allow_list.h"
#include "messenger/messenger.h"
#include "wire/field.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With more than this unread by the agent, the network has to wait. */
#define UNSENT_SIZE_MAX (1 * MIB)

static const Role *const roles[] = {&streams_role, &parcels_role, &sysinv_amqp_role, &sysinv_zeromq_role};

static Channel agent;
static const Role *connected_role;
static json_int_t session;

int messenger_fd(void)
{
    return agent.fd;
}

short messenger_poll_events(void)
{
    return channel_poll_events(&agent);
}

void messenger_tell(Run *run, const char *type, json_t *fields)
{
    json_auto_t *message = fields;
    json_object_set_new(message, "type", json_string(type));
    /* The agent has gone. Whatever it had not acknowledged is still the broker's. */
    if (channel_send(run, &agent, message) < 0)
        _exit(EXIT_SUCCESS);
}

void messenger_notice(Run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Str text = str_vformat(run, format, arguments);
    va_end(arguments);
    messenger_tell(run, "notice", json_pack("{s:o}", "text", json_from_str(run, text)));
}

static void disconnect(void)
{
    if (connected_role)
        connected_role->close();
    connected_role = NULL;
}

static void give_up(Run *run)
{
    json_t *reason = json_from_str(run, error_message(run, error_take(run)));
    disconnect();
    messenger_tell(run, "disconnected", json_pack("{s:I, s:o}", "session", session, "reason", reason));
}

static int connect_as_told(Run *run, const json_t *settings)
{
    disconnect();
    session = field_integer(settings, "session");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(roles[i]->name, field_text(settings, "role")) == 0)
            connected_role = roles[i];
    if (!connected_role)
        return error_set(run, NO_POS, "this messenger has no role '%s'", field_text(settings, "role"));
    TRY(connected_role->open(run, settings));
    messenger_tell(run, "connected", json_pack("{s:I}", "session", session));
    return 0;
}

static void obey(const json_t *message)
{
    AUTO_RUN Run run = {0};
    int result = 0;
    if (strcmp(channel_type(message), "connect") == 0)
        result = connect_as_told(&run, message);
    else if (connected_role)
        result = connected_role->obey(&run, message);
    if (result < 0)
        give_up(&run);
}

/* 1, or 0 once the agent has gone. */
static int serve_once(Run *run)
{
    bool network_first = connected_role && channel_unsent(&agent) < UNSENT_SIZE_MAX;
    if (network_first && connected_role->turn(run) < 0)
        give_up(run);

    struct pollfd wait = {.fd = agent.fd, .events = channel_poll_events(&agent)};
    if (poll(&wait, 1, network_first ? 0 : -1) <= 0)
        return 1;
    if (channel_flush(run, &agent) < 0 || channel_fill(run, &agent) <= 0)
        return 0;
    for (;;) {
        json_auto_t *message = NULL;
        int found = channel_next(run, &agent, &message);
        if (found <= 0)
            return found < 0 ? -1 : 1;
        obey(message);
    }
}

int main(int argc, char **argv)
{
    Run run = {0};
    load_resolver();
    int status = confine_child(&run, argc, argv, allow_messaging_calls, &agent) < 0 ? -1 : 1;
    while (status > 0) {
        run_done(&run);
        status = serve_once(&run);
    }
    if (status < 0)
        log_error(&run, run.error);
    /* The libraries' exit handlers would need calls that are not on the allow-list. */
    _exit(status < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
