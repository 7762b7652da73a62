/* A run as a trace in Chrome's Trace Event format: one thread, with a complete event ("X") for each span.
 *
 * Perfetto needs the events of a thread to nest, and never to overlap. Spans do, and their times are whole
 * microseconds, so that no rounding can undo it.
 * Perfetto passes over `otherData`, which has the totals for scripts. */
#include "base/json.h"
#include "cli/command.h"
#include "cli/profile/views.h"
#include "daemon/report.h"

#include <inttypes.h>
#include <stdlib.h>

#define PROCESS 1
#define THREAD 1

static const char *const categories[SPAN_KIND_COUNT] = {
    [SPAN_PHASE] = "phase",
    [SPAN_STEP] = "step",
    [SPAN_SHARED] = "shared",
    [SPAN_GUARD] = "guard",
    [SPAN_CLASS] = "class",
    [SPAN_BUILT_IN_FACT] = "built-in fact",
    [SPAN_EXTERNAL_FACT] = "external fact",
    [SPAN_RUBY_FACT] = "ruby fact",
    [SPAN_COMMAND] = "command",
    [SPAN_TOOL] = "tool",
    [SPAN_RUBY] = "ruby",
    [SPAN_RUBY_START] = "ruby start",
    [SPAN_WORK] = "agent",
    [SPAN_WAIT] = "waiting",
};

/* Takes over `name` and `args`. */
static json_t *complete_event(json_t *name, const char *category, int64_t start, int64_t duration,
                              json_t *args)
{
    return json_pack("{s:s, s:I, s:I, s:i, s:i, s:s, s:o, s:o}", "ph", "X", "ts", (json_int_t)start, "dur",
                     (json_int_t)duration, "pid", PROCESS, "tid", THREAD, "cat", category, "name", name,
                     "args", args);
}

static json_t *naming_event(const char *what, const char *name)
{
    return json_pack("{s:s, s:i, s:i, s:s, s:{s:s}}", "ph", "M", "pid", PROCESS, "tid", THREAD, "name", what,
                     "args", "name", name);
}

static json_t *text_if_any(Run *run, Str text)
{
    return text.len ? json_from_str(run, text) : NULL;
}

static json_t *span_event(Run *run, const TimedSpan *span)
{
    Str name = span->kind == SPAN_PHASE ? str_from(profile_phase_name(span->phase)) : span->name;
    if (span->detail.len)
        name = str_join(run, &(StrList){.items = (Str[]){name, span->detail}, .count = 2}, STR(": "));
    json_t *args = json_pack("{s:o*, s:o*, s:I}", "place", text_if_any(run, profile_place(run, span)),
                             "class", text_if_any(run, span->class), "own_us", (json_int_t)span->own);
    return complete_event(json_from_str(run, name), categories[span->kind], span->start, span->duration,
                          args);
}

static int earlier_span_first(const void *left, const void *right)
{
    const TimedSpan *a = left, *b = right;
    int64_t difference = a->start != b->start ? a->start - b->start : a->duration - b->duration;
    return (difference > 0) - (difference < 0);
}

static json_t *events(Run *run, const RunRecord *record, const Timings *timings)
{
    const char *name = text_format(run, "run %" PRId64, record->number);
    json_t *list =
        json_pack("[o, o, o]", naming_event("process_name", "agent"), naming_event("thread_name", name),
                  complete_event(json_string(name), "run", 0, timings->duration, json_object()));
    TimedSpanList spans = {0};
    FOR_EACH (span, &timings->spans)
        vec_push(run, &spans, *span);
    if (spans.count)
        qsort(spans.items, spans.count, sizeof *spans.items, earlier_span_first);
    FOR_EACH (span, &spans)
        json_array_append_new(list, span_event(run, span));
    return list;
}

static json_t *phases(const Timings *timings)
{
    json_t *all = json_object();
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        json_t *spent = json_object();
        for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
            json_object_set_new(spent, profile_spender_name(spender),
                                json_integer(timings->spent[phase][spender]));
        json_object_set_new(all, profile_phase_name(phase), spent);
    }
    return all;
}

/* How many spans of each category the trace lacks. */
static json_t *left_out(const Timings *timings)
{
    int64_t kept[SPAN_KIND_COUNT] = {0};
    FOR_EACH (span, &timings->spans)
        kept[span->kind]++;
    json_t *counts = json_object();
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        if (timings->n_spans[kind] > kept[kind])
            json_object_set_new(counts, categories[kind], json_integer(timings->n_spans[kind] - kept[kind]));
    return counts;
}

static json_t *totals(Run *run, const RunRecord *record, const Timings *timings)
{
    json_t *classes = json_array(), *programs = json_array();
    FOR_EACH (tally, &timings->tallies) {
        if (tally->kind == TALLY_CLASS)
            json_array_append_new(
                classes, json_pack("{s:o?, s:I, s:I}", "class", text_if_any(run, tally->name), "compile_us",
                                   (json_int_t)tally->time, "steps_us", (json_int_t)tally->steps_time));
        else
            json_array_append_new(
                programs, json_pack("{s:o, s:s, s:I, s:I}", "program", json_from_str(run, tally->name),
                                    "kind", profile_tally_name(tally->kind), "calls",
                                    (json_int_t)tally->count, "time_us", (json_int_t)tally->time));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "run", report_run(run, record), "phases_us",
                     phases(timings), "classes", classes, "programs", programs, "left_out",
                     left_out(timings));
}

int profile_print_trace(Run *run, const RunRecord *record, const Timings *timings)
{
    json_auto_t *trace = json_pack("{s:o, s:o}", "traceEvents", events(run, record, timings), "otherData",
                                   totals(run, record, timings));
    /* JSON allows a bare DEL, but Perfetto refuses the whole file if `otherData` has one. */
    Str text = str_replace(run, json_to_str(run, trace, JSON_INDENT(2)), STR("\x7f"), STR("\\u007f"));
    return cli_print(run, "%s\n", text.ptr);
}
