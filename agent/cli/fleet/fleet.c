#include "base/clock.h"
#include "base/log.h"
#include "cli/fleet/table.h"
#include "cli/fleet/view.h"
#include "state/requests/queue.h"
#include "wire/envelope.h"
#include "wire/field.h"

/* A host is called silent once it has missed so many reports. It looks at its clock only now and then. */
#define REPORTS_MISSED 3
#define REPORT_SLACK_MS 5000
#define STATE_PENDING "pending"

static const Option fleet_options[] = {
    {"forget", .value = "NAME",
     .help = "Drop a host that is gone for good, or the old key of one that was reinstalled."},
    {"verbose", 'v', .help = "Say more about the broker, and about records that are passed over."},
    {0},
};

static bool is_silent(const Member *member)
{
    const Report *report = &member->report;
    int64_t patience_ms = report->interval_seconds * 1000 * REPORTS_MISSED + REPORT_SLACK_MS;
    return !member->has_report || clock_wall_ms() - report->sent_ms > patience_ms;
}

/* With no report to go by, the alarm is not known, which is not the same as clear. */
static const char *alarm_text(const Member *member)
{
    if (!member->has_report || member->doubt)
        return "unknown";
    return member->report.alarm ? "raised" : "clear";
}

static json_t *host_to_json(Run *run, const Member *member)
{
    const HostConfig *host = &member->identity.host;
    const Report *report = &member->report;
    return json_pack("{s:s, s:s?, s:o, s:o, s:s, s:s?, s:s?, s:s, s:s?, s:s?, s:b, s:s?}", "host", host->name,
                     "uuid", host->uuid, "personalities", json_from_str_list(run, &host->personalities),
                     "labels", json_from_str_list(run, &host->labels), "key", key_to_text(run, &member->key),
                     "config_target", report->config_target, "config_applied", report->config_applied,
                     "alarm", alarm_text(member), "alarm_reason", report->alarm, "last_contact",
                     member->has_report ? clock_text(run, report->sent_ms) : NULL, "silent",
                     is_silent(member), "trouble", member->doubt ?: report->trouble);
}

static json_t *standing_to_json(Run *run, const FleetRequest *sent, const Members *members)
{
    json_t *hosts = json_object();
    size_t applied = 0;
    FOR_EACH (member, members) {
        if (!target_matches(&sent->target, &(*member)->identity.host))
            continue;
        const Result *result = results_find(&(*member)->report.standing, sent->id);
        const char *state = result ? result->state : STATE_PENDING;
        applied += str_is(str_from(state), request_state_name(REQUEST_APPLIED)) ||
                   str_is(str_from(state), RESULT_UNCHANGED);
        json_object_set_new(hosts, (*member)->identity.host.name, json_string(state));
    }
    size_t matched = json_object_size(hosts);
    const char *status =
        matched ? text_format(run, "applied on %zu of %zu", applied, matched) : "matches no host";
    return json_pack("{s:s, s:o, s:s, s:s, s:s, s:s, s:o}", "name", sent->standing, "classes",
                     json_from_str_list(run, &sent->request.classes), "target",
                     target_text(run, &sent->target), "config_uuid", sent->request.config_uuid, "since",
                     clock_text(run, sent->issued_ms), "status", status, "hosts", hosts);
}

static const char *joined(Run *run, const StrList *words)
{
    return words->count ? str_join(run, words, STR(",")).ptr : NULL;
}

static int print_note(Run *run, const char *subject, const char *note)
{
    return note ? cli_print(run, "%s: %s\n", subject, log_clean(run, str_from(note)).ptr) : 0;
}

static int print_hosts(Run *run, const Members *members)
{
    if (!members->count)
        return cli_print(run, "No hosts\n");
    Table table = {0};
    TABLE_ROW(run, &table, "HOST", "TARGET", "APPLIED", "ALARM", "LAST CONTACT", "PERSONALITIES", "LABELS");
    FOR_EACH (each, members) {
        const Member *member = *each;
        const HostConfig *host = &member->identity.host;
        const char *contact = view_contact_text(run, member);
        TABLE_ROW(run, &table, host->name, member->report.config_target, member->report.config_applied,
                  alarm_text(member), is_silent(member) ? text_format(run, "SILENT: %s", contact) : contact,
                  joined(run, &host->personalities), joined(run, &host->labels));
    }
    TRY(table_print(run, &table));
    FOR_EACH (member, members) {
        const char *name = (*member)->identity.host.name;
        TRY(print_note(run, name, (*member)->doubt ?: (*member)->report.trouble));
        TRY(print_note(run, name, (*member)->report.alarm));
    }
    return 0;
}

static const char *laggards_text(Run *run, json_t *hosts)
{
    StrList laggards = {0};
    const char *name;
    json_t *state;
    json_object_foreach (hosts, name, state)
        if (!str_ends_with(json_str(state), str_from(request_state_name(REQUEST_APPLIED))))
            vec_push(run, &laggards, str_format(run, "; %s %s", name, json_string_value(state)));
    return str_c(run, str_join(run, &laggards, STR("")));
}

static int print_standing(Run *run, const json_t *all)
{
    Table table = {0};
    size_t index;
    json_t *standing;
    TABLE_ROW(run, &table, "STANDING REQUEST", "CLASSES", "TARGET", "STATUS");
    json_array_foreach (all, index, standing) {
        StrList classes;
        TRY(field_strings(run, standing, "classes", &classes));
        TABLE_ROW(run, &table, field_text(standing, "name"), joined(run, &classes),
                  field_text(standing, "target"),
                  text_format(run, "%s%s", field_text(standing, "status"),
                              laggards_text(run, json_object_get(standing, "hosts"))));
    }
    if (!json_array_size(all))
        return 0;
    TRY(cli_print(run, "\n"));
    return table_print(run, &table);
}

static int list(Run *run, const Args *args, const Target *target)
{
    View *view;
    TRY(view_open(run, args, false, &view));
    Members members = roster_members(run, &view->roster), shown = {0};
    FOR_EACH (member, &members)
        view_watch(view, *member);
    TRY(view_catch_up(view));
    log_progress(run, STR(""));

    json_t *hosts = json_array(), *standing = json_array();
    json_auto_t *all = json_pack("{s:o, s:o}", "hosts", hosts, "standing", standing);
    FOR_EACH (member, &members) {
        if (target_matches(target, &(*member)->identity.host)) {
            vec_push(run, &shown, *member);
            json_array_append_new(hosts, host_to_json(run, *member));
        }
    }
    FOR_EACH (entry, &view->standing)
        if (!((const FleetRequest *)entry->value)->withdrawn)
            json_array_append_new(standing, standing_to_json(run, entry->value, &members));
    if (view->unverified_standing)
        log_warning(run, "%zu record%s of standing requests not shown: not signed by a key of trusted_keys",
                    view->unverified_standing, view->unverified_standing == 1 ? "" : "s");
    if (args_flag(args, "json"))
        return json_print(run, all);
    TRY(print_hosts(run, &shown));
    return print_standing(run, standing);
}

/* The host is told too, so that one which is still alive joins again and is not silently left out. */
static int forget(Run *run, const Args *args, const char *name)
{
    View *view;
    TRY(view_open(run, args, true, &view));
    const char *fleet = view->roster.fleet;
    if (!roster_find(&view->roster, str_from(name)))
        return error_set(run, NO_POS, "the fleet has no host '%s'", name);
    TRY(view_check_key(view));

    json_auto_t *payload = json_pack("{s:s, s:s}", "id", wire_random_id(run), "host", name);
    TRY(view_publish(view, stream_of_hosts(run, fleet), KIND_FORGET, json_incref(payload), NULL));
    TRY(view_catch_up(view));
    TRY(view_publish(view, stream_of_requests(run, fleet), KIND_FORGET, json_incref(payload), NULL));
    TRY(view_catch_up(view));
    json_auto_t *result = json_pack("{s:s, s:b}", "host", name, "forgotten", true);
    return args_flag(args, "json")
               ? json_print(run, result)
               : cli_print(run, "%s is forgotten; a host that runs under this name joins anew\n", name);
}

static int fleet_main(Run *run, const Args *args)
{
    Target target;
    if (view_read_target(run, args, &target) != EXIT_OK)
        return EXIT_USAGE;
    const char *name = args_text(args, "forget");
    if (name && args_list(run, args, "forget").count > 1)
        return args_refuse(run, args, "--forget takes one host at a time");
    return name ? forget(run, args, name) : list(run, args, &target);
}

static const CliCommand fleet_command = {
    .name = "fleet",
    .synopsis = "[--personality NAME] [--host NAME] [--selector KEY=VALUE]",
    .summary = "List the hosts of a fleet, and its standing requests.",
    .options = {target_options, fleet_options, key_options},
    .reports = true,
    .main = fleet_main,
};
REGISTER(commands, fleet_command);
