#include "daemon/remote/member.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "state/requests/outbox.h"
#include "state/requests/seen.h"
#include "wire/field.h"
#include "wire/link.h"

#include <stdio.h>
#include <string.h>

/* How often the keys, and what a manual apply may have changed, are looked at. */
#define LOOK_INTERVAL_MS 2000
/* How long a host that starts waits for its broker before it runs what it had accepted. */
#define CANCEL_WAIT_MS 10000

static Membership this_host;

static void end_session(Membership *member)
{
    run_done(&member->session.run);
    member->session = (Session){0};
}

static int opened(Run *run, void *data)
{
    end_session(data);
    return member_follow_requests(run, data);
}

static int received(Run *run, const json_t *message, void *data)
{
    Membership *member = data;
    Str type = str_from(channel_type(message));
    if (str_is(type, "record"))
        TRY(member_take_record(run, member, message));
    else if (str_is(type, "caught_up"))
        TRY(member_caught_up(run, member, message));
    else if (str_is(type, "published"))
        TRY(member_published(run, member, field_integer(message, "id")));
    TRY(member_advance(run, member));
    return member_speak(run, member);
}

static void troubled(UNUSED Run *run, const char *trouble, void *data)
{
    const Membership *member = data;
    supervisor_set_waiting(member->supervisor, "broker", trouble);
}

static const LinkKind fleet_link = {ROLE_STREAMS, opened, received, troubled};

Operators member_operators(Run *run, const Membership *member, StrList *ret_problems, const char **ret_lack)
{
    const BrokerConfig *broker = &member->config->broker;
    const char *path = broker->trusted_keys ?: broker->admin_keys;
    Operators operators = operators_load(run, broker, ret_problems);
    if (operators.all.count)
        *ret_lack = NULL;
    else if (!path)
        *ret_lack = "broker.trusted_keys is not set, nor is admin_keys";
    else if (ret_problems->count)
        *ret_lack = str_c(run, ret_problems->items[0]);
    else
        *ret_lack = text_format(run, "'%s' holds no public key (*" KEY_PUBLIC_SUFFIX ")", path);
    return operators;
}

/* With other keys, other standing requests are in force, so all is read again. */
static void look_at_trust(Run *run, Membership *member)
{
    StrList problems;
    const char *lack;
    Operators operators = member_operators(run, member, &problems, &lack);
    Buf all = {.run = run};
    FOR_EACH (named, &operators.all)
        buf_add_text(&all, key_to_text(run, &named->key));
    buf_printf(&all, " %zu ", operators.admins.count);
    buf_add(&all, str_join(run, &problems, STR("\n")));
    const char *digest = wire_digest(run, buf_str(&all));

    bool changed = strcmp(digest, member->trust) != 0;
    snprintf(member->trust, sizeof member->trust, "%s", digest);
    if (changed)
        FOR_EACH (problem, &problems)
            log_warning(run, "%.*s", STR_ARG(*problem));
    supervisor_set_waiting(member->supervisor, "trust", lack);
    if (changed || (member->session.holding && !lack))
        link_renew(member->link);
}

static int connect_once_known(Run *run, Membership *member)
{
    const Config *config = member->config;
    bool is_known = member_load_identity(run, member) == 0;
    supervisor_set_waiting(member->supervisor, "identity",
                           is_known ? NULL : error_message(run, error_take(run)).ptr);
    if (!is_known)
        return 0;
    json_auto_t *settings =
        link_broker_settings(run, &config->broker.access, text_format(run, "agent on %s", config->host.name));
    return link_open(run, config, &fleet_link, settings, member, &member->link);
}

static int look(Run *run, void *data)
{
    Membership *member = data;
    loop_after(&member->look, LOOK_INTERVAL_MS);
    look_at_trust(run, member);
    return member->link ? member_speak(run, member) : connect_once_known(run, member);
}

static void stop(UNUSED Supervisor *supervisor)
{
    loop_cancel(&this_host.look);
    member_stop_awaiting(&this_host);
    link_close(this_host.link);
    end_session(&this_host);
    run_done(&this_host.identity_run);
    this_host = (Membership){0};
}

/* A reload is a new start: the host says who it is, and looks at every standing request again. */
static int configure(Run *run, Supervisor *supervisor, const Config *config)
{
    stop(supervisor);
    this_host = (Membership){supervisor, .state = supervisor_state(supervisor), .look = {look, &this_host}};
    if (!config->broker.access.urls.count) {
        supervisor_set_waiting(supervisor, "broker", NULL);
        supervisor_set_waiting(supervisor, "trust", NULL);
        supervisor_set_waiting(supervisor, "identity", NULL);
        return 0;
    }
    this_host.config = config;
    this_host.configured_ms = clock_monotonic_ms();
    supervisor_set_waiting(supervisor, "broker", "not connected yet");
    return look(run, &this_host);
}

/* It may have been cancelled while the host was down. */
static bool holds_back(const QueueEntry *entry)
{
    return this_host.config && !this_host.session.requests_read &&
           strcmp(entry->delivery.transport, ROLE_STREAMS) == 0 &&
           clock_monotonic_ms() - this_host.configured_ms < CANCEL_WAIT_MS;
}

/* A request may end while no broker is configured. Its result then waits for one. */
static int request_ending(Run *run, Supervisor *supervisor, const QueueEntry *entry, Str plan)
{
    if (strcmp(entry->delivery.transport, ROLE_STREAMS) != 0)
        return 0;
    this_host.state = supervisor_state(supervisor);
    return member_request_ending(run, &this_host, entry, plan);
}

static int request_ended(Run *run, UNUSED Supervisor *supervisor, UNUSED const QueueEntry *entry)
{
    return member_speak(run, &this_host);
}

static const Extension fleet_extension = {
    .name = "fleet",
    .configure = configure,
    .stop = stop,
    .holds_back = holds_back,
    .request_ending = request_ending,
    .request_ended = request_ended,
};
REGISTER(extensions, fleet_extension);
