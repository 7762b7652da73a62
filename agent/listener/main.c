/* agent-listener parses what clients of the socket send. It has no privilege, no files and no descriptor of
 * any client: the supervisor hands it one line, and gets one typed message back. */
#include "base/log.h"
#include "ipc/confine.h"
#include "ipc/protocol.h"

#include <unistd.h>

/* 1, or 0 once the supervisor has gone. */
static int answer_line(Run *run, Channel *channel)
{
    Str line;
    int found = channel_wait_line(run, channel, -1, &line);
    if (found <= 0)
        return found;
    json_auto_t *message = protocol_translate(run, line);
    TRY(channel_send(run, channel, message));
    return 1;
}

int main(int argc, char **argv)
{
    Run run = {0};
    Channel channel;
    int result = confine_child(&run, argc, argv, NULL, &channel) < 0 ? -1 : 1;
    while (result > 0) {
        run_done(&run);
        result = answer_line(&run, &channel);
    }
    if (result < 0)
        log_write(&run, LOG_AT_ERROR, "agent-listener: %.*s", STR_ARG(error_message(&run, run.error)));
    /* Exit handlers may make calls that the filter forbids. */
    _exit(result < 0);
}
