/* A client's bytes, cut into lines, through the listener's parser and the supervisor's second check. */
#include "base/io.h"
#include "daemon/targeting.h"
#include "ipc/channel.h"
#include "request/names.h"

#include <stdlib.h>
#include <sys/socket.h>

/* Small, so that lines arrive in pieces and some pass the limit. */
#define PIECE_SIZE 97
#define LINE_SIZE_MAX (2 * KIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether the supervisor would take the message. */
static bool check_as_supervisor(Run *run, const json_t *message)
{
    Config config = {.host = {.name = "controller-0", .uuid = "11111111"}};
    vec_push(run, &config.host.personalities, STR("controller"));
    Call call;
    QueueEntry entry = {0};
    const Request *request = &entry.request;
    if (protocol_read_call(run, message, &call) < 0)
        return false;
    if (call.method == METHOD_APPLY &&
        protocol_read_apply(run, call.args, &(Request){0}, &(Addressing){0}) < 0)
        abort();
    /* No root is configured, so no path may be honoured. */
    if (call.method == METHOD_APPLY && targeting_make_entry(run, &config, call.args, 0, &entry) == 0 &&
        (request->site.hieradata || !name_is_identifier(str_from(request->config_uuid))))
        abort();
    FOR_EACH (name, &request->classes)
        if (!name_is_class(*name))
            abort();
    return true;
}

static void try_line(Run *run, Str line)
{
    json_auto_t *message = protocol_translate(run, line);
    Str sent = json_to_str(run, message, JSON_COMPACT);
    json_auto_t *received = json_loadb(sent.ptr, sent.len, JSON_ALLOW_NUL, NULL);
    if (!received || str_contains(sent, STR("\n")))
        abort();
    if (str_is(json_str(json_object_get(received, "type")), "call") != check_as_supervisor(run, received))
        abort();

    /* A listener that has been subverted can send anything. */
    json_auto_t *forged = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, NULL);
    check_as_supervisor(run, forged);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        abort();
    AUTO_CLOSE int client = ends[0];
    CLEANUP(channel_close) Channel channel = {.fd = ends[1]};

    Str unsent = {(const char *)data, size}, unread = unsent, line, expected;
    for (int found = 0; unsent.len && found == 0;) {
        if (io_write_all(&run, client, str_slice(unsent, 0, PIECE_SIZE)) < 0 ||
            channel_fill(&run, &channel) != 1)
            abort();
        unsent = str_skip(unsent, PIECE_SIZE);
        if (unsent.len == 0)
            channel_end_line(&run, &channel);
        while ((found = channel_next_line(&run, &channel, LINE_SIZE_MAX, &line)) > 0) {
            str_cut(unread, STR("\n"), &expected, &unread);
            if (!str_equal(line, expected))
                abort();
            try_line(&run, line);
        }
    }
    return 0;
}
