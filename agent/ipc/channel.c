#include "ipc/channel.h"
#include "base/clock.h"
#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE (64 * KIB)
/* In memory this field holds the bytes, and on the line their number. */
#define ATTACHMENT "attachment"

static Str bytes_of(const ByteQueue *queue)
{
    return queue->data ? (Str){queue->data + queue->start, queue->end - queue->start} : STR("");
}

static void bytes_drop(ByteQueue *queue, size_t count)
{
    queue->start += count;
    if (queue->start < queue->end)
        return;
    free(queue->data);
    *queue = (ByteQueue){0};
}

static int bytes_add(Run *run, ByteQueue *queue, Str more)
{
    if (more.len == 0)
        return 0;
    if (more.len > queue->capacity - queue->end) {
        Str held = bytes_of(queue);
        size_t capacity = 2 * held.len + more.len;
        char *data = malloc(capacity);
        if (!data)
            return error_errno(run, ENOMEM, "cannot hold a message");
        memcpy(data, held.ptr, held.len);
        free(queue->data);
        *queue = (ByteQueue){data, 0, held.len, capacity};
    }
    memcpy(queue->data + queue->end, more.ptr, more.len);
    queue->end += more.len;
    return 0;
}

void channel_drop_input(Channel *channel)
{
    bytes_drop(&channel->in, bytes_of(&channel->in).len);
    channel->searched = 0;
}

void channel_close(Channel *channel)
{
    fd_close(&channel->fd);
    channel_drop_input(channel);
    bytes_drop(&channel->out, channel_unsent(channel));
}

size_t channel_unsent(const Channel *channel)
{
    return bytes_of(&channel->out).len;
}

short channel_poll_events(const Channel *channel)
{
    return channel_unsent(channel) ? POLLIN | POLLOUT : POLLIN;
}

int channel_flush(Run *run, Channel *channel)
{
    for (Str unsent; (unsent = bytes_of(&channel->out)).len;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(send(channel->fd, unsent.ptr, unsent.len, MSG_DONTWAIT | MSG_NOSIGNAL));
        if (count < 0 && errno == EAGAIN)
            break;
        if (count < 0) {
            int failure = errno;
            bytes_drop(&channel->out, unsent.len);
            return error_errno(run, failure, "cannot send");
        }
        bytes_drop(&channel->out, (size_t)count);
    }
    return 0;
}

static int send_parts(Run *run, Channel *channel, Str line, Str attachment)
{
    if (line.len + attachment.len > CHANNEL_LINE_SIZE_MAX ||
        channel_unsent(channel) > CHANNEL_BACKLOG_SIZE_MAX)
        return error_set(run, NO_POS, "cannot send: the message is too long, or the other end does not read");
    TRY(bytes_add(run, &channel->out, str_concat(run, line, STR("\n"))));
    TRY(bytes_add(run, &channel->out, attachment));
    return channel_flush(run, channel);
}

int channel_send_line(Run *run, Channel *channel, Str line)
{
    return send_parts(run, channel, line, STR(""));
}

int channel_send(Run *run, Channel *channel, const json_t *message)
{
    Str attachment = channel_attachment(message);
    if (!attachment.len)
        return channel_send_line(run, channel, json_to_str(run, message, JSON_COMPACT));
    json_auto_t *head = json_copy((json_t *)message);
    json_object_set_new(head, ATTACHMENT, json_integer((json_int_t)attachment.len));
    return send_parts(run, channel, json_to_str(run, head, JSON_COMPACT), attachment);
}

int channel_fill(Run *run, Channel *channel)
{
    char bytes[READ_SIZE];
    ssize_t count = TEMP_FAILURE_RETRY(recv(channel->fd, bytes, sizeof bytes, MSG_DONTWAIT));
    if (count == 0 || (count < 0 && errno == ECONNRESET))
        return 0;
    if (count < 0)
        return errno == EAGAIN ? 1 : error_errno(run, errno, "cannot receive");
    TRY(bytes_add(run, &channel->in, (Str){bytes, (size_t)count}));
    return 1;
}

int channel_peek_line(Run *run, Channel *channel, size_t size_max, Str *ret_line)
{
    Str held = bytes_of(&channel->in);
    size_t offset = str_find(str_skip(held, channel->searched), STR("\n"));
    channel->searched = offset == STR_NOT_FOUND ? held.len : channel->searched + offset;
    if (channel->searched > size_max)
        return error_set(run, NO_POS, "the line is longer than the limit of %zu KiB", size_max / KIB);
    if (offset == STR_NOT_FOUND)
        return 0;
    *ret_line = str_slice(held, 0, channel->searched);
    return 1;
}

void channel_drop_line(Channel *channel)
{
    bytes_drop(&channel->in, channel->searched + 1);
    channel->searched = 0;
}

int channel_end_line(Run *run, Channel *channel)
{
    Str held = bytes_of(&channel->in);
    return held.len && !str_ends_with(held, STR("\n")) ? bytes_add(run, &channel->in, STR("\n")) : 0;
}

int channel_next_line(Run *run, Channel *channel, size_t size_max, Str *ret_line)
{
    Str line;
    int found = channel_peek_line(run, channel, size_max, &line);
    if (found <= 0)
        return found;
    *ret_line = str_copy(run, line);
    channel_drop_line(channel);
    return 1;
}

static int parse_message(Run *run, Str line, json_t **ret_message)
{
    json_auto_t *message = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(message))
        return error_set(run, NO_POS, "the message is not a JSON object");
    *ret_message = json_incref(message);
    return 1;
}

int channel_next(Run *run, Channel *channel, json_t **ret_message)
{
    Str line = {0};
    int found = channel_peek_line(run, channel, CHANNEL_LINE_SIZE_MAX, &line);
    if (found <= 0)
        return found;
    json_auto_t *message = NULL;
    if (parse_message(run, line, &message) < 0) {
        channel_drop_line(channel);
        return -1;
    }
    size_t size = (size_t)json_integer_value(json_object_get(message, ATTACHMENT));
    Str rest = str_skip(bytes_of(&channel->in), line.len + 1);
    if (size > CHANNEL_LINE_SIZE_MAX)
        return error_set(run, NO_POS, "the attachment is larger than the limit of %zu KiB",
                         CHANNEL_LINE_SIZE_MAX / KIB);
    if (size > rest.len)
        return 0;
    if (size)
        channel_attach(message, str_slice(rest, 0, size));
    channel_drop_line(channel);
    bytes_drop(&channel->in, size);
    *ret_message = json_incref(message);
    return 1;
}

int channel_wait_line(Run *run, Channel *channel, int timeout_ms, Str *ret_line)
{
    int64_t deadline = clock_monotonic_ms() + timeout_ms;
    for (;;) {
        int found = channel_next_line(run, channel, CHANNEL_LINE_SIZE_MAX, ret_line);
        if (found != 0)
            return found;
        struct pollfd watched = {channel->fd, channel_poll_events(channel)};
        int ready = poll(&watched, 1, timeout_ms < 0 ? -1 : (int)MAX_OF(deadline - clock_monotonic_ms(), 0));
        if (ready == 0 || (ready < 0 && errno != EINTR))
            return error_errno(run, ready ? errno : ETIMEDOUT, "no answer");
        /* The other end may have answered and gone, so a failure to send is not the last word. */
        if (channel_flush(run, channel) < 0)
            error_take(run);
        int open = channel_fill(run, channel);
        if (open <= 0)
            return open;
    }
}

int channel_wait(Run *run, Channel *channel, int timeout_ms, json_t **ret_message)
{
    Str line = {0};
    int found = channel_wait_line(run, channel, timeout_ms, &line);
    return found <= 0 ? found : parse_message(run, line, ret_message);
}

json_t *channel_attach(json_t *message, Str bytes)
{
    json_object_set_new(message, ATTACHMENT, json_stringn_nocheck(bytes.len ? bytes.ptr : "", bytes.len));
    return message;
}

Str channel_attachment(const json_t *message)
{
    return json_str(json_object_get(message, ATTACHMENT));
}

const char *channel_type(const json_t *message)
{
    return json_str(json_object_get(message, "type")).ptr;
}
