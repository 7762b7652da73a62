#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/utf8.h"
#include "cli/profile/views.h"
#include "cli/runs.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Page {
    Run *run;
    Buf out;
    const Timings *timings;
    size_t limit;
} Page;

/* All the spans of one step, guard or fact. */
typedef struct Sum {
    const TimedSpan *span; /* Any of them. */
    int64_t time, count;
} Sum;

typedef VEC(Sum) Sums;

static const char *time_text(Run *run, int64_t us)
{
    if (us == 0)
        return "-";
    if (us < 999950)
        return text_format(run, "%.1f ms", (double)us / 1e3);
    return text_format(run, "%.2f s", (double)us / 1e6);
}

static const char *share_text(const Page *page, int64_t us)
{
    return text_format(page->run, "%.0f%%", 100 * (double)us / (double)MAX_OF(page->timings->duration, 1));
}

static const char *clean(const Page *page, Str text)
{
    return log_clean(page->run, utf8_repair(page->run, text)).ptr;
}

/* Phases. */

static const Spender spender_columns[SPENDER_COUNT] = {SPENDER_COMMANDS, SPENDER_TOOLS, SPENDER_RUBY,
                                                       SPENDER_AGENT, SPENDER_WAITING};

static void add_phase(Page *page, const char *name, const int64_t *spent)
{
    int64_t time = 0;
    for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
        time += spent[spender];
    if (time == 0)
        return;
    buf_printf(&page->out, "%-9s %10s %6s", name, time_text(page->run, time), share_text(page, time));
    for (size_t i = 0; i < SPENDER_COUNT; i++)
        buf_printf(&page->out, " %10s", time_text(page->run, spent[spender_columns[i]]));
    buf_add_char(&page->out, '\n');
}

static void add_phases(Page *page)
{
    buf_printf(&page->out, "\n%-9s %10s %6s", "PHASE", "TIME", "SHARE");
    for (size_t i = 0; i < SPENDER_COUNT; i++)
        buf_printf(&page->out, " %10s",
                   str_upper(page->run, str_from(profile_spender_name(spender_columns[i]))).ptr);
    buf_add_char(&page->out, '\n');

    int64_t totals[SPENDER_COUNT] = {0};
    /* PHASE_OTHER comes last. */
    for (size_t i = 1; i <= PHASE_COUNT; i++) {
        Phase phase = (Phase)(i % PHASE_COUNT);
        add_phase(page, profile_phase_name(phase), page->timings->spent[phase]);
        for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
            totals[spender] += page->timings->spent[phase][spender];
    }
    add_phase(page, "total", totals);
    buf_printf(&page->out, "%-27s", "share");
    for (size_t i = 0; i < SPENDER_COUNT; i++)
        buf_printf(&page->out, " %10s", share_text(page, totals[spender_columns[i]]));
    buf_add_char(&page->out, '\n');
}

/* Lists of spans. */

/* By the texts' addresses, since two steps may look alike once their names are masked or cut. */
static Str row_key(Run *run, const TimedSpan *span)
{
    return str_format(run, "%d %p %p %p %" PRIu32, span->kind, (const void *)span->name.ptr,
                      span->kind == SPAN_STEP ? NULL : (const void *)span->detail.ptr,
                      (const void *)span->file.ptr, span->line);
}

static int slower_row_first(const void *left, const void *right)
{
    const Sum *a = left, *b = right;
    int64_t difference = b->time != a->time ? b->time - a->time : a->span->start - b->span->start;
    return (difference > 0) - (difference < 0);
}

/* Of the kinds from `first` to `last`. If there are any, it starts their table. */
static Sums slowest_rows(Page *page, SpanKind first, SpanKind last, const char *heading)
{
    Run *run = page->run;
    Map by_key = {0};
    Sums rows = {.items = NEW_ARRAY(run, Sum, page->timings->spans.count)};
    FOR_EACH (span, &page->timings->spans) {
        if (span->kind < first || span->kind > last)
            continue;
        Str key = row_key(run, span);
        Sum *row = map_get(&by_key, key) ?: &rows.items[rows.count++];
        map_set(run, &by_key, key, row);
        *row = (Sum){.span = span, .time = row->time + span->own, .count = row->count + 1};
    }
    if (rows.count == 0)
        return rows;
    qsort(rows.items, rows.count, sizeof *rows.items, slower_row_first);
    rows.count = MIN_OF(rows.count, page->limit);
    buf_printf(&page->out, "\n%s\n", heading);
    return rows;
}

static void end_row(Page *page, const TimedSpan *span)
{
    buf_printf(&page->out, "  %s", clean(page, span->name));
    if (span->file.len)
        buf_printf(&page->out, "  %s", clean(page, profile_place(page->run, span)));
    buf_add_char(&page->out, '\n');
}

static void add_steps(Page *page)
{
    Sums rows = slowest_rows(page, SPAN_STEP, SPAN_SHARED, "Slowest steps\n      TIME  SHARE  STEP");
    FOR_EACH (row, &rows) {
        buf_printf(&page->out, "%10s %6s", time_text(page->run, row->time), share_text(page, row->time));
        end_row(page, row->span);
    }
}

static void add_guards(Page *page)
{
    Sums rows =
        slowest_rows(page, SPAN_GUARD, SPAN_GUARD, "Slowest guards\n      TIME  CALLS  GUARD         STEP");
    FOR_EACH (row, &rows) {
        buf_printf(&page->out, "%10s %6" PRId64 "  %-12s", time_text(page->run, row->time), row->count,
                   clean(page, row->span->detail));
        end_row(page, row->span);
    }
}

static const char *fact_kind(const TimedSpan *span)
{
    if (span->kind == SPAN_RUBY_FACT)
        return span->detail.len ? "Ruby file" : "Ruby";
    return span->kind == SPAN_BUILT_IN_FACT ? "built-in" : "external";
}

static void add_facts(Page *page)
{
    Sums rows =
        slowest_rows(page, SPAN_BUILT_IN_FACT, SPAN_RUBY_FACT, "Slowest facts\n      TIME  KIND       FACT");
    FOR_EACH (row, &rows) {
        buf_printf(&page->out, "%10s  %-9s", time_text(page->run, row->time), fact_kind(row->span));
        end_row(page, row->span);
    }
}

/* Lists of tallies. */

/* As slowest_rows. */
static TallyList largest_tallies(Page *page, TallyKind first, TallyKind last, const char *heading)
{
    TallyList tallies = {0};
    FOR_EACH (tally, &page->timings->tallies)
        if (tally->kind >= first && tally->kind <= last && tally->time + tally->steps_time > 0)
            vec_push(page->run, &tallies, *tally);
    tallies.count = MIN_OF(tallies.count, page->limit);
    if (tallies.count)
        buf_printf(&page->out, "\n%s\n", heading);
    return tallies;
}

static void add_classes(Page *page)
{
    Run *run = page->run;
    TallyList classes = largest_tallies(page, TALLY_CLASS, TALLY_CLASS,
                                        "Slowest classes\n      TIME    COMPILE      STEPS  CLASS");
    FOR_EACH (class, &classes)
        buf_printf(&page->out, "%10s %10s %10s  %s\n", time_text(run, class->time + class->steps_time),
                   time_text(run, class->time), time_text(run, class->steps_time),
                   clean(page, profile_class_name(class)));
}

static void add_programs(Page *page)
{
    TallyList programs = largest_tallies(page, TALLY_COMMAND, TALLY_RUBY,
                                         "Slowest programs\n      TIME  CALLS  KIND     PROGRAM");
    FOR_EACH (program, &programs)
        buf_printf(&page->out, "%10s %6" PRId64 "  %-7s  %s\n", time_text(page->run, program->time),
                   program->count, profile_tally_name(program->kind), clean(page, program->name));
}

Str profile_tables(Run *run, const RunRecord *record, const Timings *timings, size_t limit)
{
    Page page = {.run = run, .out.run = run, .timings = timings, .limit = limit};
    Str subject = runs_subject(run, record);
    buf_printf(&page.out, "Run %" PRId64 " %s in %s at %s%s%s\n", record->number,
               run_state_name(record->state), time_text(run, timings->duration),
               clock_text(run, record->started_ms), subject.len ? ": " : "", clean(&page, subject));
    if (record->reason)
        buf_printf(&page.out, "  %s\n", clean(&page, str_from(record->reason)));
    add_phases(&page);
    add_steps(&page);
    add_guards(&page);
    add_facts(&page);
    add_classes(&page);
    add_programs(&page);
    return buf_str(&page.out);
}
