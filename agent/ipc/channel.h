/* One JSON object a line, over a stream socket: how the supervisor talks to its clients and its children.
 * Between the supervisor and a child, each object has a "type". Nothing here blocks but channel_wait.
 *
 * A message may have an attachment of any bytes. Its line then gives their number, and they follow it raw. */
#pragma once

#include "base/json.h"

/* The longest line between the supervisor and a child, and the most that may wait to be sent. */
#define CHANNEL_LINE_SIZE_MAX (4 * MIB)
#define CHANNEL_BACKLOG_SIZE_MAX (16 * MIB)

/* On the heap, and freed whenever it is empty. */
typedef struct ByteQueue {
    char *data;
    size_t start, end, capacity;
} ByteQueue;

/* `Channel channel = {.fd = fd};` It owns the descriptor. */
typedef struct Channel {
    int fd;
    ByteQueue in, out;
    size_t searched; /* So much of `in` holds no newline. */
} Channel;

void channel_close(Channel *channel);
/* POLLIN, and POLLOUT while something waits to be sent. */
short channel_poll_events(const Channel *channel);

/* Queues the message, and sends as much as the socket takes. */
int channel_send(Run *run, Channel *channel, const json_t *message);
int channel_send_line(Run *run, Channel *channel, Str line);
/* Sends more of what is queued. */
int channel_flush(Run *run, Channel *channel);
size_t channel_unsent(const Channel *channel);

/* Reads some of what has arrived: 1, or 0 once the other end will send no more. */
int channel_fill(Run *run, Channel *channel);
/* Takes a whole line of what was read, into the arena: 1, or 0 if there is none. A long one fails. */
int channel_next_line(Run *run, Channel *channel, size_t size_max, Str *ret_line);
/* The same, parsed, and with its attachment. The caller owns the object. */
int channel_next(Run *run, Channel *channel, json_t **ret_message);
/* Finds that line and leaves it in place, until channel_drop_line or the next read. */
int channel_peek_line(Run *run, Channel *channel, size_t size_max, Str *ret_line);
void channel_drop_line(Channel *channel);
/* At the end of input: makes a line of what has no newline. */
int channel_end_line(Run *run, Channel *channel);
void channel_drop_input(Channel *channel);

/* Sends what is queued and waits for a line: 1, or 0 if the peer has gone. A negative timeout is none. */
int channel_wait_line(Run *run, Channel *channel, int timeout_ms, Str *ret_line);
int channel_wait(Run *run, Channel *channel, int timeout_ms, json_t **ret_message);

/* Copies the bytes into the message, and returns that. */
json_t *channel_attach(json_t *message, Str bytes);
/* Empty if it has none. */
Str channel_attachment(const json_t *message);

/* The message's "type", or "". */
const char *channel_type(const json_t *message);
