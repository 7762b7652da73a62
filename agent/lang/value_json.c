#include "lang/value_json.h"

#include "base/utf8.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/semver.h"

#include <math.h>

#define TYPE_KEY "__ptype"
#define VALUE_KEY "__pvalue"

/* Takes over the reference to `content`, which may be NULL. */
static json_t *tagged(const char *type, json_t *content)
{
    return json_pack("{s:s, s:o*}", TYPE_KEY, type, VALUE_KEY, content);
}

static int append_to_array(Run *run, json_t *array, Value value, JsonStyle style)
{
    json_t *item;
    TRY(value_to_json(run, value, style, &item));
    json_array_append_new(array, item);
    return 0;
}

static int array_to_json(Run *run, const Array *array, JsonStyle style, json_t **ret_json)
{
    json_auto_t *json = json_array();
    FOR_EACH (item, array)
        TRY(append_to_array(run, json, *item, style));
    *ret_json = json_incref(json);
    return 0;
}

static bool has_plain_keys(const Hash *hash)
{
    FOR_EACH (entry, hash)
        if (entry->key.kind != VALUE_STRING || str_is(entry->key.string, TYPE_KEY) ||
            !utf8_is_valid(entry->key.string) || str_has_nul(entry->key.string))
            return false;
    return true;
}

static int hash_to_json(Run *run, const Hash *hash, JsonStyle style, json_t **ret_json)
{
    bool as_list = style != JSON_STYLE_PLAIN && !has_plain_keys(hash);
    json_auto_t *json = as_list ? json_array() : json_object();
    FOR_EACH (entry, hash) {
        if (as_list) {
            TRY(append_to_array(run, json, entry->key, style));
            TRY(append_to_array(run, json, entry->value, style));
            continue;
        }
        Str key;
        json_t *value;
        TRY(format_text(run, entry->key, &key));
        if (str_has_nul(key))
            return error_set(run, NO_POS, "a hash key with a NUL byte cannot be written as JSON");
        TRY(value_to_json(run, entry->value, style, &value));
        json_object_set_new(json, str_c(run, utf8_repair(run, key)), value);
    }
    *ret_json = as_list ? tagged("Hash", json_incref(json)) : json_incref(json);
    return 0;
}

/* Its attributes stand beside its type. */
static int object_to_json(Run *run, Value object, json_t **ret_json)
{
    json_auto_t *attributes = NULL;
    TRY(hash_to_json(run, object.hash, JSON_STYLE_CATALOG, &attributes));
    *ret_json = tagged(value_kind_name(object), NULL);
    json_object_update(*ret_json, attributes);
    return 0;
}

/* The values that JSON has no form for. */
static int special_to_json(Run *run, Value value, JsonStyle style, json_t **ret_json)
{
    Str text;
    json_t *content = NULL;
    if (value.kind == VALUE_REFERENCE && style != JSON_STYLE_RICH)
        text = str_format(run, "%.*s[%.*s]", STR_ARG(value.reference->type), STR_ARG(value.reference->title));
    else if (value.kind == VALUE_REGEXP && style != JSON_STYLE_PLAIN)
        text = value.string;
    else if (value.kind == VALUE_SEMVER_RANGE && style == JSON_STYLE_RICH)
        text = semver_range_source(value);
    else if (value.kind == VALUE_TYPE)
        text = datatype_text(run, value.type);
    else
        TRY(format_text(run, value, &text));

    if (style == JSON_STYLE_PLAIN || (style == JSON_STYLE_CATALOG && value.kind == VALUE_REFERENCE)) {
        *ret_json = json_from_str(run, text);
        return 0;
    }
    if (value.kind == VALUE_SENSITIVE)
        TRY(value_to_json(run, *value.sensitive, style, &content));
    else if (value.kind == VALUE_REFERENCE)
        content = json_pack("[o, o]", json_from_str(run, value.reference->type),
                            json_from_str(run, value.reference->title));
    else if (value.kind != VALUE_DEFAULT)
        content = json_from_str(run, text);
    *ret_json = tagged(value_kind_name(value), content);
    return 0;
}

int value_to_json(Run *run, Value value, JsonStyle style, json_t **ret_json)
{
    TRY(run_check_stack(run, NO_POS));
    if (value.kind == VALUE_STRING && style != JSON_STYLE_PLAIN && !utf8_is_valid(value.string))
        value.kind = VALUE_BINARY;
    if (value.kind == VALUE_ARRAY)
        return array_to_json(run, value.array, style, ret_json);
    if (value.kind == VALUE_HASH)
        return hash_to_json(run, value.hash, style, ret_json);
    if (value_is_object(value) && style == JSON_STYLE_CATALOG)
        return object_to_json(run, value, ret_json);

    if (value.kind == VALUE_UNDEF)
        *ret_json = json_null();
    else if (value.kind == VALUE_BOOLEAN)
        *ret_json = json_boolean(value.boolean);
    else if (value.kind == VALUE_INTEGER)
        *ret_json = json_integer(value.integer);
    else if (value.kind == VALUE_FLOAT && isfinite(value.real))
        *ret_json = json_real(value.real);
    else if (value.kind == VALUE_STRING)
        *ret_json = json_from_str(run, value.string);
    else
        return special_to_json(run, value, style, ret_json);
    return 0;
}

typedef struct Reader {
    Run *run;
    bool is_rich;
    const TypeResolver *resolver;
} Reader;

static int read_json(const Reader *reader, const json_t *json, Value *ret_value);

static int read_tagged(const Reader *reader, Str tag, Value content, Value *ret_value)
{
    Run *run = reader->run;
    const DataType *type;
    bool is_text = content.kind == VALUE_STRING;
    if (str_is(tag, "Default")) {
        *ret_value = (Value){.kind = VALUE_DEFAULT};
    } else if (str_is(tag, "Sensitive")) {
        *ret_value = value_sensitive(run, content);
    } else if (str_is(tag, "Regexp") && is_text) {
        *ret_value = (Value){.kind = VALUE_REGEXP, .string = content.string};
    } else if (str_is(tag, "Float") && is_text) {
        *ret_value = value_float(str_is(content.string, "NaN")        ? NAN
                                 : str_is(content.string, "Infinity") ? INFINITY
                                                                      : -INFINITY);
    } else if (str_is(tag, "Type") && is_text) {
        TRY(datatype_parse(run, content.string, reader->resolver, &type));
        *ret_value = datatype_to_value(run, type);
    } else if (str_is(tag, "Resource")) {
        TRY(datatype_with_arguments(run, datatype_builtin(tag), &(Array){&content, 1}, &type));
        *ret_value = datatype_to_value(run, type);
    } else if (str_is(tag, "Hash") && content.kind == VALUE_ARRAY && content.array->count % 2 == 0) {
        Hash *hash = NEW(run, Hash);
        for (size_t i = 0; i < content.array->count; i += 2)
            hash_set(run, hash, content.array->items[i], content.array->items[i + 1]);
        *ret_value = value_hash(hash);
    } else if (str_is(tag, "Binary") || str_is(tag, "Timestamp") || str_is(tag, "Timespan") ||
               str_is(tag, "SemVer") || str_is(tag, "SemVerRange") || str_is(tag, "URI")) {
        return convert_new(run, datatype_builtin(tag), &(Array){&content, 1}, ret_value);
    } else {
        return error_unsupported(run, NO_POS, "a value of type '%.*s' is not supported", STR_ARG(tag));
    }
    return 0;
}

static int read_object(const Reader *reader, const json_t *json, Value *ret_value)
{
    Run *run = reader->run;
    const json_t *tag = reader->is_rich ? json_object_get(json, TYPE_KEY) : NULL;
    Value value;
    if (tag) {
        TRY(read_json(reader, json_object_get(json, VALUE_KEY), &value));
        return read_tagged(reader, json_str(tag), value, ret_value);
    }
    Hash *hash = NEW(run, Hash);
    for (void *entry = json_object_iter((json_t *)json); entry;
         entry = json_object_iter_next((json_t *)json, entry)) {
        Str key = str_from(json_object_iter_key(entry));
        TRY(read_json(reader, json_object_iter_value(entry), &value));
        hash_set(run, hash, value_string(str_copy(run, key)), value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int read_json(const Reader *reader, const json_t *json, Value *ret_value)
{
    Run *run = reader->run;
    TRY(run_check_stack(run, NO_POS));
    if (json_is_object(json))
        return read_object(reader, json, ret_value);
    if (json_is_array(json)) {
        Array *array = NEW(run, Array);
        for (size_t i = 0; i < json_array_size(json); i++) {
            Value item;
            TRY(read_json(reader, json_array_get(json, i), &item));
            vec_push(run, array, item);
        }
        *ret_value = value_array(array);
    } else if (json_is_string(json)) {
        *ret_value = value_string(str_copy(run, json_str(json)));
    } else if (json_is_number(json)) {
        *ret_value =
            json_is_real(json) ? value_float(json_real_value(json)) : value_integer(json_integer_value(json));
    } else {
        *ret_value = json_is_boolean(json) ? value_boolean(json_is_true(json)) : UNDEF;
    }
    return 0;
}

int value_from_json(Run *run, const json_t *json, Value *ret_value)
{
    return read_json(&(Reader){run}, json, ret_value);
}

int value_from_rich_json(Run *run, const json_t *json, const TypeResolver *resolver, Value *ret_value)
{
    return read_json(&(Reader){run, true, resolver}, json, ret_value);
}
