#include "cli/puppet/facter_text.h"
#include "base/dialect.h"
#include "base/json.h"
#include "lang/format.h"

#define INDENT 2

typedef struct Printer {
    Buf *out;
    bool as_json; /* Facter 4 prints JSON with its keys unquoted. */
    bool is_named;
} Printer;

static int add_nested(const Printer *printer, Value value, size_t depth);

static void add_quoted(const Printer *printer, Str text)
{
    Run *run = printer->out->run;
    if (!printer->as_json) {
        buf_printf(printer->out, "\"%.*s\"", STR_ARG(text));
        return;
    }
    json_auto_t *json = json_from_str(run, text);
    Str quoted = json_to_str(run, json, 0);
    buf_add(printer->out, printer->is_named ? str_replace(run, quoted, STR("\\n"), STR("\n")) : quoted);
}

static void start_line(const Printer *printer, bool after_item, size_t depth)
{
    buf_add_text(printer->out, after_item ? ",\n" : "\n");
    buf_add_repeated(printer->out, ' ', depth * INDENT);
}

static void add_end(const Printer *printer, size_t count, size_t depth, char bracket)
{
    if (count || printer->as_json)
        start_line(printer, false, depth);
    buf_add_char(printer->out, bracket);
}

static int add_array(const Printer *printer, const Array *items, size_t depth)
{
    buf_add_text(printer->out, !items->count && printer->as_json && !printer->is_named ? "[\n" : "[");
    FOR_EACH (item, items) {
        start_line(printer, item != items->items, depth + 1);
        TRY(add_nested(printer, *item, depth + 1));
    }
    add_end(printer, items->count, depth, ']');
    return 0;
}

static int add_hash(const Printer *printer, const Hash *hash, size_t depth)
{
    Run *run = printer->out->run;
    Hash by_text = {0};
    StrList keys = {0};
    FOR_EACH (entry, hash) {
        Str key;
        TRY(format_text(run, entry->key, &key));
        vec_push(run, &keys, key);
        hash_set(run, &by_text, value_string(key), entry->value);
    }
    str_list_sort(&keys);

    buf_add_char(printer->out, '{');
    FOR_EACH (key, &keys) {
        start_line(printer, key != keys.items, depth + 1);
        buf_printf(printer->out, "%.*s => ", STR_ARG(*key));
        TRY(add_nested(printer, *hash_get(&by_text, value_string(*key)), depth + 1));
    }
    add_end(printer, keys.count, depth, '}');
    return 0;
}

static int add_nested(const Printer *printer, Value value, size_t depth)
{
    TRY(run_check_stack(printer->out->run, NO_POS));
    if (value.kind == VALUE_ARRAY)
        return add_array(printer, value.array, depth);
    if (value.kind == VALUE_HASH)
        return add_hash(printer, value.hash, depth);
    if (value.kind == VALUE_STRING && depth > 0)
        add_quoted(printer, value.string);
    else if (value.kind == VALUE_UNDEF && depth > 0 && printer->as_json)
        buf_add_text(printer->out, "null");
    else if (value.kind == VALUE_FLOAT && !printer->as_json)
        buf_printf(printer->out, "%g", value.real);
    else
        return format_append(printer->out, value);
    return 0;
}

static int add_line(Buf *out, Value value, bool is_named)
{
    Printer printer = {
        .out = out, .as_json = dialect_has(out->run, DIALECT_FACTER_PRINTS_JSON), .is_named = is_named};
    TRY(add_nested(&printer, value, 0));
    buf_add_char(out, '\n');
    return 0;
}

int facter_text_alone(Buf *out, Value value)
{
    return add_line(out, value, false);
}

int facter_text_named(Buf *out, Str name, Value value)
{
    buf_printf(out, "%.*s => ", STR_ARG(name));
    return add_line(out, value, true);
}
