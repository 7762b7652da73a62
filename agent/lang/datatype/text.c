/* Types as a manifest writes them. */
#include "lang/datatype/model.h"
#include "lang/format.h"

typedef struct Writer {
    Buf *out;
    bool expands;
    const Visit *aliases;
} Writer;

static void write_type(Writer writer, const DataType *type);

static void write_literal(Buf *out, Value value)
{
    const char *quote = value_is_time(value) ? "'" : "";

    buf_add_text(out, quote);
    format_literal(out, value.kind == VALUE_UNDEF ? (Value){.kind = VALUE_DEFAULT} : value);
    buf_add_text(out, quote);
}

/* A type inside goes through the writer, which knows the aliases that it is in. */
static void write_value(Writer writer, Value value)
{
    bool is_array = value.kind == VALUE_ARRAY;

    if (value.kind == VALUE_TYPE) {
        write_type(writer, value.type);
    } else if (is_array || value.kind == VALUE_HASH) {
        buf_add_char(writer.out, is_array ? '[' : '{');
        for (size_t i = 0; i < (is_array ? value.array->count : value.hash->count); i++) {
            buf_add_text(writer.out, i ? ", " : "");
            write_value(writer, is_array ? value.array->items[i] : value.hash->items[i].key);
            if (is_array)
                continue;
            buf_add_text(writer.out, " => ");
            write_value(writer, value.hash->items[i].value);
        }
        buf_add_char(writer.out, is_array ? ']' : '}');
    } else if (value.kind == VALUE_UNDEF) {
        buf_add_text(writer.out, "undef");
    } else {
        write_literal(writer.out, value);
    }
}

static void start_argument(Buf *out, size_t *count)
{
    buf_add_text(out, (*count)++ ? ", " : "[");
}

static void write_members(Writer writer, const DataType *type)
{
    for (size_t i = 0; i < type->parts.count; i++) {
        bool implied = type_accepts_undef(writer.out->run, type->parts.items[i]) > 0;
        buf_add_text(writer.out, i ? ", " : "[{");
        if (type->optional[i] != implied)
            buf_add_text(writer.out, implied ? "NotUndef[" : "Optional[");
        write_literal(writer.out, type->literals.items[i]);
        buf_add_text(writer.out, type->optional[i] == implied ? " => " : "] => ");
        write_type(writer, type->parts.items[i]);
    }
    buf_add_text(writer.out, type->parts.count ? "}]" : "");
}

static void write_parts(Writer writer, const DataType *type, size_t *count)
{
    bool is_container = type->kind == TYPE_ARRAY || type->kind == TYPE_HASH;
    size_t parts = type->parts.count;
    if (is_container && value_identical(type->range.high, value_integer(0)))
        parts = 0;
    else if (is_container && type->range.low.kind != VALUE_UNDEF)
        parts = type->kind == TYPE_HASH ? 2 : 1;

    for (size_t i = 0; i < parts; i++) {
        const DataType *part = type_part(type, i);
        start_argument(writer.out, count);
        if ((type->kind == TYPE_OPTIONAL || type->kind == TYPE_NOT_UNDEF) && part->kind == TYPE_STRING &&
            part->literals.count)
            write_literal(writer.out, part->literals.items[0]);
        else
            write_type(writer, part);
    }
}

static void write_arguments(Writer writer, const DataType *type)
{
    Buf *out = writer.out;
    Range range = type->range;
    size_t count = 0;
    write_parts(writer, type, &count);
    for (size_t i = 0; type->kind != TYPE_STRING && i < type->literals.count; i++) {
        start_argument(out, &count);
        if (type->kind == TYPE_CLASS ||
            (i == 0 && type->kind == TYPE_OPAQUE && str_is(type->name, "Runtime")))
            buf_add(out, type->literals.items[i].string);
        else
            write_value(writer, type->literals.items[i]);
    }
    if (type->ignores_case)
        buf_add_text(out, ", true");
    if (range.low.kind != VALUE_UNDEF || range.high.kind != VALUE_UNDEF) {
        start_argument(out, &count);
        write_literal(out, range.low);
    }
    if (range.high.kind != VALUE_UNDEF &&
        !(value_is_time(range.high) && value_identical(range.low, range.high))) {
        start_argument(out, &count);
        write_literal(out, range.high);
    }
    buf_add_text(out, count ? "]" : "");
}

static void write_type(Writer writer, const DataType *type)
{
    if (type->kind == TYPE_UNRESOLVED) {
        buf_printf(writer.out, "TypeReference['%.*s']", STR_ARG(type->name));
        return;
    }
    buf_add(writer.out, type->name.len ? type->name : type_name(type));
    if (type->kind == TYPE_STRUCT) {
        write_members(writer, type);
    } else if (type->kind != TYPE_ALIAS) {
        write_arguments(writer, type);
    } else if (writer.expands && type->parts.count && !datatype_builtin(type->name) &&
               !visit_has(writer.aliases, type, NULL)) {
        buf_add_text(writer.out, " = ");
        write_type((Writer){writer.out, true, &(Visit){type, NULL, writer.aliases}}, type->parts.items[0]);
    }
}

Str datatype_text(Run *run, const DataType *type)
{
    Buf out = {.run = run};
    write_type((Writer){&out}, type);
    return buf_str(&out);
}

void datatype_append(Buf *out, const DataType *type)
{
    write_type((Writer){out, type->kind == TYPE_ALIAS}, type);
}

void type_append_expanded(Buf *out, const DataType *type)
{
    write_type((Writer){out, true}, type);
}
