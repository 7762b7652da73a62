/* Puppet's formats for a Timespan: %D, %H, %M, %S, %L and %N, each with an optional flag and width. */
#include "lang/format.h"
#include "lang/regex.h"
#include "lang/text/character.h"
#include "lang/text/time.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Unit {
    char letter;
    int width;
    int64_t nanoseconds;
} Unit;

/* From the smallest up. */
static const Unit units[] = {
    {'N', 9, 1},
    {'L', 3, 1000000},
    {'S', 2, NANOSECONDS_PER_SECOND},
    {'M', 2, NANOSECONDS_PER_SECOND * 60},
    {'H', 2, NANOSECONDS_PER_SECOND * 3600},
    {'D', 1, NANOSECONDS_PER_SECOND * 86400},
};

typedef struct Segment {
    Str literal;      /* What comes before the number. */
    const Unit *unit; /* NULL if there is only the literal. */
    char pad;         /* '0', '_' for spaces, or '-' for none. */
    int width;        /* 0 if none was given. */
    bool is_total;    /* The greatest unit takes all that the others leave. */
} Segment;
typedef VEC(Segment) SegmentList;

static bool is_fraction(const Unit *unit)
{
    return unit->nanoseconds < NANOSECONDS_PER_SECOND;
}

/* Takes what follows a `%` off *rest. */
static bool take_number_format(Str *rest, Segment *segment)
{
    size_t i = 0;
    if (rest->len && is_one_of(rest->ptr[0], "-_0"))
        segment->pad = rest->ptr[i++];
    for (; i < rest->len && isdigit((unsigned char)rest->ptr[i]) && segment->width < FORMAT_WIDTH_MAX / 10;
         i++)
        segment->width = segment->width * 10 + rest->ptr[i] - '0';
    if (i == rest->len)
        return false;
    char letter = rest->ptr[i];
    *rest = str_skip(*rest, i + 1);
    for (size_t unit = 0; unit < COUNT_OF(units); unit++)
        if (units[unit].letter == letter)
            segment->unit = &units[unit];
    segment->literal.len += letter == '%';
    return segment->unit || letter == '%';
}

static int read_format(Run *run, Str format, SegmentList *segments)
{
    size_t greatest = SIZE_MAX;
    for (Str rest = format; rest.len;) {
        Segment segment = {.pad = '0'};
        if (str_cut(rest, STR("%"), &segment.literal, &rest) && !take_number_format(&rest, &segment))
            return error_set(
                run, NO_POS,
                "'%.*s' is not a format for a Timespan, which has %%D, %%H, %%M, %%S, %%L and %%N",
                STR_ARG(format));
        vec_push(run, segments, segment);
        if (segment.unit && (greatest == SIZE_MAX || segment.unit > segments->items[greatest].unit))
            greatest = segments->count - 1;
    }
    if (greatest != SIZE_MAX)
        segments->items[greatest].is_total = true;
    return 0;
}

static void add_number(Buf *out, const Segment *segment, uint64_t nanoseconds)
{
    const Unit *unit = segment->unit;
    int width = segment->width ? segment->width : unit->width;
    if (!segment->is_total && unit->letter != 'D')
        nanoseconds %= (uint64_t)(is_fraction(unit) ? NANOSECONDS_PER_SECOND : unit[1].nanoseconds);
    uint64_t number = nanoseconds / (uint64_t)unit->nanoseconds;
    for (int digits = unit->width; unit->letter == 'N' && digits > width; digits--)
        number /= 10;
    while (is_fraction(unit) && !segment->is_total && segment->pad != '0' && number && number % 10 == 0)
        number /= 10;

    if (segment->pad == '0' && !is_fraction(unit))
        buf_printf(out, "%0*" PRIu64, width, number);
    else
        buf_printf(out, "%*" PRIu64, segment->pad == '-' ? 0 : is_fraction(unit) ? -width : width, number);
}

int timespan_format(Run *run, Value span, Str format, Str *ret_text)
{
    SegmentList segments = {0};
    Buf out = {.run = run};
    TRY(read_format(run, format, &segments));
    buf_add_text(&out, span.integer < 0 ? "-" : "");
    FOR_EACH (segment, &segments) {
        buf_add(&out, segment->literal);
        if (segment->unit)
            add_number(&out, segment, span.integer < 0 ? -(uint64_t)span.integer : (uint64_t)span.integer);
    }
    *ret_text = buf_str(&out);
    return 0;
}

static Str pattern_of(Run *run, const SegmentList *segments)
{
    Buf pattern = {.run = run};
    buf_add_text(&pattern, "\\A-?");
    FOR_EACH (segment, segments) {
        buf_add(&pattern, regex_escape(run, segment->literal));
        if (!segment->unit)
            continue;
        int most = segment->width ? segment->width : segment->unit->width;
        buf_add_text(&pattern, segment->pad == '_' ? "([0-9\\s]" : "([0-9]");
        if (segment->is_total && !segment->width)
            buf_add_text(&pattern, "+)");
        else
            buf_printf(&pattern, "{%d,%d})", segment->width && segment->pad != '-' ? most : 1, most);
    }
    buf_add_text(&pattern, "\\z");
    return buf_str(&pattern);
}

int timespan_parse(Run *run, Str text, Str format, Value *ret_time)
{
    SegmentList segments = {0};
    RegexMatch match;
    TRY(read_format(run, format, &segments));
    int found = regex_matches(run, pattern_of(run, &segments), text, &match);
    if (found <= 0)
        return found;

    long double nanoseconds = 0;
    const Value *group = match.groups->items;
    FOR_EACH (segment, &segments) {
        if (!segment->unit)
            continue;
        Str digits = str_trim((++group)->string);
        int64_t number;
        if (!str_to_int(digits, 10, &number) || (segment->is_total && is_fraction(segment->unit)))
            return 0;
        long double scale = is_fraction(segment->unit) ? powl(10, 9 - (long double)MIN_OF(digits.len, 9))
                                                       : (long double)segment->unit->nanoseconds;
        nanoseconds += (long double)number * scale;
    }
    TRY(time_from_nanoseconds(run, VALUE_TIMESPAN,
                              str_starts_with(text, STR("-")) ? -nanoseconds : nanoseconds, ret_time));
    return 1;
}
