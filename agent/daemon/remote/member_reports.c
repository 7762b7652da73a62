/* Speaks for the host, under its machine key: first who it is, then each result, and how it stands. */
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "daemon/remote/member.h"
#include "site/store.h"
#include "state/requests/outbox.h"
#include "state/requests/seen.h"
#include "wire/envelope.h"
#include "wire/field.h"
#include "wire/link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define INSTANCE "fleet.instance"
#define SERIAL "fleet.serial"
/* A publication's id is its number in the outbox, or one of these. */
#define ID_IDENTITY (-1)
#define ID_NO_RESULT 0

static const char *state_file(Run *run, const Membership *member, const char *name)
{
    return path_join(run, member->config->paths.state, name);
}

static int load_identity(Run *run, Membership *member)
{
    const char *name = member->config->host.name, *path = state_file(run, member, KEY_MACHINE_FILE);
    if (!fleet_name_is_valid(str_from(name), FLEET_HOST_NAME_SIZE_MAX) || strcmp(name, "localhost") == 0)
        return error_set(run, NO_POS, "'%s' cannot name a host in a fleet; set host.name", name);
    TRY(key_load_or_create(run, path, name, &member->key));
    TRY(state_get(run, member->state, INSTANCE, &member->instance));
    if (member->instance)
        return 0;
    member->instance = wire_random_id(run);
    return state_set(run, member->state, INSTANCE, member->instance);
}

int member_load_identity(Run *run, Membership *member)
{
    Membership loaded = *member;
    AUTO_RUN Run lasting = {0};
    if (load_identity(&lasting, &loaded) < 0)
        return error_set(run, NO_POS, "%s", error_message(run, lasting.error).ptr);
    Run earlier = member->identity_run;
    member->identity_run = lasting;
    member->key = loaded.key;
    member->instance = loaded.instance;
    lasting = earlier;
    return 0;
}

/* An operator knows a site's files by their paths in the checkout, and not in this host's store. */
static const char *within_site(Run *run, const Membership *member, const char *site, const char *text)
{
    if (!site || !text)
        return text;
    Str folder = str_format(run, "%s/", site_store_path(run, state_config(member->state), site));
    return str_c(run, str_replace(run, str_from(text), folder, STR("")));
}

int member_tell(Run *run, Membership *member, const Result *result)
{
    Result told = *result;
    told.reason = within_site(run, member, told.site, told.reason);
    json_auto_t *json = result_to_json(run, &told);
    TRY(seen_set_outcome(run, member->state, told.request, told.state, told.reason));
    return outbox_add(run, member->state, ROLE_STREAMS, json);
}

int member_refuse(Run *run, Membership *member, const char *request)
{
    const char *reason = log_clean(run, error_message(run, error_take(run))).ptr;
    log_warning(run, "refused a request from the broker: %s", reason);
    TRY(state_set(run, member->state, MEMBER_LAST_REFUSAL, reason));
    return member_tell(run, member, &(Result){.request = request, .state = RESULT_REFUSED, .reason = reason});
}

static int publish(Run *run, Membership *member, FleetStream stream, const char *kind, int64_t id,
                   json_t *payload)
{
    Str envelope;
    TRY(envelope_seal(run, kind, member->config->broker.fleet, member->key, wire_keep(run, payload),
                      &envelope));
    stream_publish(run, member->link, stream, id, envelope);
    member->session.unconfirmed = true;
    return 0;
}

/* It follows the clock, so that it also rises past the serials of a state that was lost. */
static int next_serial(Run *run, Membership *member, int64_t *ret_serial)
{
    const char *stored;
    int64_t last = 0;
    TRY(state_get(run, member->state, SERIAL, &stored));
    str_to_int(str_from(stored), 10, &last);
    *ret_serial = MAX_OF(clock_wall_ms(), last + 1);
    return state_set(run, member->state, SERIAL, text_format(run, "%" PRId64, *ret_serial));
}

static int publish_identity(Run *run, Membership *member, const SecretKey *next)
{
    Identity identity = {member->config->host, member->instance,
                         .next_key = next ? key_to_text(run, &next->public_key) : NULL, .level = FLEET_LEVEL};
    TRY(next_serial(run, member, &identity.serial));
    member->session.rotating = next != NULL;
    member->enrolled = false;
    return publish(run, member, stream_of_hosts(run, member->config->broker.fleet), KIND_IDENTITY,
                   ID_IDENTITY, identity_to_json(run, &identity));
}

static int publish_report_if_due(Run *run, Membership *member)
{
    const Config *config = member->config;
    Session *session = &member->session;
    Report report;
    Letter letter = {ID_NO_RESULT};
    TRY(member_describe(run, member, &report));
    report.alarm = within_site(run, member, report.site, report.alarm);
    report.unhealthy = within_site(run, member, report.site, report.unhealthy);
    int has_result = outbox_next(run, member->state, ROLE_STREAMS, 0, &letter);
    TRY(has_result);

    const char *digest = wire_digest(run, json_to_str(run, wire_keep(run, report_to_json(run, &report)), 0));
    int64_t now = clock_monotonic_ms();
    if (!has_result && strcmp(digest, session->reported) == 0 &&
        now - session->reported_ms < config->broker.report_seconds * 1000)
        return 0;
    snprintf(session->reported, sizeof session->reported, "%s", digest);
    session->reported_ms = now;

    json_t *result = NULL;
    if (has_result)
        TRY(wire_parse_object(run, letter.text, &result));
    report.result = result_from_json(result);
    report.sent_ms = clock_wall_ms();
    TRY(member_next_offset(run, member, &report.next_offset));
    return publish(run, member, stream_of_reports(run, config->broker.fleet, config->host.name), KIND_REPORT,
                   letter.number, report_to_json(run, &report));
}

/* A key that cannot be used must not silence the one that can. */
static const SecretKey *find_next_key(Run *run, const Membership *member)
{
    const char *path = state_file(run, member, KEY_MACHINE_NEXT_FILE), *trouble = NULL;
    const SecretKey *next = NULL;
    if (io_exists(path) && key_load(run, path, &next) < 0)
        trouble = error_message(run, error_take(run)).ptr;
    supervisor_set_waiting(member->supervisor, "identity", trouble);
    return next;
}

/* The host has its place among the requests before anyone can learn of it, so it misses none. */
int member_speak(Run *run, Membership *member)
{
    if (!link_is_open(member->link) || !member->session.requests_read || member->session.unconfirmed)
        return 0;
    const SecretKey *next = find_next_key(run, member);
    if (next || !member->enrolled)
        return publish_identity(run, member, next);
    return publish_report_if_due(run, member);
}

static int adopt_next_key(Run *run, Membership *member)
{
    const char *path = state_file(run, member, KEY_MACHINE_FILE);
    if (rename(state_file(run, member, KEY_MACHINE_NEXT_FILE), path) < 0)
        return error_errno(run, errno, "cannot replace '%s'", path);
    TRY(member_load_identity(run, member));
    log_notice(run, "the machine key is now %s", key_label(run, &member->key->public_key));
    return 0;
}

int member_published(Run *run, Membership *member, int64_t id)
{
    Session *session = &member->session;
    if (!session->unconfirmed)
        return 0;
    session->unconfirmed = false;
    if (id != ID_IDENTITY)
        return id == ID_NO_RESULT ? 0 : outbox_remove(run, member->state, ROLE_STREAMS, id);

    session->reported[0] = '\0';
    member->enrolled = !session->rotating;
    return session->rotating ? adopt_next_key(run, member) : 0;
}
