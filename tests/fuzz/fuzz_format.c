/* Two lines, a format and a text, for sprintf, String(), strftime, scanf and the conversions from text. */
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/function.h"

/* Each conversion may be a megabyte wide. */
#define FORMAT_SIZE_MAX 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const types[] = {"Integer", "Float", "Numeric", "Binary", "Timestamp", "Timespan"};
    AUTO_RUN Run run = {0};
    Str format, text, result;
    str_cut((Str){(const char *)data, size}, STR("\n"), &format, &text);
    format = str_slice(format, 0, FORMAT_SIZE_MAX);

    Value pair = value_pair(&run, value_string(text), value_string(format)), value;
    Hash hash = {0};
    hash_set_text(&run, &hash, "a", pair);
    Value values[] = {value_string(text),
                      value_integer(INT64_MIN),
                      value_float(-1.5),
                      UNDEF,
                      value_boolean(true),
                      pair,
                      value_hash(&hash),
                      {VALUE_TIMESTAMP, .integer = -1},
                      {VALUE_TIMESPAN, .integer = INT64_MIN}};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        format_sprintf(&run, format, &(Array){&values[i], i % 2 ? COUNT_OF(values) - i : 1}, &result);
        format_string(&run, values[i], value_string(format), &result);
        if (value_is_time(values[i]))
            format_strftime(&run, values[i], format, size % 2 ? text : STR(""), &result);
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        convert_new(&run, datatype_builtin(str_from(types[i])),
                    &(Array){pair.array->items, format.len ? 2 : 1}, &value);
    function_call(&run, function_find(STR("scanf")), &(Call){.arguments = *pair.array}, &value);
    return 0;
}
