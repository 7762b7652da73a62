/* The format is MAGIC and then numbers, each in groups of seven bits with the lowest first:
 *
 *   the version, and the run's duration
 *   `spent`, phase by phase, and `n_spans`
 *   the count of spans; of each its kind, phase, start, duration, own time, line, name, detail, class, file
 *   the count of tallies; of each its kind, count, time, steps' time and name
 *
 * A text that has not come before is 0, its size and its bytes. Any other is its position among those,
 * from 1. So each is masked and stored only once. A new kind of span or tally, phase or spender needs a new
 * version. */
#include "state/requests/timings_format.h"
#include "base/buf.h"
#include "base/log.h"
#include "base/map.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "agent timings\n"
#define VERSION 1
#define CUT_MARK "..."

#define GROUP_BITS 7
#define MORE_GROUPS 0x80

/* Writing. */

typedef struct Encoder {
    Buf out;
    Map positions; /* From a text to its size_t. */
} Encoder;

static void put_number(Encoder *encoder, int64_t number)
{
    uint64_t rest = (uint64_t)MIN_OF(MAX_OF(number, 0), TIMINGS_NUMBER_MAX);
    char *start = buf_reserve(&encoder->out, sizeof rest), *at = start;
    for (; rest >= MORE_GROUPS; rest >>= GROUP_BITS)
        *at++ = (char)(rest | MORE_GROUPS);
    *at++ = (char)rest;
    encoder->out.len += (size_t)(at - start);
}

/* Between two characters. */
static Str cut_text(Run *run, Str text)
{
    if (text.len <= TIMINGS_TEXT_SIZE_MAX)
        return text;
    size_t end = 0;
    for (size_t next = 0; next <= TIMINGS_TEXT_SIZE_MAX - strlen(CUT_MARK);
         next += utf8_decode(str_skip(text, next), &(uint32_t){0}))
        end = next;
    return str_concat(run, str_slice(text, 0, end), STR(CUT_MARK));
}

static void put_text(Encoder *encoder, Str text)
{
    Run *run = encoder->out.run;
    size_t *position = map_get(&encoder->positions, text);
    put_number(encoder, position ? (int64_t)*position : 0);
    if (position)
        return;
    position = NEW(run, size_t);
    *position = encoder->positions.count + 1;
    map_set(run, &encoder->positions, text, position);
    Str shown = cut_text(run, log_mask(run, text));
    put_number(encoder, (int64_t)shown.len);
    buf_add(&encoder->out, shown);
}

static void put_span(Encoder *encoder, const TimedSpan *span)
{
    const int64_t numbers[] = {span->kind, span->phase, span->start, span->duration, span->own, span->line};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_number(encoder, numbers[i]);
    put_text(encoder, span->name);
    put_text(encoder, span->detail);
    put_text(encoder, span->class);
    put_text(encoder, span->file);
}

static void put_tally(Encoder *encoder, const Tally *tally)
{
    const int64_t numbers[] = {tally->kind, tally->count, tally->time, tally->steps_time};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_number(encoder, numbers[i]);
    put_text(encoder, tally->name);
}

static Str encode_all(Run *run, const Timings *timings)
{
    Encoder encoder = {.out.run = run};
    buf_add(&encoder.out, STR(MAGIC));
    put_number(&encoder, VERSION);
    put_number(&encoder, timings->duration);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
            put_number(&encoder, timings->spent[phase][spender]);
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        put_number(&encoder, timings->n_spans[kind]);
    put_number(&encoder, (int64_t)timings->spans.count);
    FOR_EACH (span, &timings->spans)
        put_span(&encoder, span);
    put_number(&encoder, (int64_t)timings->tallies.count);
    FOR_EACH (tally, &timings->tallies)
        put_tally(&encoder, tally);
    return buf_str(&encoder.out);
}

Str timings_encode(Run *run, const Timings *timings)
{
    Str bytes = encode_all(run, timings);
    for (size_t kept = TIMINGS_KEPT_MAX / 2; bytes.len > TIMINGS_SIZE_MAX; kept /= 2) {
        Timings fewer = timings_thin(run, timings, kept);
        bytes = encode_all(run, &fewer);
    }
    return bytes;
}

/* Reading. */

/* Once it has failed, it gives only zeros and empty texts. */
typedef struct Decoder {
    Run *run;
    Str rest;
    StrList texts;
    bool has_failed;
} Decoder;

static int64_t take_up_to(Decoder *decoder, int64_t most)
{
    int64_t number = 0;
    bool has_more = true;
    for (int shift = 0; has_more && decoder->rest.len && ((int64_t)1 << shift) <= TIMINGS_NUMBER_MAX;
         shift += GROUP_BITS) {
        int64_t group = (unsigned char)decoder->rest.ptr[0];
        decoder->rest = str_skip(decoder->rest, 1);
        number |= (group & ~MORE_GROUPS) << shift;
        has_more = group & MORE_GROUPS;
    }
    decoder->has_failed |= has_more || number > most;
    return decoder->has_failed ? 0 : number;
}

static int64_t take_number(Decoder *decoder)
{
    return take_up_to(decoder, TIMINGS_NUMBER_MAX);
}

static Str take_text(Decoder *decoder)
{
    size_t position = (size_t)take_up_to(decoder, (int64_t)decoder->texts.count);
    if (position)
        return decoder->texts.items[position - 1];
    size_t size = (size_t)take_up_to(decoder, TIMINGS_TEXT_SIZE_MAX);
    decoder->has_failed |= size > decoder->rest.len;
    Str text = str_slice(decoder->rest, 0, size);
    decoder->rest = str_skip(decoder->rest, size);
    vec_push(decoder->run, &decoder->texts, text);
    return text;
}

static TimedSpan take_span(Decoder *decoder, int64_t run_duration)
{
    TimedSpan span = {.kind = (SpanKind)take_up_to(decoder, SPAN_KIND_COUNT - 1)};
    span.phase = (Phase)take_up_to(decoder, PHASE_COUNT - 1);
    span.start = take_up_to(decoder, run_duration);
    span.duration = take_up_to(decoder, run_duration - span.start);
    span.own = take_up_to(decoder, span.duration);
    span.line = (uint32_t)take_up_to(decoder, UINT32_MAX);
    span.name = take_text(decoder);
    span.detail = take_text(decoder);
    span.class = take_text(decoder);
    span.file = take_text(decoder);
    return span;
}

static Tally take_tally(Decoder *decoder)
{
    Tally tally = {.kind = (TallyKind)take_up_to(decoder, TALLY_KIND_COUNT - 1)};
    tally.count = take_number(decoder);
    tally.time = take_number(decoder);
    tally.steps_time = take_number(decoder);
    tally.name = take_text(decoder);
    return tally;
}

int timings_decode(Run *run, Str bytes, Timings *ret_timings)
{
    Decoder decoder = {.run = run,
                       .rest = str_skip(bytes, strlen(MAGIC)),
                       .has_failed = !str_starts_with(bytes, STR(MAGIC)) || bytes.len > TIMINGS_SIZE_MAX};
    int64_t version = take_number(&decoder);
    if (version > VERSION)
        return error_set(run, NO_POS, "it is in format %" PRId64 ", of a newer release", version);
    Timings timings = {.duration = take_number(&decoder)};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        for (Spender spender = 0; spender < SPENDER_COUNT; spender++)
            timings.spent[phase][spender] = take_up_to(&decoder, timings.duration);
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        timings.n_spans[kind] = take_number(&decoder);
    for (int64_t left = take_number(&decoder); left > 0 && !decoder.has_failed; left--)
        vec_push(run, &timings.spans, take_span(&decoder, timings.duration));
    for (int64_t left = take_number(&decoder); left > 0 && !decoder.has_failed; left--)
        vec_push(run, &timings.tallies, take_tally(&decoder));
    if (decoder.has_failed || decoder.rest.len || version != VERSION)
        return error_set(run, NO_POS, "it is damaged or cut short");
    *ret_timings = timings;
    return 0;
}
