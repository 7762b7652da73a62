#include "base/json.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/secrets.h"
#include "base/utf8.h"

#include <unistd.h>

json_t *json_from_str(Run *run, Str s)
{
    s = utf8_repair(run, s);
    return json_stringn_nocheck(s.len ? s.ptr : "", s.len);
}

json_t *json_from_free_text(Run *run, Str s)
{
    return json_from_str(run, secrets_mask(run, s));
}

json_t *json_from_str_list(Run *run, const StrList *list)
{
    json_t *array = json_array();
    FOR_EACH (item, list)
        json_array_append_new(array, json_from_str(run, *item));
    return array;
}

Str json_str(const json_t *json)
{
    return json_is_string(json) ? (Str){json_string_value(json), json_string_length(json)} : STR("");
}

static int collect(const char *bytes, size_t size, void *out)
{
    buf_add(out, (Str){bytes, size});
    return 0;
}

Str json_to_str(Run *run, const json_t *json, size_t flags)
{
    Buf out = {.run = run};
    json_dump_callback(json, collect, &out, flags | JSON_ENCODE_ANY);
    return buf_str(&out);
}

int json_print(Run *run, const json_t *json)
{
    Str text = str_concat(run, json_to_str(run, json, JSON_INDENT(2)), STR("\n"));
    if (io_write_all(run, STDOUT_FILENO, text) < 0)
        return error_wrap(run, NO_POS, "cannot print the result");
    return 0;
}
