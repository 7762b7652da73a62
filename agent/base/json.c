#include "base/json.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/secrets.h"
#include "base/utf8.h"

#include <unistd.h>

#define PRINTED_PART_SIZE (64 * KIB)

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

/* A catalog has megabytes, which need not all be in memory a second time. */
static int print_in_parts(const char *bytes, size_t size, void *context)
{
    Buf *out = context;
    buf_add(out, (Str){bytes, size});
    if (out->len < PRINTED_PART_SIZE)
        return 0;
    TRY(io_write_all(out->run, STDOUT_FILENO, buf_str(out)));
    out->len = 0;
    return 0;
}

int json_print(Run *run, const json_t *json)
{
    Buf out = {.run = run};
    int dumped = json_dump_callback(json, print_in_parts, &out, JSON_INDENT(2) | JSON_ENCODE_ANY);
    bool write_failed = dumped < 0 && out.len >= PRINTED_PART_SIZE;
    buf_add_char(&out, '\n');
    if (write_failed || io_write_all(run, STDOUT_FILENO, buf_str(&out)) < 0)
        return error_wrap(run, NO_POS, "cannot print the result");
    return 0;
}
