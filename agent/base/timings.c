/* How a run's time is recorded.
 *
 * The spans that are open are a stack, with their texts on a stack beside it. When one ends, the time that
 * was not its children's is added to the totals, and to a tally if its kind has one. It is then offered to
 * the heap of its kind, which has the shortest on top and so keeps the longest.
 *
 * What must stay true:
 *   - The totals add up to the run's duration, however many spans are dropped.
 *   - A span starts after the one around it, so that their times alone tell which is inside.
 *   - Memory grows with the number of classes, programs, Ruby files and secrets, and not with that of steps.
 *   - Nothing here points into a run's memory, which may be freed at any time. */
#include "base/timings.h"
#include "base/map.h"
#include "base/secrets.h"

#include <stdlib.h>
#include <time.h>

/* A span that is nested deeper counts as a part of the one around it. */
#define DEPTH_MAX 128
/* Past so many of a kind, a span that is shorter than NOTABLE_US can only take another's place. */
#define KEPT_ANYWAY 100
#define NOTABLE_US 100

typedef struct OpenSpan {
    TimedSpan span; /* Its texts have only their lengths. */
    size_t text_at;
    int64_t in_children, set_aside;
    bool runs_commands;
} OpenSpan;

/* The texts of each span are one allocation, which starts with its name. */
typedef struct Heap {
    TimedSpan *items;
    size_t count, capacity;
} Heap;

typedef struct Recorder {
    int64_t origin, latest; /* The clock at the run's start, and the last time that was given out. */
    Timings totals;
    Heap kept[SPAN_KIND_COUNT];
    Run memory; /* Of the tallies and the secrets. */
    Map secrets;
    Map tallies[TALLY_KIND_COUNT];
    char *text;
    size_t text_len, text_capacity;
    size_t depth;
    OpenSpan *open; /* The first stands for the run. */
} Recorder;

static Recorder recorder;

static int64_t now_us(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Since the run's start. It never goes back. */
static int64_t elapsed(int64_t least)
{
    int64_t now = now_us() - recorder.origin;
    recorder.latest = MAX_OF(recorder.latest, MAX_OF(now, least));
    return recorder.latest;
}

bool span_is_recording(void)
{
    return recorder.open != NULL;
}

void timings_stop(void)
{
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++) {
        FOR_EACH (span, &recorder.kept[kind])
            free((void *)span->name.ptr);
        free(recorder.kept[kind].items);
    }
    run_done(&recorder.memory);
    free(recorder.text);
    free(recorder.open);
    recorder = (Recorder){0};
}

void timings_start(void)
{
    if (recorder.open)
        return;
    recorder.origin = now_us();
    if ((recorder.open = malloc((DEPTH_MAX + 1) * sizeof *recorder.open)))
        recorder.open[0] = (OpenSpan){0};
}

void timings_note_secret(Str secret)
{
    if (recorder.open && !map_has(&recorder.secrets, secret))
        map_set(&recorder.memory, &recorder.secrets, str_copy(&recorder.memory, secret), NULL);
}

/* Beginning. */

static bool reserve_text(size_t size)
{
    if (recorder.text && size <= recorder.text_capacity - recorder.text_len)
        return true;
    size_t capacity = 2 * (recorder.text_len + size) + KIB;
    char *text = realloc(recorder.text, capacity);
    if (!text)
        return false;
    recorder.text = text;
    recorder.text_capacity = capacity;
    return true;
}

static size_t push_text(Str text)
{
    if (text.len)
        memcpy(recorder.text + recorder.text_len, text.ptr, text.len);
    recorder.text_len += text.len;
    return text.len;
}

static bool is_fact(SpanKind kind)
{
    return kind == SPAN_BUILT_IN_FACT || kind == SPAN_EXTERNAL_FACT || kind == SPAN_RUBY_FACT;
}

SpanHandle span_begin(SpanTerms terms)
{
    Str file = str_from(terms.pos.source ? terms.pos.source->path : NULL);
    if (!recorder.open || recorder.depth == DEPTH_MAX ||
        !reserve_text(terms.type.len + strlen("[]") + terms.name.len + terms.detail.len + terms.class.len +
                      file.len))
        return 0;
    OpenSpan *outer = &recorder.open[recorder.depth++], *open = outer + 1;
    *open = (OpenSpan){
        .span = {.kind = terms.kind == SPAN_TOOL && outer->runs_commands ? SPAN_COMMAND : terms.kind,
                 .phase = is_fact(terms.kind) ? PHASE_FACTS : (terms.phase ?: outer->span.phase),
                 .line = terms.pos.line},
        .text_at = recorder.text_len,
        .runs_commands = terms.runs_commands || (terms.kind == SPAN_WORK && outer->runs_commands)};
    if (terms.type.len) {
        push_text(terms.type);
        push_text(STR("["));
    }
    push_text(terms.name);
    if (terms.type.len)
        push_text(STR("]"));
    open->span.name.len = recorder.text_len - open->text_at;
    open->span.detail.len = push_text(terms.detail);
    open->span.class.len = push_text(terms.class);
    open->span.file.len = push_text(file);
    open->span.start = elapsed(outer->span.start + 1);
    return recorder.depth;
}

/* Ending. */

static void point_texts_at(TimedSpan *span, const char *text)
{
    span->name.ptr = text;
    span->detail.ptr = span->name.ptr + span->name.len;
    span->class.ptr = span->detail.ptr + span->detail.len;
    span->file.ptr = span->class.ptr + span->class.len;
}

static void heap_add(Heap *heap, TimedSpan span)
{
    size_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2].duration > span.duration; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = span;
}

static void heap_replace_shortest(Heap *heap, TimedSpan span)
{
    free((void *)heap->items[0].name.ptr);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].duration < heap->items[child].duration;
        if (heap->items[child].duration >= span.duration)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = span;
}

static bool heap_make_room(Heap *heap)
{
    if (heap->count < heap->capacity)
        return true;
    size_t capacity = MIN_OF(2 * heap->capacity + 4, TIMINGS_KEPT_MAX);
    TimedSpan *items = realloc(heap->items, capacity * sizeof *items);
    if (items) {
        heap->items = items;
        heap->capacity = capacity;
    }
    return items != NULL;
}

static void offer(TimedSpan span, size_t text_size)
{
    Heap *heap = &recorder.kept[span.kind];
    bool grows = heap->count < (span.duration >= NOTABLE_US ? TIMINGS_KEPT_MAX : KEPT_ANYWAY);
    if (grows ? !heap_make_room(heap) : span.duration <= heap->items[0].duration)
        return;
    char *text = malloc(text_size + 1);
    if (!text)
        return;
    point_texts_at(&span, memcpy(text, span.name.ptr, text_size));
    (grows ? heap_add : heap_replace_shortest)(heap, span);
}

static void add_to_tally(Tally part)
{
    Tally *tally = map_get(&recorder.tallies[part.kind], part.name);
    if (!tally) {
        tally = NEW(&recorder.memory, Tally);
        *tally = (Tally){.kind = part.kind, .name = str_copy(&recorder.memory, part.name)};
        map_set(&recorder.memory, &recorder.tallies[part.kind], tally->name, tally);
    }
    tally->count++;
    tally->time += part.time;
    tally->steps_time += part.steps_time;
}

/* `self` is the part of it that was no child's. */
static void count(const TimedSpan *span, int64_t self)
{
    Spender spender = SPENDER_AGENT;
    switch (span->kind) {
    case SPAN_CLASS:
        add_to_tally((Tally){.kind = TALLY_CLASS, .name = span->class, .time = span->own});
        break;
    case SPAN_STEP:
    case SPAN_SHARED:
        add_to_tally((Tally){.kind = TALLY_CLASS, .name = span->class, .steps_time = span->own});
        break;
    case SPAN_COMMAND:
        spender = SPENDER_COMMANDS;
        add_to_tally((Tally){.kind = TALLY_COMMAND, .name = span->name, .time = self});
        break;
    case SPAN_TOOL:
        spender = SPENDER_TOOLS;
        add_to_tally((Tally){.kind = TALLY_TOOL, .name = span->name, .time = self});
        break;
    case SPAN_RUBY:
    case SPAN_RUBY_START:
        spender = SPENDER_RUBY;
        add_to_tally((Tally){.kind = TALLY_RUBY, .name = span->name, .time = self});
        break;
    case SPAN_WAIT:
        spender = SPENDER_WAITING;
        break;
    default:
        spender = span->phase == PHASE_LOCK ? SPENDER_WAITING : SPENDER_AGENT;
    }
    recorder.totals.spent[span->phase][spender] += self;
    recorder.totals.n_spans[span->kind]++;
}

/* Whether its time is no part of the `own` of the spans around it. */
static bool is_set_aside(SpanKind kind)
{
    return is_fact(kind) || kind == SPAN_CLASS || kind == SPAN_RUBY_START || kind == SPAN_STEP ||
           kind == SPAN_SHARED;
}

void span_end(const SpanHandle *handle)
{
    if (*handle == 0 || *handle != recorder.depth)
        return;
    OpenSpan *open = &recorder.open[recorder.depth--], *outer = open - 1;
    TimedSpan *span = &open->span;
    span->duration = elapsed(0) - span->start;
    span->own = span->duration - open->set_aside;
    outer->in_children += span->duration;
    outer->set_aside += is_set_aside(span->kind) ? span->duration : open->set_aside;
    point_texts_at(span, recorder.text + open->text_at);
    count(span, span->duration - open->in_children);
    offer(*span, recorder.text_len - open->text_at);
    recorder.text_len = open->text_at;
}

/* Taking. */

static int larger_tally_first(const void *left, const void *right)
{
    const Tally *a = left, *b = right;
    int64_t difference = (b->time + b->steps_time) - (a->time + a->steps_time);
    return (difference > 0) - (difference < 0);
}

static TallyList largest_tallies(Run *run, const TallyList *tallies, size_t kept_max)
{
    TallyList largest = {0};
    size_t kept[TALLY_KIND_COUNT] = {0};
    FOR_EACH (tally, tallies)
        if (kept[tally->kind]++ < kept_max)
            vec_push(run, &largest, *tally);
    return largest;
}

bool timings_take(Run *run, Timings *ret_timings)
{
    if (!recorder.open || recorder.depth > 0)
        return false;
    Timings timings = recorder.totals;
    timings.duration = elapsed(0);
    timings.spent[PHASE_OTHER][SPENDER_AGENT] += timings.duration - recorder.open[0].in_children;
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        timings.spans.capacity += recorder.kept[kind].count;
    timings.spans.items = NEW_ARRAY(run, TimedSpan, timings.spans.capacity);
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        FOR_EACH (span, &recorder.kept[kind])
            vec_push(run, &timings.spans, *span);
    for (TallyKind kind = 0; kind < TALLY_KIND_COUNT; kind++)
        FOR_EACH (entry, &recorder.tallies[kind])
            vec_push(run, &timings.tallies, *(const Tally *)entry->value);
    if (timings.tallies.count)
        qsort(timings.tallies.items, timings.tallies.count, sizeof(Tally), larger_tally_first);
    timings.tallies = largest_tallies(run, &timings.tallies, TIMINGS_KEPT_MAX);
    /* secrets_add notes each again, which adds nothing. */
    FOR_EACH (secret, &recorder.secrets)
        secrets_add(run, secret->key);
    *ret_timings = timings;
    return true;
}

static int longer_span_first(const void *left, const void *right)
{
    const TimedSpan *a = left, *b = right;
    return (b->duration > a->duration) - (b->duration < a->duration);
}

Timings timings_thin(Run *run, const Timings *timings, size_t kept_max)
{
    Timings fewer = *timings;
    TimedSpanList all = {0};
    FOR_EACH (span, &timings->spans)
        vec_push(run, &all, *span);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, longer_span_first);
    size_t kept[SPAN_KIND_COUNT] = {0};
    fewer.spans = (TimedSpanList){0};
    FOR_EACH (span, &all)
        if (kept[span->kind]++ < kept_max)
            vec_push(run, &fewer.spans, *span);
    fewer.tallies = largest_tallies(run, &timings->tallies, kept_max);
    return fewer;
}
