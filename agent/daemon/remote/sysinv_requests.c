#include "base/io.h"
#include "base/log.h"
#include "daemon/remote/platform_files.h"
#include "daemon/remote/sysinv.h"
#include "state/requests/outbox.h"
#include "wire/field.h"
#include "wire/link.h"
#include "wire/sysinv.h"

#include <string.h>

#define INITIAL_CONFIG_FILE ".initial_config_complete"

/* Names in the state. */
#define LAST_REPORTED "sysinv.reported"
#define LAST_SEEN_IN_FILE "sysinv.applied_file"
#define LAST_BOOT_REPORTED "sysinv.reported_boot"
#define LAST_MARK_REPORTED "sysinv.reported_mark"
#define LAST_ANONYMOUS "sysinv.anonymous"

bool sysinv_can_report(const Config *config, const char *transport)
{
    return config->host.uuid &&
           (strcmp(transport, ROLE_SYSINV_AMQP) == 0 ? config->sysinv.amqp : config->sysinv.conductor);
}

static void answer(Run *run, Conductor *conductor, const char *call_id, const char *failure)
{
    json_t *text = failure ? json_from_free_text(run, str_from(failure)) : NULL;
    link_send(run, conductor->link, "answer", json_pack("{s:s, s:o?}", "id", call_id, "failure", text));
}

static const char *failure_text(Run *run, const Conductor *conductor, const char *reason)
{
    return text_format(run, "Failed to execute runtime manifest for host %s: %s",
                       supervisor_config(conductor->supervisor)->host.name, reason ?: "unknown cause");
}

static int report_failure(Run *run, Conductor *conductor, const json_t *config_dict, json_t *cause,
                          const char *failure)
{
    const Config *config = supervisor_config(conductor->supervisor);
    if (!sysinv_can_report(config, conductor->transport))
        return 0;
    json_auto_t *call = sysinv_failure_call(run, config->host.uuid, config_dict, str_from(failure));
    return call ? conductor_queue(run, conductor, call, cause) : 0;
}

/* The conductor keeps its alarm until it hears of the reboot, whatever is applied later. A run may replace
 * the boot's uuid in .config_applied before an audit has seen it. So this goes ahead of each report of a
 * uuid. */
static int report_marked_boot(Run *run, Conductor *conductor, const char *next_uuid)
{
    State *state = supervisor_state(conductor->supervisor);
    const Config *config = supervisor_config(conductor->supervisor);
    const char *marked = platform_marked_boot(run, config), *reported;
    TRY(state_get(run, state, LAST_MARK_REPORTED, &reported));
    if (!marked || str_is(str_from(reported), marked))
        return 0;
    TRY(state_set(run, state, LAST_MARK_REPORTED, marked));
    if (strcmp(marked, next_uuid) == 0)
        return 0;
    json_auto_t *call = sysinv_reboot_call(run, config->host.uuid, marked);
    json_auto_t *cause = json_pack("{s:o}", "context", sysinv_admin_context(run));
    TRY(state_set(run, state, LAST_BOOT_REPORTED, marked));
    return conductor_queue(run, conductor, call, cause);
}

static int report_success(Run *run, Conductor *conductor, const char *uuid, const json_t *config_dict,
                          json_t *cause)
{
    const Config *config = supervisor_config(conductor->supervisor);
    if (!sysinv_can_report(config, conductor->transport))
        return 0;
    json_auto_t *call = sysinv_success_call(run, config->host.uuid, uuid, config_dict);
    TRY(report_marked_boot(run, conductor, uuid));
    TRY(state_set(run, supervisor_state(conductor->supervisor), LAST_REPORTED, uuid));
    return conductor_queue(run, conductor, call, cause);
}

int sysinv_request_ending(Run *run, Conductor *conductor, const QueueEntry *entry)
{
    json_t *config_dict, *cause;
    TRY(wire_parse_object(run, str_from(entry->config_dict), &config_dict));
    TRY(wire_parse_object(run, str_from(entry->delivery.context), &cause));
    /* The request's own outcome is what counts. Whatever its run left in the file is no news to the audit. */
    AppliedConfig applied;
    TRY(platform_applied_config(run, supervisor_state(conductor->supervisor), &applied));
    TRY(state_set(run, supervisor_state(conductor->supervisor), LAST_SEEN_IN_FILE, applied.uuid));
    if (entry->state != REQUEST_APPLIED)
        return report_failure(run, conductor, config_dict, cause,
                              failure_text(run, conductor, entry->reason));
    return report_success(run, conductor, sysinv_runtime_uuid(run, entry->request.config_uuid), config_dict,
                          cause);
}

static void answer_outcome(Run *run, Conductor *conductor, const char *call_id, const QueueEntry *entry)
{
    if (entry->state == REQUEST_FAILED)
        answer(run, conductor, call_id, failure_text(run, conductor, entry->reason));
    else if (entry->state == REQUEST_APPLIED || entry->state == REQUEST_IGNORED)
        answer(run, conductor, call_id, NULL);
}

int sysinv_request_ended(Run *run, Conductor *conductor, const QueueEntry *entry)
{
    TRY(conductor_send(run, conductor));
    answer_outcome(run, conductor, entry->delivery.id, entry);
    return 0;
}

/* A message with no id of its own is known by its content. The same content sent anew must run anew, so it
 * counts as the last one again only if the broker says that it has delivered it before. */
static int name_delivery(Run *run, State *state, const json_t *call, const char **ret_name)
{
    const char *id = field_text(call, "id"), *last;
    *ret_name = id;
    if (!field_flag(call, "anonymous"))
        return 0;
    TRY(state_get(run, state, LAST_ANONYMOUS, &last));
    bool is_last = field_flag(call, "redelivered") && str_starts_with(str_from(last), str_from(id));
    *ret_name = is_last ? last : text_format(run, "%s:%s", id, wire_random_id(run));
    return state_set(run, state, LAST_ANONYMOUS, *ret_name);
}

/* On the socket such a request means "this host". Here it has gone to every host, and means none. */
static int check_target(Run *run, const json_t *args)
{
    const json_t *config_dict = json_object_get(args, "config_dict");
    const json_t *personalities = json_object_get(config_dict, "personalities");
    if (json_is_object(config_dict) && (!personalities || json_is_null(personalities)) &&
        !sysinv_is_true(json_object_get(config_dict, "host_uuids")))
        return error_set(run, NO_POS, "'config_dict' has neither 'personalities' nor 'host_uuids'");
    return 0;
}

/* A refusal comes back as a request that has failed. */
static int store_call(Run *run, Conductor *conductor, const json_t *call, QueueEntry *ret_entry)
{
    State *state = supervisor_state(conductor->supervisor);
    json_t *context = json_object_get(call, "context");
    json_auto_t *cause = json_pack("{s:s, s:o}", "call", field_text(call, "id"), "context",
                                   json_is_object(context) ? sysinv_context_without_secrets(context)
                                                           : sysinv_admin_context(run));
    const json_t *args = json_object_get(call, "args");
    Delivery delivery = {.transport = conductor->transport,
                         .context = json_to_str(run, cause, JSON_COMPACT).ptr};

    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(name_delivery(run, state, call, &delivery.id));
    if (check_target(run, args) < 0 ||
        supervisor_submit(run, conductor->supervisor, args, delivery, ret_entry) < 0) {
        *ret_entry = (QueueEntry){.state = REQUEST_FAILED, .reason = error_message(run, error_take(run)).ptr};
        log_warning(run, "refused a request from sysinv: %s", ret_entry->reason);
        TRY(report_failure(run, conductor, json_object_get(args, "config_dict"), cause,
                           failure_text(run, conductor, ret_entry->reason)));
    }
    return state_commit(run, &transaction);
}

int sysinv_take_call(Run *run, Conductor *conductor, const json_t *call)
{
    const json_t *config_dict = json_object_get(json_object_get(call, "args"), "config_dict");
    const char *gate = platform_file(run, supervisor_config(conductor->supervisor), INITIAL_CONFIG_FILE);
    QueueEntry entry = {.state = REQUEST_IGNORED};
    if (sysinv_is_true(json_object_get(config_dict, "force")) || io_exists(gate))
        TRY(store_call(run, conductor, call, &entry));
    else
        log_notice(run, "dropped a request from sysinv: it has no 'force', and '%s' does not exist yet",
                   gate);

    link_send(run, conductor->link, "stored", json_pack("{s:s}", "id", field_text(call, "id")));
    TRY(conductor_send(run, conductor));
    answer_outcome(run, conductor, field_text(call, "id"), &entry);
    return 0;
}

/* The uuid that the conductor is to hear of, or NULL. */
static int find_news(Run *run, State *state, const AppliedConfig *applied, bool at_start,
                     const char **ret_uuid)
{
    bool has_booted = applied->kind >= APPLIED_BY_BOOT;
    const char *known, *last;
    /* A boot often leaves the very uuid that a runtime manifest had left, and that is news too. */
    TRY(state_get(run, state, has_booted ? LAST_BOOT_REPORTED : LAST_SEEN_IN_FILE, &known));
    TRY(state_get(run, state, LAST_REPORTED, &last));
    *ret_uuid = NULL;
    if ((has_booted || applied->kind == APPLIED_PLAIN) && !str_is(str_from(known), applied->uuid))
        *ret_uuid = applied->uuid;
    else if (at_start && last && (!sysinv_uuid_asks_for_reboot(last) || (has_booted && !strcmp(last, known))))
        *ret_uuid = last;
    return 0;
}

int sysinv_audit(Run *run, Conductor *conductor, bool at_start)
{
    State *state = supervisor_state(conductor->supervisor);
    int64_t open_requests;
    Letter letter;
    AppliedConfig applied;
    TRY(platform_applied_config(run, state, &applied));
    TRY(queue_length(run, state, &open_requests));
    int has_reports = outbox_next(run, state, conductor->transport, 0, &letter);
    TRY(has_reports);
    /* Either will give the conductor newer word. */
    if (open_requests || has_reports)
        return 0;

    const char *uuid;
    TRY(find_news(run, state, &applied, at_start, &uuid));
    if (!uuid)
        return 0;

    const char *host_uuid = supervisor_config(conductor->supervisor)->host.uuid;
    bool is_from_boot = sysinv_uuid_asks_for_reboot(uuid);
    json_auto_t *call = is_from_boot && applied.kind == APPLIED_BY_BOOT_AND_MARKED
                            ? sysinv_reboot_call(run, host_uuid, uuid)
                            : sysinv_success_call(run, host_uuid, uuid, NULL);
    json_auto_t *cause = json_pack("{s:o}", "context", sysinv_admin_context(run));
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    TRY(report_marked_boot(run, conductor, uuid));
    TRY(state_set(run, state, LAST_SEEN_IN_FILE, applied.uuid));
    TRY(state_set(run, state, LAST_REPORTED, uuid));
    if (is_from_boot)
        TRY(state_set(run, state, LAST_BOOT_REPORTED, uuid));
    TRY(conductor_queue(run, conductor, call, cause));
    TRY(state_commit(run, &transaction));
    return conductor_send(run, conductor);
}
