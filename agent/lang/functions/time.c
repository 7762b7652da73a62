/* Making and printing timestamps and timespans. */
#include "lang/text/time.h"
#include "lang/format.h"
#include "lang/functions/core.h"

#include <time.h>

static const char *const timestamp_formats[] = {"%FT%T.%N %Z", "%FT%T %Z", "%F %T.%N %Z", "%F %T %Z",
                                                "%F %Z",       "%FT%T.%N", "%FT%T",       "%F %T.%N",
                                                "%F %T",       "%F",       NULL};
static const char *const timespan_formats[] = {"%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N",
                                               "%S.%-N",          "%D-%H:%M:%S",  "%H:%M:%S",
                                               "%D-%H:%M",        "%S",           NULL};

static Str text_or_empty(Value value)
{
    return value.kind == VALUE_STRING ? value.string : STR("");
}

static Value now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (Value){.kind = VALUE_TIMESTAMP, .integer = time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec};
}

static int from_text(Run *run, const Call *call, ValueKind kind, Value *ret_value)
{
    Value text = call_named(call, 0, "string");
    Str zone = text_or_empty(call_named(call, 2, "timezone"));
    Array formats = *value_flatten(run, call_named(call, 1, "format"));
    if (formats.count == 0)
        for (const char *const *format = kind == VALUE_TIMESTAMP ? timestamp_formats : timespan_formats;
             *format; format++)
            vec_push(run, &formats, value_text(*format));
    FOR_EACH (format, &formats) {
        int found = kind == VALUE_TIMESTAMP
                        ? timestamp_parse(run, text.string, format->string, zone, ret_value)
                        : timespan_parse(run, text.string, format->string, ret_value);
        if (found)
            return found < 0 ? -1 : 0;
    }
    return error_set(run, NO_POS, "%s has none of the formats %s", format_for_message(run, text),
                     format_for_message(run, value_array(&formats)));
}

static int from_one(Run *run, const Call *call, ValueKind kind, Value *ret_value)
{
    Value from = call_argument(call, 0);
    if (from.kind == VALUE_INTEGER)
        return time_from_nanoseconds(run, kind, (long double)from.integer * NANOSECONDS_PER_SECOND,
                                     ret_value);
    if (from.kind == VALUE_FLOAT)
        return time_from_nanoseconds(run, kind, from.real * NANOSECONDS_PER_SECOND, ret_value);
    return from_text(run, call, kind, ret_value);
}

static int new_timestamp(Run *run, const Call *call, Value *ret_value)
{
    return call->arguments.count ? from_one(run, call, VALUE_TIMESTAMP, ret_value) : give(ret_value, now());
}

static int new_timespan(Run *run, const Call *call, Value *ret_value)
{
    return from_one(run, call, VALUE_TIMESPAN, ret_value);
}

static int new_timespan_from_fields(Run *run, const Call *call, Value *ret_value)
{
    static const struct {
        const char *name;
        int in_the_one_before;
    } fields[] = {{"days", 1},          {"hours", 24},          {"minutes", 60},
                  {"seconds", 60},      {"milliseconds", 1000}, {"microseconds", 1000},
                  {"nanoseconds", 1000}};
    long double total = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        Value field = call_named(call, i, fields[i].name);
        total = total * fields[i].in_the_one_before +
                (field.kind == VALUE_INTEGER ? (long double)field.integer : 0);
    }
    bool negative = value_is_true(call_named(call, COUNT_OF(fields), "negative"));
    return time_from_nanoseconds(run, VALUE_TIMESPAN, negative ? -total : total, ret_value);
}

static int call_strftime(Run *run, const Call *call, Value *ret_value)
{
    size_t format = value_is_time(call_argument(call, 0)) ? 1 : 0;
    ret_value->kind = VALUE_STRING;
    return format_strftime(run, format ? call_argument(call, 0) : now(), call_argument(call, format).string,
                           text_or_empty(call_argument(call, format + 1)), &ret_value->string);
}

#define FORMATS "Variant[String[2], Array[String[2], 1]]"

const Function time_constructors[] = {
    {"Timestamp", "Numeric $seconds = 0", new_timestamp},
    {"Timestamp", "String[1] $text, " FORMATS " $format = '', String[1] $timezone = 'UTC'", new_timestamp},
    {"Timestamp",
     "Struct[{string => String[1], Optional[format] => " FORMATS
     ", Optional[timezone] => String[1]}] $arguments",
     new_timestamp},
    {"Timespan", "Numeric $seconds", new_timespan},
    {"Timespan", "String[1] $text, " FORMATS " $format = ''", new_timespan},
    {"Timespan", "Struct[{string => String[1], Optional[format] => " FORMATS "}] $arguments", new_timespan},
    {"Timespan",
     "Integer $days, Integer $hours, Integer $minutes, Integer $seconds, Integer $milliseconds = 0, "
     "Integer $microseconds = 0, Integer $nanoseconds = 0",
     new_timespan_from_fields},
    {"Timespan",
     "Struct[{Optional[negative] => Boolean, Optional[days] => Integer, Optional[hours] => Integer, "
     "Optional[minutes] => Integer, Optional[seconds] => Integer, Optional[milliseconds] => Integer, "
     "Optional[microseconds] => Integer, Optional[nanoseconds] => Integer}] $fields",
     new_timespan_from_fields},
    {0},
};

const Function time_functions[] = {
    {"strftime", "Timestamp $time, String $format, String $timezone = ''", call_strftime},
    {"strftime", "Timespan $time, String $format", call_strftime},
    {"strftime", "String $format, String $timezone = ''", call_strftime},
    {0},
};
