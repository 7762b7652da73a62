/* Says why a value is not of a type: the path to the innermost fault, what was expected, and what was found.
 */
#include "base/utf8.h"
#include "lang/datatype/model.h"
#include "lang/format.h"

#include <inttypes.h>
#include <string.h>

static int describe(Buf *out, const DataType *expected, Value value);

/* The alternatives that a type offers, seen through aliases, Optional and Variant. */
static void add_alternatives(Run *run, DataType *all, const DataType *type, const Visit *aliases)
{
    bool is_union = type->kind == TYPE_VARIANT || type->kind == TYPE_OPTIONAL ||
                    (type->kind == TYPE_ALIAS && !datatype_builtin(type->name));
    if (type->kind == TYPE_OPTIONAL)
        type_add_part(run, all, type_bare(TYPE_UNDEF));
    if (!is_union)
        type_add_part(run, all, type);
    else if (!visit_has(aliases, type, NULL))
        FOR_EACH (part, &type->parts)
            add_alternatives(run, all, *part, &(Visit){type, NULL, aliases});
}

/* Would the value fit if the type had no arguments? */
static bool is_near(Run *run, const DataType *type, Value value)
{
    TypeKind kind = type->kind == TYPE_STRUCT ? TYPE_HASH
                    : type->kind == TYPE_ENUM ? TYPE_STRING
                                              : type->kind;
    return datatype_is_instance(run, type_bare(kind), value) > 0;
}

static void describe_size(Buf *out, Range sizes, size_t size)
{
    int64_t low = sizes.low.integer, high = sizes.high.integer;
    buf_add_text(out, "expects size to be ");
    if (sizes.high.kind == VALUE_UNDEF)
        buf_printf(out, "at least %" PRId64, low);
    else if (low == high || low == 0)
        buf_printf(out, "%s%" PRId64, low == high ? "" : "at most ", high);
    else
        buf_printf(out, "between %" PRId64 " and %" PRId64, low, high);
    buf_printf(out, ", got %zu", size);
}

/* 1 if the part is at fault, and has been described after its label; 0 if it fits; or -1. */
static int describe_part(Buf *out, const DataType *type, Value part, const char *label, Value key)
{
    int fits = datatype_is_instance(out->run, type, part);
    if (fits)
        return fits < 0 ? -1 : 0;
    buf_printf(out, "%s %s ", label, format_for_message(out->run, key));
    return describe(out, type, part) < 0 ? -1 : 1;
}

static int describe_struct(Buf *out, const DataType *type, const Hash *hash)
{
    FOR_EACH (entry, hash) {
        if (type_find_key(type, entry->key) == SIZE_MAX) {
            buf_printf(out, "unrecognized key %s", format_for_message(out->run, entry->key));
            return 0;
        }
    }
    int found = 0;
    for (size_t i = 0; !found && i < type->parts.count; i++) {
        Value key = type->literals.items[i];
        const Value *value = hash_get(hash, key);
        found = value ? describe_part(out, type->parts.items[i], *value, "entry", key) : !type->optional[i];
        if (found && !value)
            buf_printf(out, "expects a value for key %s", format_for_message(out->run, key));
    }
    return found;
}

static int describe_collection(Buf *out, const DataType *type, Value value)
{
    if (type->kind == TYPE_STRUCT)
        return describe_struct(out, type, value.hash);
    size_t count = value.kind == VALUE_ARRAY ? value.array->count : value.hash->count;
    int found = !range_covers(type_sizes(type), range_of_size(count));
    if (found)
        describe_size(out, type_sizes(type), count);
    for (size_t i = 0; !found && i < count; i++) {
        if (value.kind == VALUE_ARRAY) {
            found = describe_part(out, type_part(type, i), value.array->items[i], "index",
                                  value_integer((int64_t)i));
            continue;
        }
        const HashEntry *entry = &value.hash->items[i];
        found = describe_part(out, type_part(type, 0), entry->key, "key of entry", entry->key);
        if (!found)
            found = describe_part(out, type_part(type, 1), entry->value, "entry", entry->key);
    }
    return found;
}

/* `detailed` types are written in full, and others by name alone. */
static void write_expected(Buf *out, const DataType *type, bool detailed)
{
    if (detailed || type->kind == TYPE_ALIAS || type->kind >= TYPE_NOT_UNDEF)
        type_append_expanded(out, type);
    else
        buf_add(out, type_name(type));
}

static void describe_expected(Buf *out, const DataType *expected, const DataType *alternatives, bool detailed)
{
    size_t count = alternatives->parts.count;
    if (count < 2 || expected->kind == TYPE_ALIAS) {
        Buf name = {.run = out->run};
        write_expected(&name, expected, detailed);
        buf_printf(out, "expects %s %s value", strchr("AEIOU", name.data[0]) ? "an" : "a",
                   buf_str(&name).ptr);
        return;
    }
    buf_add_text(out, "expects a value of type ");
    for (size_t i = 0; i < count; i++) {
        buf_add_text(out, i == 0 ? "" : count == 2 ? " or " : i + 1 == count ? ", or " : ", ");
        write_expected(out, alternatives->parts.items[i], detailed);
    }
}

static int describe(Buf *out, const DataType *expected, Value value)
{
    Run *run = out->run;
    DataType alternatives = {TYPE_VARIANT};
    const DataType *near = NULL;
    size_t near_count = 0;
    TRY(run_check_stack(run, NO_POS));
    add_alternatives(run, &alternatives, expected, NULL);
    FOR_EACH (part, &alternatives.parts) {
        if ((*part)->kind == TYPE_UNRESOLVED) {
            buf_printf(out, "references an unresolved type '%.*s'", STR_ARG((*part)->name));
            return 0;
        }
        if (is_near(run, *part, value)) {
            near = *part;
            near_count++;
        }
    }
    if (near_count == 1 && near->kind >= TYPE_COLLECTION && near->kind <= TYPE_STRUCT)
        return describe_collection(out, near, value);
    if (near && (near->kind == TYPE_ENUM || near->kind == TYPE_PATTERN)) {
        bool is_optional = expected->kind == TYPE_OPTIONAL;
        buf_printf(out, "expects %sa match for ", is_optional ? "an undef value or " : "");
        type_append_expanded(out, is_optional ? type_part(expected, 0) : expected);
        buf_printf(out, ", got %s", format_for_message(run, value));
        return 0;
    }
    describe_expected(out, expected, &alternatives, near != NULL);
    buf_add_text(out, ", got ");
    if (near && value.kind == VALUE_STRING) {
        buf_printf(out, "a String of size %zu", utf8_length(value.string));
    } else if (near && value.kind != VALUE_ARRAY && value.kind != VALUE_HASH) {
        const DataType *actual;
        TRY(datatype_infer(run, value, &actual));
        datatype_append(out, actual);
    } else {
        buf_add_text(out, value_kind_name(value));
    }
    return 0;
}

int datatype_assert(Run *run, const DataType *type, Value value, const char *subject, ...)
{
    int fits = datatype_is_instance(run, type, value);
    if (fits)
        return fits < 0 ? -1 : 0;
    Buf out = {.run = run};
    va_list arguments;
    va_start(arguments, subject);
    buf_add(&out, str_vformat(run, subject, arguments));
    va_end(arguments);
    buf_add_char(&out, ' ');
    TRY(describe(&out, type, value));
    return error_set(run, NO_POS, "%s", buf_str(&out).ptr);
}
