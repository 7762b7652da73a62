/* sysinv's zerorpc over ZeroMQ, as in StarlingX from 8.0: a server for the conductor's calls, and a client
 * for the reports. */
#include "config/network.h"
#include "messenger/calls.h"
#include "messenger/messenger.h"
#include "messenger/zerorpc.h"
#include "wire/field.h"
#include "wire/link.h"
#include "wire/sysinv.h"

#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <zmq.h>

/* libzmq asks this socket about each peer, before it takes any message from it (ZAP, ZeroMQ's RFC 27). */
#define GATE_ENDPOINT "inproc://zeromq.zap.01"
#define GATE_DOMAIN "sysinv"
#define FRAMES_MAX 8
#define QUEUED_MESSAGES_MAX 100
#define CONNECT_PATIENCE_MS 500
#define RECONNECT_INTERVAL_MS_MAX 1000
#define KEEPALIVE_SECONDS 30

enum { GATE_VERSION, GATE_REQUEST_ID, GATE_DOMAIN_FRAME, GATE_ADDRESS };

static struct {
    Run run; /* As long as the sockets. */
    void *context, *gate, *server, *conductor;
    const char *conductor_endpoint;
    VEC(Network) allowed;
    Network last_refused;
} self;

static void set_option(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static int open_socket(Run *run, int type, const char *endpoint, void **ret_socket)
{
    void *socket = *ret_socket = zmq_socket(self.context, type);
    if (!socket)
        return error_errno(run, errno, "cannot make a socket");
    int64_t size_max = MESSAGE_SIZE_MAX;
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &size_max, sizeof size_max);
    set_option(socket, ZMQ_LINGER, 0);
    set_option(socket, ZMQ_RCVHWM, QUEUED_MESSAGES_MAX);
    set_option(socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    set_option(socket, ZMQ_TCP_KEEPALIVE, true);
    set_option(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS);
    set_option(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_SECONDS);
    return 0;
}

static int listen_on(Run *run, void *socket, const char *endpoint)
{
    if (zmq_bind(socket, endpoint) < 0)
        return error_errno(run, errno, "cannot listen");
    return 0;
}

static int connect_conductor(Run *run, const char *endpoint)
{
    self.conductor_endpoint = str_c(&self.run, str_from(endpoint));
    TRY(open_socket(run, ZMQ_DEALER, endpoint, &self.conductor));
    /* A report must wait in the agent's outbox, and not in this process's memory. */
    set_option(self.conductor, ZMQ_IMMEDIATE, true);
    set_option(self.conductor, ZMQ_RECONNECT_IVL_MAX, RECONNECT_INTERVAL_MS_MAX);
    if (zmq_connect(self.conductor, endpoint) < 0)
        return error_errno(run, errno, "cannot connect to %s", endpoint);
    return 0;
}

static int open_sysinv(Run *run, const json_t *settings)
{
    StrList allow;
    TRY(field_strings(run, settings, "allow", &allow));
    FOR_EACH (text, &allow) {
        Network network;
        TRY(network_parse(run, text->ptr, &network));
        vec_push(&self.run, &self.allowed, network);
    }

    const char *endpoint = field_text(settings, "endpoint");
    self.context = zmq_ctx_new();
    TRY(open_socket(run, ZMQ_REP, GATE_ENDPOINT, &self.gate));
    TRY(listen_on(run, self.gate, GATE_ENDPOINT));
    TRY(open_socket(run, ZMQ_ROUTER, endpoint, &self.server));
    if (zmq_setsockopt(self.server, ZMQ_ZAP_DOMAIN, GATE_DOMAIN, strlen(GATE_DOMAIN)) < 0)
        return error_errno(run, errno, "cannot set up the allow-list");
    TRY(listen_on(run, self.server, endpoint));
    const char *conductor = field_text_or_null(settings, "conductor");
    return conductor ? connect_conductor(run, conductor) : 0;
}

static void close_sysinv(void)
{
    zmq_close(self.conductor);
    zmq_close(self.server);
    zmq_close(self.gate);
    zmq_ctx_term(self.context);
    calls_forget_reports();
    run_done(&self.run);
    memset(&self, 0, sizeof self);
}

static bool send_frames(void *socket, const Str *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (zmq_send(socket, frames[i].ptr, frames[i].len, ZMQ_DONTWAIT | (i + 1 < count ? ZMQ_SNDMORE : 0)) <
            0)
            return false;
    return true;
}

/* The frames of one message; none if there is no message, or it has too many. */
static StrList receive_frames(Run *run, void *socket)
{
    StrList frames = {0};
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    for (bool more = true; more && zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT) >= 0;
         more = zmq_msg_more(&frame))
        if (frames.count <= FRAMES_MAX)
            vec_push(run, &frames, str_copy(run, (Str){zmq_msg_data(&frame), zmq_msg_size(&frame)}));
    zmq_msg_close(&frame);
    return frames.count <= FRAMES_MAX ? frames : (StrList){0};
}

static bool is_allowed(Run *run, Str address)
{
    Network peer;
    Str zone;
    str_cut(address, STR("%"), &address, &zone);
    if (network_parse(run, str_c(run, address), &peer) < 0) {
        error_take(run);
        return false;
    }
    FOR_EACH (network, &self.allowed)
        if (network_contains(network, &peer))
            return true;
    /* A refused peer may try again many times a second. */
    if (memcmp(peer.address, self.last_refused.address, sizeof peer.address) != 0)
        messenger_notice(run, "refused a connection from %.*s, which sysinv.allow does not list",
                         STR_ARG(address));
    self.last_refused = peer;
    return false;
}

static void judge_peer(Run *run)
{
    StrList question = receive_frames(run, self.gate);
    if (question.count <= GATE_ADDRESS)
        return;
    Str status = is_allowed(run, question.items[GATE_ADDRESS]) ? STR("200") : STR("400");
    Str verdict[] = {
        question.items[GATE_VERSION], question.items[GATE_REQUEST_ID], status, STR(""), STR(""), STR("")};
    send_frames(self.gate, verdict, COUNT_OF(verdict));
}

/* A caller that has gone is not waited for. */
static void reply(Str identity, Str event)
{
    send_frames(self.server, (Str[]){identity, STR(""), event}, 3);
}

static bool decode(Run *run, const StrList *frames, RpcMessage *ret_message)
{
    if (!frames->count)
        return false;
    if (zerorpc_decode(run, frames->items[frames->count - 1], ret_message) == 0)
        return true;
    messenger_notice(run, "dropped a message: %s", error_message(run, error_take(run)).ptr);
    return false;
}

static void take_call(Run *run)
{
    StrList frames = receive_frames(run, self.server);
    RpcMessage call;
    if (!decode(run, &frames, &call) || !call.method)
        return;
    Str identity = frames.items[0], method = str_from(call.method);
    if (str_is(method, SYSINV_APPLY_METHOD)) {
        calls_forward(run, &call, wire_hex(run, identity), false);
    } else if (str_is(method, "_zerorpc_list")) {
        json_auto_t *methods = json_pack("[s]", SYSINV_APPLY_METHOD);
        reply(identity, zerorpc_encode_result(run, call.correlation, methods));
    } else {
        messenger_notice(run, "not serving sysinv's call '%.80s'", call.method);
        reply(identity, zerorpc_encode_error(run, call.correlation, "NameError", call.method));
    }
}

static void take_conductor_reply(Run *run)
{
    StrList frames = receive_frames(run, self.conductor);
    RpcMessage message;
    if (decode(run, &frames, &message))
        calls_end_report(run, message.correlation, &message);
}

static int turn(Run *run)
{
    short wanted = (short)(ZMQ_POLLIN | (messenger_poll_events() & POLLOUT ? ZMQ_POLLOUT : 0));
    zmq_pollitem_t waits[] = {
        {.fd = messenger_fd(), .events = wanted},
        {.socket = self.gate, .events = ZMQ_POLLIN},
        {.socket = self.server, .events = ZMQ_POLLIN},
        {.socket = self.conductor, .events = ZMQ_POLLIN},
    };
    if (zmq_poll(waits, (int)COUNT_OF(waits) - !self.conductor, -1) < 0 && errno != EINTR)
        return error_errno(run, errno, "cannot wait for messages");
    if (waits[1].revents)
        judge_peer(run);
    if (waits[2].revents)
        take_call(run);
    if (waits[3].revents)
        take_conductor_reply(run);
    return 0;
}

static void send_report(Run *run, const json_t *report)
{
    const char *superseded;
    RpcMessage call = calls_begin_report(run, report, &superseded);
    /* Just after the start, the connection is still being made. */
    zmq_poll(&(zmq_pollitem_t){.socket = self.conductor, .events = ZMQ_POLLOUT}, 1, CONNECT_PATIENCE_MS);
    if (!send_frames(self.conductor, (Str[]){STR(""), zerorpc_encode_call(run, &call)}, 2))
        messenger_tell(run, "undelivered",
                       json_pack("{s:s+}", "reason", "no connection to ", self.conductor_endpoint));
}

static void send_answer(Run *run, const json_t *answer)
{
    const char *sender, *correlation, *failure = field_text_or_null(answer, "failure");
    if (!calls_take_caller(run, answer, &sender, &correlation))
        return;
    size_t size = strlen(sender) / 2;
    unsigned char *identity = NEW_ARRAY(run, unsigned char, size);
    sodium_hex2bin(identity, size, sender, size * 2, NULL, NULL, NULL);
    reply((Str){(const char *)identity, size},
          failure ? zerorpc_encode_error(run, correlation, SYSINV_EXCEPTION, failure)
                  : zerorpc_encode_result(run, correlation, NULL));
}

static int obey(Run *run, const json_t *message)
{
    Str type = str_from(field_text(message, "type"));
    if (str_is(type, "answer"))
        send_answer(run, message);
    else if (str_is(type, "report") && self.conductor)
        send_report(run, message);
    return 0;
}

const Role sysinv_zeromq_role = {ROLE_SYSINV_ZEROMQ, open_sysinv, close_sysinv, obey, turn};
