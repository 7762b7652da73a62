/* Ruby's strftime and strptime. The C library supplies the calendar and the English names. */
#include "lang/format.h"
#include "lang/text/character.h"
#include "lang/text/time.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SECONDS_PER_HOUR 3600

typedef struct Moment {
    struct tm fields;
    int64_t seconds, nanoseconds;
    int offset;
    bool has_zone;
    bool is_epoch; /* It was read from %s. */
} Moment;

typedef struct Directive {
    char pad; /* '0', ' ', '-' for none, or NUL for the usual. */
    bool upper, swap_case;
    int width, colons;
    char letter;
} Directive;

static const struct {
    const char *name;
    int minutes;
} zones[] = {
    {"UTC", 0},    {"UT", 0},     {"GMT", 0},    {"Z", 0},       {"WET", 0},     {"WEST", 60},
    {"BST", 60},   {"CET", 60},   {"CEST", 120}, {"MET", 60},    {"MEST", 120},  {"EET", 120},
    {"EEST", 180}, {"MSK", 180},  {"IST", 330},  {"SGT", 480},   {"HKT", 480},   {"JST", 540},
    {"KST", 540},  {"AEST", 600}, {"AEDT", 660}, {"NZST", 720},  {"NZDT", 780},  {"AST", -240},
    {"ADT", -180}, {"EST", -300}, {"EDT", -240}, {"CST", -360},  {"CDT", -300},  {"MST", -420},
    {"MDT", -360}, {"PST", -480}, {"PDT", -420}, {"AKST", -540}, {"AKDT", -480}, {"HST", -600},
};

int time_from_nanoseconds(Run *run, ValueKind kind, long double nanoseconds, Value *ret_time)
{
    if (!(nanoseconds > (long double)INT64_MIN && nanoseconds <= (long double)INT64_MAX))
        return error_unsupported(run, NO_POS, "%s is not supported",
                                 kind == VALUE_TIMESTAMP ? "a Timestamp outside the years 1678 to 2261"
                                                         : "a Timespan of more than 292 years");
    *ret_time = (Value){.kind = kind, .integer = (int64_t)nanoseconds};
    return 0;
}

/* A name such as CET, or +01, +0100 or +01:00, which may follow UTC or GMT. */
static int zone_offset(Run *run, Str zone, int *ret_offset)
{
    struct tm fields = {0};
    if (str_equal_fold(zone, STR("current"))) {
        localtime_r(&(time_t){time(NULL)}, &fields);
        *ret_offset = (int)fields.tm_gmtoff;
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (str_equal_fold(zone, str_from(zones[i].name))) {
            *ret_offset = zones[i].minutes * 60;
            return 0;
        }
    }
    bool has_prefix = str_starts_with(zone, STR("UTC")) || str_starts_with(zone, STR("GMT"));
    const char *end = strptime(str_c(run, str_skip(zone, has_prefix ? 3 : 0)), "%z", &fields);
    if (!end || *end)
        return error_set(run, NO_POS, "unknown time zone '%.*s'; write it as an offset, such as +01:00",
                         STR_ARG(zone));
    *ret_offset = (int)fields.tm_gmtoff;
    return 0;
}

/* Takes what follows a `%` off *rest. The letter is NUL if there is none. */
static Directive take_directive(Str *rest)
{
    Directive directive = {0};
    size_t i = 0;
    for (; i < rest->len && is_one_of(rest->ptr[i], "-0_^#"); i++) {
        char flag = rest->ptr[i];
        directive.upper |= flag == '^';
        directive.swap_case |= flag == '#';
        if (flag != '^' && flag != '#' && directive.pad != '-')
            directive.pad = (char)(flag == '_' ? ' ' : flag);
    }
    for (; i < rest->len && isdigit((unsigned char)rest->ptr[i]) && directive.width < FORMAT_WIDTH_MAX / 10;
         i++)
        directive.width = directive.width * 10 + rest->ptr[i] - '0';
    for (; i < rest->len && rest->ptr[i] == ':'; i++)
        directive.colons++;
    i += i < rest->len && (rest->ptr[i] == 'E' || rest->ptr[i] == 'O');
    if (i < rest->len)
        directive.letter = rest->ptr[i++];
    *rest = str_skip(*rest, i);
    return directive;
}

static Str library_text(Run *run, const Moment *moment, const char *format)
{
    char text[64];
    /* A pointer to the function hides it from the warning about formats that are not literals. */
    size_t (*format_time)(char *, size_t, const char *, const struct tm *) = strftime;
    return str_copy(run, (Str){text, format_time(text, sizeof text, format, &moment->fields)});
}

static void add_padded(Buf *out, Str text, char pad, int width)
{
    if (pad != '-' && (size_t)width > text.len)
        buf_add_repeated(out, pad, (size_t)width - text.len);
    buf_add(out, text);
}

static void add_number(Buf *out, const Moment *moment, Directive directive)
{
    Str usual = directive.letter == 's' ? str_format(out->run, "%" PRId64, moment->seconds)
                                        : library_text(out->run, moment, (char[]){'%', directive.letter, 0});
    char pad = (char)(directive.pad ? directive.pad : is_one_of(directive.letter, "ekl") ? ' ' : '0');
    add_padded(out, str_format(out->run, "%lld", strtoll(usual.ptr, NULL, 10)), pad,
               directive.width ? directive.width : (int)usual.len);
}

static void add_fraction(Buf *out, const Moment *moment, Directive directive)
{
    size_t digits = directive.width ? (size_t)directive.width : directive.letter == 'L' ? 3 : 9;
    buf_add(out, str_slice(str_format(out->run, "%09" PRId64, moment->nanoseconds), 0, digits));
    buf_add_repeated(out, '0', digits > 9 ? digits - 9 : 0);
}

static void add_offset(Buf *out, const Moment *moment, Directive directive)
{
    int size = abs(moment->offset);
    buf_printf(out, "%c%02d%s%02d%s", moment->offset < 0 ? '-' : '+', size / SECONDS_PER_HOUR,
               directive.colons ? ":" : "", size / 60 % 60, directive.colons == 2 ? ":00" : "");
}

static void add_words(Buf *out, const Moment *moment, Directive directive)
{
    char letter = directive.letter;
    Str text;
    if (letter == 'Z')
        text = moment->has_zone ? STR("") : STR("UTC");
    else
        text = library_text(out->run, moment, letter == 'v' ? "%e-%^b-%Y" : (char[]){'%', letter, 0});
    if (directive.swap_case && is_one_of(letter, "pZ"))
        text = str_lower(out->run, text);
    else if (directive.upper || (directive.swap_case && is_one_of(letter, "aAbBhP")))
        text = str_upper(out->run, text);
    add_padded(out, text, (char)(directive.pad ? directive.pad : ' '), directive.width);
}

int format_strftime(Run *run, Value time, Str format, Str zone, Str *ret_text)
{
    if (time.kind == VALUE_TIMESPAN)
        return timespan_format(run, time, format, ret_text);
    Moment moment = {.seconds = time_whole_seconds(time), .has_zone = zone.len > 0};
    moment.nanoseconds =
        (time.integer % NANOSECONDS_PER_SECOND + NANOSECONDS_PER_SECOND) % NANOSECONDS_PER_SECOND;
    if (moment.has_zone)
        TRY(zone_offset(run, zone, &moment.offset));
    gmtime_r(&(time_t){moment.seconds + moment.offset}, &moment.fields);

    Buf out = {.run = run};
    Str text;
    while (str_cut(format, STR("%"), &text, &format)) {
        Str start = format;
        Directive directive = take_directive(&format);
        buf_add(&out, text);
        if (directive.letter == 'z')
            add_offset(&out, &moment, directive);
        else if (is_one_of(directive.letter, "CdegGHIjklmMsSuUVwWyY") && !directive.colons)
            add_number(&out, &moment, directive);
        else if (is_one_of(directive.letter, "LN") && !directive.colons)
            add_fraction(&out, &moment, directive);
        else if (is_one_of(directive.letter, "aAbBcDFhnpPrRtTvxXZ%") && !directive.colons)
            add_words(&out, &moment, directive);
        else
            buf_printf(&out, "%%%.*s", (int)(start.len - format.len), start.ptr);
    }
    buf_add(&out, text);
    *ret_text = buf_str(&out);
    return 0;
}

/* Each reader gives what follows, or NULL if the text does not fit. */
static const char *read_fraction(const char *text, Moment *moment)
{
    size_t digits = strspn(text, "0123456789");
    moment->nanoseconds = 0;
    for (size_t i = 0; i < 9; i++)
        moment->nanoseconds = moment->nanoseconds * 10 + (i < digits ? text[i] - '0' : 0);
    return digits ? text + digits : NULL;
}

static const char *read_zone(Run *run, const char *text, Moment *moment)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || is_one_of(text[size], "+-:"))
        size++;
    moment->has_zone = true;
    if (zone_offset(run, (Str){text, size}, &moment->offset) == 0)
        return text + size;
    error_take(run);
    return NULL;
}

static const char *read_epoch(const char *text, Moment *moment)
{
    char *end;
    moment->seconds = strtoll(text, &end, 10);
    moment->is_epoch = true;
    return end == text ? NULL : end;
}

int timestamp_parse(Run *run, Str text, Str format, Str zone, Value *ret_time)
{
    Moment moment = {.fields = {.tm_year = INT16_MIN, .tm_mday = 1}};
    const char *next = str_c(run, text), *end = next + text.len;
    /* The library reads as much as it can at once, since %I and %p, say, depend on each other. */
    Buf pending = {.run = run};
    for (bool more = true; more && next;) {
        Str literal;
        more = str_cut(format, STR("%"), &literal, &format);
        buf_add(&pending, literal);
        if (more && format.len && is_one_of(format.ptr[0], "-_^#0123456789"))
            return 0;
        char letter = take_directive(&format).letter;
        if (more && !is_one_of(letter, "LNszZ")) {
            buf_printf(&pending, "%%%c", letter == 'P' ? 'p' : letter);
            continue;
        }
        next = strptime(next, buf_str(&pending).ptr, &moment.fields);
        pending.len = 0;
        if (next && more)
            next = letter == 's'             ? read_epoch(next, &moment)
                   : is_one_of(letter, "LN") ? read_fraction(next, &moment)
                                             : read_zone(run, next, &moment);
    }
    if (next != end || (zone.len && moment.has_zone) ||
        (moment.fields.tm_year == INT16_MIN && !moment.is_epoch))
        return 0;
    if (zone.len)
        TRY(zone_offset(run, zone, &moment.offset));
    long double seconds =
        (long double)(moment.is_epoch ? moment.seconds : timegm(&moment.fields) - moment.offset);
    TRY(time_from_nanoseconds(run, VALUE_TIMESTAMP,
                              seconds * NANOSECONDS_PER_SECOND + (long double)moment.nanoseconds, ret_time));
    return 1;
}
