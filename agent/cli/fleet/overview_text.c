/* A table with a row for each host, and below it in sentences what a column has no room for. */
#include "base/clock.h"
#include "cli/fleet/overview.h"
#include "cli/fleet/table.h"
#include "state/requests/queue.h"
#include "wire/field.h"

#include <inttypes.h>

/* A uuid or a commit's id is at least this long, and is known by its start. */
#define LONG_ID_SIZE 32
#define SHORT_ID_SIZE 8
#define SHORT_SITE_SIZE 12
/* A note names so many requests. */
#define NAMED_MAX 5

static const char *short_config(Run *run, const char *uuid)
{
    bool is_id = uuid && strlen(uuid) >= LONG_ID_SIZE && !uuid[strspn(uuid, "0123456789abcdefABCDEF-")];
    return is_id ? text_format(run, "%.*s", SHORT_ID_SIZE, uuid) : uuid;
}

static const char *short_contact(Run *run, const Member *member)
{
    static const struct {
        char letter;
        int64_t seconds;
    } units[] = {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};
    if (!member->has_report)
        return "SILENT";
    int64_t seconds = (clock_wall_ms() - member->report.sent_ms) / 1000;
    if (seconds < 0)
        return "clock ahead";
    size_t i = 0;
    while (i + 1 < COUNT_OF(units) && seconds < 2 * units[i].seconds)
        i++;
    const char *age = text_format(run, "%" PRId64 "%c", seconds / units[i].seconds, units[i].letter);
    return view_is_silent(member) ? text_format(run, "SILENT %s", age) : text_format(run, "%s ago", age);
}

static int print_table(Run *run, const Overview *overview)
{
    static const Narrowing columns[] = {
        {0},
        {.least = SHORT_ID_SIZE},
        {.least = SHORT_ID_SIZE},
        {0},
        {0},
        {.least = SHORT_ID_SIZE, .keeps_start = true},
        {0},
        {0},
    };
    Table table = {0};
    TABLE_ROW(run, &table, "HOST", "TARGET", "APPLIED", "ALARM", "LAST CONTACT", "SITE", "DRIFT", "WAITING");
    FOR_EACH (each, &overview->hosts) {
        const Member *member = *each;
        const Report *report = &member->report;
        TABLE_ROW(run, &table, member->identity.host.name, short_config(run, report->config_target),
                  short_config(run, report->config_applied), overview_alarm(member),
                  short_contact(run, member),
                  report->site ? text_format(run, "%.*s", SHORT_SITE_SIZE, report->site) : NULL,
                  report->knows_drift ? text_format(run, "%" PRId64, report->drift_count) : NULL,
                  text_format(run, "%" PRId64, overview_backlog(overview, member)->count));
    }
    return table_print_narrow(run, &table, columns);
}

/* "a, b and 3 more"; or NULL if nothing waits. */
static const char *backlog_text(Run *run, const Backlog *backlog)
{
    StrList names = {0};
    FOR_EACH (item, &backlog->listed)
        if (names.count < NAMED_MAX)
            vec_push(run, &names,
                     str_format(run, "%s%s%s (%s)", item->action, item->config_uuid ? " " : "",
                                item->config_uuid ?: "", item->state));
    if (!names.count)
        return NULL;
    const char *named = str_c(run, str_join(run, &names, STR(", ")));
    int64_t more = backlog->count - (int64_t)names.count;
    return more > 0 ? text_format(run, "%s and %" PRId64 " more", named, more) : named;
}

static const char *unverified_text(Run *run, const Backlog *backlog)
{
    if (!backlog->unverified)
        return NULL;
    return text_format(run, "%" PRId64 " unread request%s whose signer is not in your settings",
                       backlog->unverified, backlog->unverified == 1 ? "" : "s");
}

static void add_note(Run *run, StrList *notes, const Member *member, const char *heading, const char *text)
{
    if (text)
        vec_push(run, notes, str_format(run, "%s: %s%s", member->identity.host.name, heading, text));
}

static int print_notes(Run *run, const Overview *overview)
{
    StrList notes = {0};
    FOR_EACH (each, &overview->hosts) {
        const Member *member = *each;
        const Report *report = &member->report;
        add_note(run, &notes, member, "last contact ",
                 view_is_silent(member) ? view_contact_text(run, member) : NULL);
        add_note(run, &notes, member, "", member->doubt ?: report->trouble);
        add_note(run, &notes, member, "", report->alarm);
        add_note(run, &notes, member, "", report->other_alarm);
        add_note(run, &notes, member, "unhealthy: ", report->unhealthy);
        add_note(run, &notes, member, "to do: ", backlog_text(run, overview_backlog(overview, member)));
        add_note(run, &notes, member,
                 "not counted: ", unverified_text(run, overview_backlog(overview, member)));
        add_note(run, &notes, member, "", report->held_up);
    }
    if (notes.count)
        TRY(cli_print(run, "\n"));
    FOR_EACH (note, &notes)
        TRY(table_print_wrapped(run, "", *note));
    return 0;
}

static const char *traits_of(Run *run, const Member *member)
{
    const HostConfig *host = &member->identity.host;
    StrList traits = {0};
    FOR_EACH (personality, &host->personalities)
        vec_push(run, &traits, *personality);
    FOR_EACH (label, &host->labels)
        vec_push(run, &traits, *label);
    return traits.count ? str_c(run, str_join(run, &traits, STR(", "))) : NULL;
}

static const char *signer_of(UNUSED Run *run, const Member *member)
{
    return member->report.signer;
}

/* What many hosts have in common is said once. */
static int print_groups(Run *run, const Members *hosts, const char *heading,
                        const char *(*trait_of)(Run *, const Member *))
{
    Map groups = {0};
    FOR_EACH (member, hosts) {
        const char *trait = trait_of(run, *member);
        if (!trait)
            continue;
        StrList *names = map_get(&groups, str_from(trait)) ?: NEW(run, StrList);
        vec_push(run, names, str_from((*member)->identity.host.name));
        map_set(run, &groups, str_from(trait), names);
    }
    if (groups.count)
        TRY(cli_print(run, "\n%s\n", heading));
    FOR_EACH (group, &groups) {
        const StrList *names = group->value;
        Str who =
            names->count == hosts->count && names->count > 1 ? STR("all") : str_join(run, names, STR(", "));
        TRY(table_print_wrapped(run, text_format(run, "  %.*s: ", STR_ARG(group->key)), who));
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

static int print_standing(Run *run, const json_t *standing)
{
    StrList classes;
    TRY(field_strings(run, standing, "classes", &classes));
    TRY(cli_print(run, "\n"));
    TRY(table_print_wrapped(run, "Standing request ", str_from(field_text(standing, "name"))));
    TRY(table_print_wrapped(run, "  Classes: ", str_join(run, &classes, STR(", "))));
    TRY(table_print_wrapped(run, "  Target: ", str_from(field_text(standing, "target"))));
    return table_print_wrapped(run, "  Status: ",
                               str_format(run, "%s%s", field_text(standing, "status"),
                                          laggards_text(run, json_object_get(standing, "hosts"))));
}

int overview_print_text(Run *run, const Overview *overview)
{
    TRY(overview->hosts.count ? print_table(run, overview) : cli_print(run, "No hosts\n"));
    TRY(print_notes(run, overview));
    TRY(print_groups(run, &overview->hosts, "Personalities and labels", traits_of));
    TRY(print_groups(run, &overview->hosts, "Who signed the last run", signer_of));
    for (size_t i = 0; i < json_array_size(overview->standing); i++)
        TRY(print_standing(run, json_array_get(overview->standing, i)));
    return 0;
}
