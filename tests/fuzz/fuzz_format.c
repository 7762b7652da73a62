/* Two lines, a format and a text, for sprintf, String(), strftime, scanf, versioncmp and conversions. */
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
    /* The size picks one value and one reader: trying all on every input would be slow. */
    size_t index = size % COUNT_OF(values), reader = size % (COUNT_OF(types) + 1);
    format_sprintf(&run, format, &(Array){&values[index], size % 2 ? COUNT_OF(values) - index : 1}, &result);
    format_string(&run, values[index], value_string(format), &result);
    if (value_is_time(values[index]))
        format_strftime(&run, values[index], format, size % 2 ? text : STR(""), &result);
    if (reader < COUNT_OF(types))
        convert_new(&run, datatype_builtin(str_from(types[reader])),
                    &(Array){pair.array->items, format.len ? 2 : 1}, &value);
    else
        function_call(&run, function_find(STR("scanf")), &(Call){.arguments = *pair.array}, &value);
    function_call(&run, function_find(STR("versioncmp")), &(Call){.arguments = *pair.array}, &value);
    return 0;
}
