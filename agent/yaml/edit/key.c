#include "yaml/edit/key.h"

#include "base/utf8.h"
#include "lang/dotted_key.h"
#include "lang/format.h"
#include "yaml/yaml.h"

/* Packed, a key is its format's letter, and for each segment a letter for its type, its text and a NUL. */
enum { PACKED_YAML = 'y', PACKED_JSON = 'j', PACKED_INTEGER = 'i', PACKED_STRING = 's' };
static const Str segment_end = {"", 1};

const char *data_format_name(DataFormat format)
{
    return format == DATA_JSON ? "JSON" : "YAML";
}

/* As in `servers[0]`. */
static bool ends_in_index(Str name)
{
    size_t bracket = str_find_last(name, STR("["));
    int64_t index;
    return bracket != STR_NOT_FOUND && str_ends_with(name, STR("]")) &&
           str_to_int(str_slice(name, bracket + 1, name.len - 1), 10, &index);
}

/* Other tools' notations would quietly name other keys. */
static int split_text(Run *run, Str text, Array *ret_segments)
{
    if (dotted_key_split(run, text, ret_segments) < 0)
        return error_note(run, NO_POS, "Write a name that is empty or has quotes as an item of a list.");
    FOR_EACH (segment, ret_segments) {
        if (segment->kind != VALUE_STRING)
            continue;
        if (ends_in_index(segment->string))
            return error_set(run, NO_POS,
                             "write an item of a list as in 'servers.0'; if '%.*s' is a name, give the key "
                             "as a list of names",
                             STR_ARG(segment->string));
        if (str_ends_with(segment->string, STR("\\")))
            return error_set(run, NO_POS,
                             "a backslash does not escape a dot in a key; put quotes around the name, or "
                             "give the key as a list of names");
    }
    return 0;
}

/* YAML may have taken a name such as `true` or `1.5` for another type. */
static int as_segment(Run *run, Value value, Value *ret_segment)
{
    value = value_unwrap(value);
    Str text;
    if (value.kind == VALUE_BOOLEAN || value.kind == VALUE_FLOAT) {
        TRY(format_text(run, value, &text));
        value = value_string(text);
    }
    if (value.kind != VALUE_STRING && value.kind != VALUE_INTEGER)
        return error_set(run, NO_POS, "a key is made of names and numbers, not of %s",
                         value_kind_name(value));
    if (value.kind == VALUE_STRING && (str_has_nul(value.string) || !utf8_is_valid(value.string)))
        return error_set(run, NO_POS, "a key must be UTF-8 text with no NUL byte");
    *ret_segment = value;
    return 0;
}

int data_key_parse(Run *run, DataFormat format, Value written, DataKey *ret_key)
{
    written = value_unwrap(written);
    DataKey key = {.format = format, .is_dotted = written.kind != VALUE_ARRAY};
    for (size_t i = 0; i < (key.is_dotted ? 1 : written.array->count); i++) {
        Value segment;
        TRY(as_segment(run, key.is_dotted ? written : written.array->items[i], &segment));
        if (key.is_dotted && segment.kind == VALUE_STRING)
            TRY(split_text(run, segment.string, &key.segments));
        else
            vec_push(run, &key.segments, segment);
    }
    if (key.segments.count == 0 || key.segments.count > YAML_DEPTH_MAX)
        return error_set(run, NO_POS, "a key must have from 1 to %d parts", YAML_DEPTH_MAX);
    FOR_EACH (segment, &key.segments)
        if (format == DATA_YAML && value_identical(*segment, value_text("<<")))
            return error_set(run, NO_POS, "'<<' merges maps in YAML, and cannot be a part of a key");
    *ret_key = key;
    return 0;
}

Str data_key_segment(Run *run, const DataKey *key, size_t index)
{
    Value segment = key->segments.items[index];
    return segment.kind == VALUE_STRING ? segment.string
                                        : str_format(run, "%lld", (long long)segment.integer);
}

const char *data_key_text(Run *run, const DataKey *key, size_t count)
{
    Buf out = {.run = run};
    for (size_t i = 0; i < count; i++) {
        Str name = data_key_segment(run, key, i);
        const char *quote = name.len == 0 || str_contains(name, STR(".")) ? "\"" : "";
        buf_printf(&out, "%s%s%.*s%s", i > 0 ? "." : "", quote, STR_ARG(name), quote);
    }
    return buf_str(&out).ptr;
}

Str data_key_pack(Run *run, const DataKey *key)
{
    Buf out = {.run = run};
    buf_add_char(&out, key->format == DATA_JSON ? PACKED_JSON : PACKED_YAML);
    for (size_t i = 0; i < key->segments.count; i++) {
        buf_add_char(&out, key->segments.items[i].kind == VALUE_INTEGER ? PACKED_INTEGER : PACKED_STRING);
        buf_add(&out, data_key_segment(run, key, i));
        buf_add(&out, segment_end);
    }
    return buf_str(&out);
}

DataKey data_key_unpack(Run *run, Str packed)
{
    DataKey key = {.format = packed.len > 0 && packed.ptr[0] == PACKED_JSON ? DATA_JSON : DATA_YAML};
    for (Str rest = str_skip(packed, 1), field; str_cut(rest, segment_end, &field, &rest) && field.len > 0;) {
        Str text = str_skip(field, 1);
        int64_t index;
        bool is_integer = field.ptr[0] == PACKED_INTEGER && str_to_int(text, 10, &index);
        vec_push(run, &key.segments, is_integer ? value_integer(index) : value_string(text));
    }
    return key;
}
