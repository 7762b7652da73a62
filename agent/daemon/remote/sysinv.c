/* Each transport has a messenger of its own. Whoever subverts the fleet's messenger then still cannot make up
 * one of these unsigned requests. */
#include "daemon/remote/sysinv.h"
#include "state/requests/outbox.h"
#include "wire/field.h"
#include "wire/link.h"

#include <string.h>

#define AUDIT_INTERVAL_MS 60000
#define IDENTITY_INTERVAL_MS 1000
#define IDENTITY_SUBJECT "sysinv identity"

typedef struct Transport {
    LinkKind kind;
    const char *subject;
    /* New settings for its link; NULL if it is not configured. */
    json_t *(*settings)(Run *run, const Config *config);
    Conductor conductor;
} Transport;

static int opened(Run *run, void *data)
{
    Transport *transport = data;
    link_settle(run, transport->conductor.link);
    conductor_reset(&transport->conductor);
    return conductor_send(run, &transport->conductor);
}

static int received(Run *run, const json_t *message, void *data)
{
    Transport *transport = data;
    if (strcmp(channel_type(message), "call") != 0)
        return conductor_take_message(run, &transport->conductor, message);
    /* Parts of the call are stored, and a request could never end if they cannot be read back. */
    json_t *call;
    TRY(wire_parse_object(run, json_to_str(run, message, JSON_COMPACT), &call));
    return sysinv_take_call(run, &transport->conductor, call);
}

static void troubled(UNUSED Run *run, const char *trouble, void *data)
{
    const Transport *transport = data;
    supervisor_set_waiting(transport->conductor.supervisor, transport->subject, trouble);
}

static json_t *zeromq_settings(Run *run, const Config *config)
{
    const SysinvConfig *sysinv = &config->sysinv;
    if (!sysinv->zeromq)
        return NULL;
    json_t *allow = json_array();
    FOR_EACH (network, &sysinv->allow)
        json_array_append_new(allow, json_from_str(run, str_from(*network)));
    return json_pack("{s:s, s:s*, s:o}", "endpoint", sysinv->zeromq, "conductor", sysinv->conductor, "allow",
                     allow);
}

static json_t *amqp_settings(Run *run, const Config *config)
{
    const SysinvConfig *sysinv = &config->sysinv;
    const HostConfig *host = &config->host;
    if (!sysinv->amqp)
        return NULL;
    json_t *settings =
        link_broker_settings(run, &sysinv->access, text_format(run, "agent on %s", host->name));
    const char *queue_id = wire_digest(run, str_format(run, "%s %s", host->name, host->uuid ?: ""));
    json_object_update_new(settings, json_pack("{s:s, s:s, s:s}", "host", host->name, "queue_id", queue_id,
                                               "control_exchange", sysinv->control_exchange));
    return settings;
}

/* The audit takes the first that can report. */
static Transport transports[] = {
    {{ROLE_SYSINV_ZEROMQ, opened, received, troubled},
     "sysinv port",
     zeromq_settings,
     {ROLE_SYSINV_ZEROMQ, "conductor"}},
    {{ROLE_SYSINV_AMQP, opened, received, troubled},
     "sysinv broker",
     amqp_settings,
     {ROLE_SYSINV_AMQP, "conductor over AMQP"}},
};
#define EACH_TRANSPORT(transport)                                                                            \
    Transport *transport = transports;                                                                       \
    transport < transports + COUNT_OF(transports);                                                           \
    transport++

static Event audit_timer, identity_timer;
static bool has_audited;

static void close_transport(Transport *transport)
{
    Conductor *conductor = &transport->conductor;
    conductor_reset(conductor);
    link_close(conductor->link);
    conductor->link = NULL;
}

/* A link whose settings are the same is kept, and with it the callers that wait for an answer. */
static int configure_transport(Run *run, Transport *transport, const Config *config, bool is_known)
{
    Conductor *conductor = &transport->conductor;
    json_auto_t *settings = is_known ? transport->settings(run, config) : NULL;
    if (settings && conductor->link && link_has_settings(conductor->link, settings))
        return 0;
    close_transport(transport);
    supervisor_set_waiting(conductor->supervisor, conductor->subject, NULL);
    supervisor_set_waiting(conductor->supervisor, transport->subject, settings ? "not connected yet" : NULL);
    if (!settings)
        return 0;
    return link_open(run, config, &transport->kind, settings, transport, &conductor->link);
}

static int audit(Run *run, void *supervisor)
{
    bool at_start = !has_audited;
    has_audited = true;
    loop_after(&audit_timer, AUDIT_INTERVAL_MS);
    for (EACH_TRANSPORT(transport))
        if (sysinv_can_report(supervisor_config(supervisor), transport->kind.role))
            return sysinv_audit(run, &transport->conductor, at_start);
    return 0;
}

/* Without these the host could not tell which requests are its own, nor say whose a report is. */
static const char *missing_identity(const SysinvConfig *sysinv, const HostConfig *host)
{
    if (!host->personalities.count)
        return "personalities";
    return !host->uuid && (sysinv->amqp || sysinv->conductor) ? "uuid" : NULL;
}

static int look_for_identity(Run *run, void *supervisor)
{
    const Config *config = supervisor_config(supervisor);
    HostConfig host = config->host;
    loop_after(&identity_timer, IDENTITY_INTERVAL_MS);
    if (config_fill_identity(run, config->paths.platform_conf, &host) < 0)
        supervisor_set_waiting(supervisor, IDENTITY_SUBJECT, error_message(run, error_take(run)).ptr);
    else if (!missing_identity(&config->sysinv, &host))
        supervisor_request_reload(supervisor);
    return 0;
}

static void stop(UNUSED Supervisor *supervisor)
{
    loop_cancel(&audit_timer);
    loop_cancel(&identity_timer);
    for (EACH_TRANSPORT(transport))
        close_transport(transport);
}

static int configure(Run *run, Supervisor *supervisor, const Config *config)
{
    bool is_wanted = config->sysinv.amqp || config->sysinv.zeromq;
    const char *missing = is_wanted ? missing_identity(&config->sysinv, &config->host) : NULL;
    supervisor_set_waiting(supervisor, IDENTITY_SUBJECT,
                           missing ? text_format(run, "neither host.%s nor '%s' gives the host's %s", missing,
                                                 config->paths.platform_conf, missing)
                                   : NULL);
    loop_cancel(&audit_timer);
    loop_cancel(&identity_timer);
    audit_timer = (Event){audit, supervisor};
    identity_timer = (Event){look_for_identity, supervisor};
    if (is_wanted)
        loop_after(missing ? &identity_timer : &audit_timer, missing ? IDENTITY_INTERVAL_MS : 0);

    for (EACH_TRANSPORT(transport)) {
        transport->conductor.supervisor = supervisor;
        TRY(configure_transport(run, transport, config, !missing));
    }
    return 0;
}

static Conductor *conductor_of(Supervisor *supervisor, const QueueEntry *entry)
{
    for (EACH_TRANSPORT(transport)) {
        transport->conductor.supervisor = supervisor;
        if (strcmp(entry->delivery.transport, transport->kind.role) == 0)
            return &transport->conductor;
    }
    return NULL;
}

static int request_ending(Run *run, Supervisor *supervisor, const QueueEntry *entry, UNUSED Str plan)
{
    Conductor *conductor = conductor_of(supervisor, entry);
    return conductor ? sysinv_request_ending(run, conductor, entry) : 0;
}

static int request_ended(Run *run, Supervisor *supervisor, const QueueEntry *entry)
{
    Conductor *conductor = conductor_of(supervisor, entry);
    return conductor ? sysinv_request_ended(run, conductor, entry) : 0;
}

static const Extension sysinv_extension = {
    .name = "sysinv",
    .configure = configure,
    .stop = stop,
    .request_ending = request_ending,
    .request_ended = request_ended,
};
REGISTER(extensions, sysinv_extension);
