#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "starlingx/shadow/store.h"

/* No difference was found, but not every run agrees, or there is none. */
#define EXIT_UNPROVEN 3

/* One finding, or one reason for a gap, and the runs that had it. */
typedef struct Tally {
    Finding finding;
    size_t runs;
    const ShadowRecord *last;
} Tally;

typedef struct Summary {
    ShadowRecordList records;
    size_t verdicts[SHADOW_NOT_COMPARED + 1];
    Map differences, open_points, gaps; /* Of Tally. */
    int64_t unlisted;                   /* Differences beyond what a record keeps. */
    size_t timed;
    int64_t puppet_ms, agent_ms, longest_hold_ms;
} Summary;

static void tally(Run *run, Map *tallies, const Finding *finding, const ShadowRecord *record)
{
    json_auto_t *json = shadow_finding_to_json(run, finding);
    Str key = json_to_str(run, json, JSON_COMPACT);
    Tally *found = map_get(tallies, key) ?: NEW(run, Tally);
    *found = (Tally){.finding = *finding, .runs = found->runs + (found->last != record), .last = record};
    map_set(run, tallies, key, found);
}

static void sum_up(Run *run, Summary *summary)
{
    FOR_EACH (record, &summary->records) {
        summary->verdicts[shadow_verdict(record)]++;
        FOR_EACH (finding, &record->differences.kept)
            tally(run, &summary->differences, finding, record);
        FOR_EACH (finding, &record->open_points.kept)
            tally(run, &summary->open_points, finding, record);
        if (record->gap.len)
            tally(run, &summary->gaps, &(Finding){.detail = record->gap}, record);
        summary->unlisted += record->differences.count - (int64_t)record->differences.kept.count;
        summary->longest_hold_ms = MAX_OF(summary->longest_hold_ms, record->held_ms);
        if (record->agent_ms) {
            summary->timed++;
            summary->puppet_ms += record->puppet_ms;
            summary->agent_ms += record->agent_ms;
        }
    }
}

static size_t compared_count(const Summary *summary)
{
    return summary->records.count - summary->verdicts[SHADOW_NOT_COMPARED];
}

static json_t *time_json(Run *run, const ShadowRecord *record)
{
    return record->started_ms ? json_string(clock_text(run, record->started_ms)) : json_null();
}

static json_t *tallies_json(Run *run, const Map *tallies)
{
    json_t *list = json_array();
    FOR_EACH (entry, tallies) {
        const Tally *each = entry->value;
        json_t *json = shadow_finding_to_json(run, &each->finding);
        json_object_set_new(json, "runs", json_integer((json_int_t)each->runs));
        json_object_set_new(json, "last_at", time_json(run, each->last));
        json_object_set_new(json, "last_log", json_from_str(run, each->last->log));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *run_json(Run *run, const ShadowRecord *record)
{
    return json_pack("{s:o, s:o, s:o, s:s, s:o, s:I, s:I, s:o, s:o, s:I, s:o, s:I}", "started_at",
                     time_json(run, record), "manifest", json_from_str(run, record->manifest), "log",
                     json_from_str(run, record->log), "verdict", shadow_verdict_name(shadow_verdict(record)),
                     "gap", record->gap.len ? json_from_str(run, record->gap) : json_null(), "differences",
                     (json_int_t)record->differences.count, "open_points",
                     (json_int_t)record->open_points.count, "agent_version",
                     json_from_str(run, record->agent_version), "puppet_version",
                     json_from_str(run, record->puppet_version), "puppet_ms", (json_int_t)record->puppet_ms,
                     "agent_ms", record->agent_ms ? json_integer(record->agent_ms) : json_null(), "held_ms",
                     (json_int_t)record->held_ms);
}

static int print_json(Run *run, const Config *config, const Summary *summary)
{
    json_t *runs = json_array();
    FOR_EACH (record, &summary->records)
        json_array_append_new(runs, run_json(run, record));
    json_auto_t *json =
        json_pack("{s:b, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o}", "enabled", config->shadow, "compared",
                  (json_int_t)compared_count(summary), "agree", (json_int_t)summary->verdicts[SHADOW_AGREES],
                  "differ", (json_int_t)summary->verdicts[SHADOW_DIFFERS], "inconclusive",
                  (json_int_t)summary->verdicts[SHADOW_INCONCLUSIVE], "not_compared",
                  (json_int_t)summary->verdicts[SHADOW_NOT_COMPARED], "saved_ms",
                  (json_int_t)(summary->puppet_ms - summary->agent_ms), "differences",
                  tallies_json(run, &summary->differences), "open_points",
                  tallies_json(run, &summary->open_points), "runs", runs);
    return json_print(run, json);
}

static void add_tallies(Run *run, Buf *out, const char *heading, const Map *tallies)
{
    if (tallies->count)
        buf_printf(out, "\n%s:\n", heading);
    FOR_EACH (entry, tallies) {
        const Tally *each = entry->value;
        const Finding *finding = &each->finding;
        buf_add_text(out, "  ");
        if (finding->part.len)
            buf_printf(out, "%s: ", str_c(run, log_clean(run, finding->part)));
        if (finding->subject.len)
            buf_printf(out, "%s: ", str_c(run, log_clean(run, finding->subject)));
        buf_printf(out, "%s\n    in %zu run%s", str_c(run, log_clean(run, finding->detail)), each->runs,
                   each->runs == 1 ? "" : "s");
        if (each->last->log.len)
            buf_printf(out, ", last %s", str_c(run, log_clean(run, each->last->log)));
        buf_add_char(out, '\n');
    }
}

static void add_times(Run *run, Buf *out, const Summary *summary)
{
    int64_t saved = summary->puppet_ms - summary->agent_ms;
    if (summary->timed)
        buf_printf(out, "Time saved:     %s%s of Puppet's %s, by estimate\n", saved < 0 ? "-" : "",
                   clock_duration_text(run, saved < 0 ? -saved : saved),
                   clock_duration_text(run, summary->puppet_ms));
    buf_printf(out, "Longest delay:  %s\n", clock_duration_text(run, summary->longest_hold_ms));
}

static int print_text(Run *run, const Config *config, const Summary *summary, bool lists_all)
{
    Buf out = {.run = run};
    buf_printf(&out, "Shadow mode:    %s\n", config->shadow ? "on" : "off");
    if (summary->records.count == 0)
        return cli_print(run, "%sNo run is recorded in %s.\n", buf_str(&out).ptr,
                         shadow_store_folder(run, config));
    buf_printf(&out, "Runs compared:  %zu\n  agree:        %zu\n  differ:       %zu\n  inconclusive: %zu\n",
               compared_count(summary), summary->verdicts[SHADOW_AGREES], summary->verdicts[SHADOW_DIFFERS],
               summary->verdicts[SHADOW_INCONCLUSIVE]);
    buf_printf(&out, "Not compared:   %zu\n", summary->verdicts[SHADOW_NOT_COMPARED]);
    add_times(run, &out, summary);
    add_tallies(run, &out, "Differences", &summary->differences);
    if (summary->unlisted)
        buf_printf(&out, "  and %jd more, which were not kept\n", (intmax_t)summary->unlisted);
    add_tallies(run, &out, "Not compared, or only in part", &summary->gaps);
    if (lists_all)
        add_tallies(run, &out, "Open points", &summary->open_points);
    else if (summary->open_points.count)
        buf_printf(&out, "\nOpen points: %zu, which --all lists\n", summary->open_points.count);
    return cli_print(run, "%s", buf_str(&out).ptr);
}

static int shadow_main(Run *run, const Args *args)
{
    const Config *config;
    Summary summary = {0};
    TRY(config_load(run, args_text(args, "config"), CONFIG_FOR_SYSTEM, &config));
    TRY(shadow_store_list(run, config, &summary.records));
    sum_up(run, &summary);
    TRY(args_flag(args, "json") ? print_json(run, config, &summary)
                                : print_text(run, config, &summary, args_flag(args, "all")));
    if (summary.verdicts[SHADOW_DIFFERS])
        return EXIT_DIFFERENT;
    bool all_agree = summary.records.count && summary.verdicts[SHADOW_AGREES] == summary.records.count;
    return all_agree ? EXIT_OK : EXIT_UNPROVEN;
}

static const Option shadow_options[] = {
    {"all", .help = "List the open points too."},
    {0},
};

static const CliCommand shadow_command = {
    .name = "shadow",
    .synopsis = "",
    .summary = "Sum up how the agent compared with Puppet in shadow mode.",
    .options = {shadow_options},
    .reports = true,
    .main = shadow_main,
};
REGISTER(commands, shadow_command);
