/* Connections to the socket. Root only finds where each line ends: the listener parses it. A line stays here
 * until the listener has answered for it, so a listener that dies takes nothing with it.
 *
 * A connection has one line in hand at a time, and is not read from until its last reply has been sent. So a
 * client that never reads costs one reply's memory, and replies keep the order of requests. */
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "daemon/parts.h"
#include "daemon/report.h"
#include "daemon/socket.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CONNECTIONS_MAX 256
/* To send a whole line, or to take a reply. Waiting for a run is not idle. */
#define CLIENT_IDLE_MAX_MS 30000
/* Refused connections stay open a moment, so that a client that is still writing gets to read why. */
#define REFUSED_MAX 64
#define REFUSED_LINGER_MS 2000
#define LISTENER_ANSWER_MAX_MS 10000
/* A line that the listener has died on so often is refused. */
#define LINE_TRIES_MAX 5
#define COMPLAINT_INTERVAL_MS 1000
#define ACCEPT_PAUSE_MS 100

typedef enum Phase {
    PHASE_TALKING,  /* A line is being read, or a reply sent. */
    PHASE_HAS_LINE, /* The listener has its line, or is to get it. */
    PHASE_WAITING,  /* For a request to end. */
    PHASE_REFUSED,
} Phase;

typedef struct Connection {
    Supervisor *supervisor;
    Channel channel;
    Event event;
    Phase phase;
    bool input_ended;
    int64_t request;
    int64_t deadline_ms;
    int tries;
    struct Connection *next;
} Connection;

static void unlist(Clients *clients, const Connection *connection)
{
    Connection **link = &clients->connections;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
}

static void list_last(Clients *clients, Connection *connection)
{
    Connection **link = &clients->connections;
    while (*link)
        link = &(*link)->next;
    *link = connection;
    connection->next = NULL;
}

static void hang_up(Connection *connection)
{
    Clients *clients = &connection->supervisor->clients;
    --*(connection->phase == PHASE_REFUSED ? &clients->refused : &clients->admitted);
    unlist(clients, connection);
    loop_cancel(&connection->event);
    channel_close(&connection->channel);
    free(connection);
}

/* A client that has gone gets no reply, but what it sent before is still carried out. */
static void send_reply(Run *run, Connection *connection, json_t *result, const char *failure)
{
    json_t *why =
        failure ? json_pack("{s:o}", "message", json_from_str(run, log_clean(run, str_from(failure)))) : NULL;
    json_auto_t *reply = json_pack("{s:O?, s:o?}", "result", result, "failure", why);
    if (channel_send(run, &connection->channel, reply) < 0)
        error_take(run);
}

static void set_deadline(Connection *connection, int64_t delay_ms)
{
    connection->deadline_ms = clock_monotonic_ms() + delay_ms;
    loop_after(&connection->event, delay_ms);
}

static void turn_away(Run *run, Connection *connection, const char *why)
{
    Clients *clients = &connection->supervisor->clients;
    if (clock_monotonic_ms() - clients->last_complaint_ms >= COMPLAINT_INTERVAL_MS) {
        clients->last_complaint_ms = clock_monotonic_ms();
        log_warning(run, "Refused a client: %s", why);
    }
    send_reply(run, connection, NULL, why);
    if (clients->refused == REFUSED_MAX) {
        hang_up(connection);
        return;
    }
    shutdown(connection->channel.fd, SHUT_WR);
    channel_drop_input(&connection->channel);
    clients->admitted--;
    clients->refused++;
    connection->phase = PHASE_REFUSED;
    set_deadline(connection, REFUSED_LINGER_MS);
    loop_watch(&connection->event, connection->channel.fd, POLLIN);
}

static const char *take_error_text(Run *run)
{
    return error_message(run, error_take(run)).ptr;
}

static void feed_listener(Run *run, Clients *clients)
{
    if (clients->parsing || !child_is_up(clients->listener))
        return;
    Connection *connection = clients->connections;
    while (connection && connection->phase != PHASE_HAS_LINE)
        connection = connection->next;
    Str line;
    if (!connection || channel_peek_line(run, &connection->channel, REQUEST_SIZE_MAX, &line) <= 0)
        return;
    clients->parsing = connection;
    loop_after(&clients->listener_deadline, LISTENER_ANSWER_MAX_MS);
    child_send_line(run, clients->listener, line);
}

/* Decides what a talking connection needs next. It may be freed. */
static void proceed(Run *run, Connection *connection)
{
    Channel *channel = &connection->channel;
    if (channel_unsent(channel)) {
        loop_watch(&connection->event, channel->fd, POLLOUT);
        return;
    }
    Str line;
    int found = channel_peek_line(run, channel, REQUEST_SIZE_MAX, &line);
    if (found < 0) {
        turn_away(run, connection, text_format(run, "the request is too large: %s", take_error_text(run)));
    } else if (found) {
        connection->phase = PHASE_HAS_LINE;
        connection->tries = 0;
        loop_cancel(&connection->event);
        feed_listener(run, &connection->supervisor->clients);
    } else if (connection->input_ended) {
        hang_up(connection);
    } else {
        loop_watch(&connection->event, channel->fd, POLLIN);
    }
}

static void resume(Run *run, Connection *connection)
{
    connection->phase = PHASE_TALKING;
    set_deadline(connection, CLIENT_IDLE_MAX_MS);
    proceed(run, connection);
}

static void talk(Run *run, Connection *connection)
{
    Channel *channel = &connection->channel;
    if (clock_monotonic_ms() >= connection->deadline_ms) {
        turn_away(run, connection,
                  text_format(run, "the connection was idle for %d seconds", CLIENT_IDLE_MAX_MS / 1000));
        return;
    }
    if (channel_unsent(channel)) {
        /* One that let replies pile up and then left may have sent thousands more lines, for nobody. */
        if (channel_flush(run, channel) < 0) {
            hang_up(connection);
            return;
        }
    } else if (channel_fill(run, channel) <= 0) {
        connection->input_ended = true;
        channel_end_line(run, channel);
    }
    proceed(run, connection);
}

static int on_connection(Run *run, void *data)
{
    Connection *connection = data;
    if (connection->phase == PHASE_TALKING)
        talk(run, connection);
    else if (connection->phase == PHASE_WAITING) /* The client has gone. Its request goes on. */
        resume(run, connection);
    else if (clock_monotonic_ms() < connection->deadline_ms && channel_fill(run, &connection->channel) > 0)
        channel_drop_input(&connection->channel);
    else
        hang_up(connection);
    return 0;
}

static void admit(Supervisor *supervisor, Connection *connection, int fd)
{
    *connection = (Connection){
        .supervisor = supervisor, .channel.fd = fd, .event = {.callback = on_connection, .data = connection}};
    list_last(&supervisor->clients, connection);
    supervisor->clients.admitted++;
}

static void await_request(Connection *connection)
{
    connection->phase = PHASE_WAITING;
    loop_watch(&connection->event, connection->channel.fd, POLLHUP);
}

static int on_arrival(Run *run, void *data)
{
    Supervisor *supervisor = data;
    Clients *clients = &supervisor->clients;
    loop_watch(&clients->arrivals, clients->listening_fd, POLLIN);
    AUTO_CLOSE int fd = accept4(clients->listening_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR))
        return 0;
    Connection *connection = fd < 0 ? NULL : malloc(sizeof *connection);
    if (!connection) {
        /* The socket stays ready, and would keep the loop spinning. */
        int failure = errno;
        loop_watch(&clients->arrivals, clients->listening_fd, 0);
        loop_after(&clients->arrivals, ACCEPT_PAUSE_MS);
        return error_errno(run, failure, "cannot accept a client");
    }

    admit(supervisor, connection, fd_take(&fd));
    if (socket_peer_rights(run, &supervisor->config->socket, connection->channel.fd) < 0)
        turn_away(run, connection, take_error_text(run));
    else if (clients->admitted > CONNECTIONS_MAX)
        turn_away(run, connection,
                  text_format(run, "too many connections: the limit is %d", CONNECTIONS_MAX));
    else
        resume(run, connection);
    return 0;
}

/* Takes back the connection whose line the listener had. The line is done with, and others get their turn. */
static Connection *finish_line(Clients *clients)
{
    Connection *connection = clients->parsing;
    clients->parsing = NULL;
    loop_cancel(&clients->listener_deadline);
    channel_drop_line(&connection->channel);
    unlist(clients, connection);
    list_last(clients, connection);
    connection->phase = PHASE_TALKING;
    return connection;
}

/* 1 once it is answered, or 0 if it waits. The peer is checked again: a reload may have shut it out. */
static int answer_call(Run *run, Connection *connection, const json_t *message)
{
    Supervisor *supervisor = connection->supervisor;
    Call call;
    int rights = socket_peer_rights(run, &supervisor->config->socket, connection->channel.fd);
    TRY(rights);
    TRY(protocol_read_call(run, message, &call));
    Answer answer;
    TRY(methods_call(run, supervisor, &call, (unsigned)rights, &answer));
    json_auto_t *result = answer.result;
    if (result)
        send_reply(run, connection, result, NULL);
    connection->request = answer.awaited_request;
    return result != NULL;
}

static int on_listener_message(Run *run, UNUSED Child *listener, const json_t *message, void *data)
{
    Supervisor *supervisor = data;
    Clients *clients = &supervisor->clients;
    if (!clients->parsing)
        return error_set(run, NO_POS, "it spoke unasked");

    Connection *connection = finish_line(clients);
    int answered = 1;
    if (strcmp(channel_type(message), "refusal") == 0)
        send_reply(run, connection, NULL, json_str(json_object_get(message, "message")).ptr);
    else if (strcmp(channel_type(message), "blank") != 0)
        answered = answer_call(run, connection, message);
    if (answered < 0)
        send_reply(run, connection, NULL, take_error_text(run));

    if (answered)
        resume(run, connection);
    else
        await_request(connection);
    feed_listener(run, clients);
    return 0;
}

static int on_listener_started(Run *run, UNUSED Child *listener, void *data)
{
    Supervisor *supervisor = data;
    supervisor_set_waiting(supervisor, "listener", NULL);
    feed_listener(run, &supervisor->clients);
    return 0;
}

static void on_listener_lost(Run *run, void *data)
{
    Supervisor *supervisor = data;
    Clients *clients = &supervisor->clients;
    supervisor_set_waiting(supervisor, "listener", "it is being started again");
    clients->listener_losses++;
    if (clients->parsing && ++clients->parsing->tries == LINE_TRIES_MAX) {
        Connection *connection = finish_line(clients);
        send_reply(run, connection, NULL, "the listener could not read this request");
        resume(run, connection);
    }
    clients->parsing = NULL;
    loop_cancel(&clients->listener_deadline);
}

static int on_listener_late(Run *run, void *data)
{
    const Clients *clients = data;
    child_restart(clients->listener);
    return error_set(run, NO_POS, "agent-listener does not answer");
}

int clients_start_listener(Run *run, Supervisor *supervisor, const Config *config)
{
    static const ChildKind kind = {"agent-listener", on_listener_started, on_listener_message,
                                   on_listener_lost};
    Clients *clients = &supervisor->clients;
    Child *listener;
    TRY(child_start(run, config, &kind, supervisor, &listener));
    child_stop(clients->listener);
    clients->listener = listener;
    clients->parsing = NULL;
    loop_cancel(&clients->listener_deadline);
    clients->listener_deadline = (Event){on_listener_late, clients};
    return 0;
}

static void stop_listening(Clients *clients)
{
    loop_cancel(&clients->arrivals);
    if (clients->socket_path)
        unlink(clients->socket_path);
    free(clients->socket_path);
    clients->socket_path = NULL;
    fd_close(&clients->listening_fd);
}

static int accept_clients(Supervisor *supervisor)
{
    Clients *clients = &supervisor->clients;
    loop_cancel(&clients->arrivals);
    clients->arrivals = (Event){.callback = on_arrival, .data = supervisor};
    loop_watch(&clients->arrivals, clients->listening_fd, POLLIN);
    /* Those from the previous daemon are watched only from here on, when we can carry out their calls. */
    for (Connection *connection = clients->connections; connection; connection = connection->next)
        if (connection->phase == PHASE_WAITING)
            await_request(connection);
    return 0;
}

int clients_listen(Run *run, Supervisor *supervisor, const Config *config)
{
    Clients *clients = &supervisor->clients;
    if (clients->listening_fd >= 0 &&
        (!clients->socket_path || !strcmp(clients->socket_path, config->socket.path)))
        return accept_clients(supervisor);
    bool activated = supervisor->systemd.listening_fd >= 0;
    int fd = activated ? fd_take(&supervisor->systemd.listening_fd) : socket_listen(run, config->socket.path);
    TRY(fd);
    stop_listening(clients);
    clients->listening_fd = fd;
    clients->socket_path = activated ? NULL : strdup(config->socket.path);
    return accept_clients(supervisor);
}

int clients_adopt_socket(Run *run, Supervisor *supervisor, int fd)
{
    AUTO_CLOSE int adopted = fd;
    struct sockaddr_un address = {0};
    if (getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address - 1}) < 0)
        return error_errno(run, errno, "cannot use the previous agent's socket");
    if (supervisor->systemd.listening_fd < 0) {
        supervisor->clients.listening_fd = fd_take(&adopted);
        supervisor->clients.socket_path = strdup(address.sun_path);
    }
    return 0;
}

int clients_adopt(Run *run, Supervisor *supervisor, int fd, int64_t awaited_request)
{
    AUTO_CLOSE int adopted = fd;
    Connection *connection = malloc(sizeof *connection);
    if (!connection)
        return error_errno(run, ENOMEM, "cannot take over a client");
    admit(supervisor, connection, fd_take(&adopted));
    connection->request = awaited_request;
    connection->phase = PHASE_WAITING;
    return 0;
}

void clients_stop_accepting(Supervisor *supervisor)
{
    loop_cancel(&supervisor->clients.arrivals);
}

bool clients_are_talking(const Supervisor *supervisor)
{
    const Connection *connection = supervisor->clients.connections;
    while (connection && (connection->phase == PHASE_WAITING || connection->phase == PHASE_REFUSED))
        connection = connection->next;
    return connection != NULL;
}

void clients_request_ended(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    json_auto_t *result = report_request(run, entry);
    for (Connection *connection = supervisor->clients.connections, *next; connection; connection = next) {
        next = connection->next;
        if (connection->phase == PHASE_WAITING && connection->request == entry->request.number) {
            send_reply(run, connection, result, NULL);
            resume(run, connection);
        }
    }
}

/* Further lines that we have read from it would be lost on the way. */
static bool pass_on(Connection *connection)
{
    const ByteQueue *unread = &connection->channel.in;
    return unread->start == unread->end &&
           handover_pass_client(connection->supervisor, connection->channel.fd, connection->request);
}

void clients_stop(Run *run, Supervisor *supervisor)
{
    Clients *clients = &supervisor->clients;
    if (clients->socket_path && handover_pass_listening_socket(supervisor, clients->listening_fd)) {
        free(clients->socket_path);
        clients->socket_path = NULL;
    }
    stop_listening(clients);
    loop_cancel(&clients->listener_deadline);
    child_stop(clients->listener);
    for (Connection *connection = clients->connections, *next; connection; connection = next) {
        next = connection->next;
        json_auto_t *queued = report_request(
            run, &(QueueEntry){.request.number = connection->request, .state = REQUEST_QUEUED});
        if (connection->phase == PHASE_WAITING && !pass_on(connection))
            send_reply(run, connection, queued, NULL);
        if (connection->phase == PHASE_HAS_LINE)
            send_reply(run, connection, NULL, "the agent is stopping");
        hang_up(connection);
    }
}
