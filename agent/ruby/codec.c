#include "ruby/codec.h"
#include "base/dialect.h"
#include "lang/semver.h"
#include "lang/uri.h"

#include <endian.h>
#include <string.h>

static void put_count(Buf *out, char tag, size_t count)
{
    uint32_t bytes = htole32((uint32_t)count);
    buf_add_char(out, tag);
    buf_add(out, (Str){(const char *)&bytes, sizeof bytes});
}

static int put_number(Buf *out, char tag, uint64_t number)
{
    uint64_t bytes = htole64(number);
    buf_add_char(out, tag);
    buf_add(out, (Str){(const char *)&bytes, sizeof bytes});
    return 0;
}

static int put_text(Buf *out, char tag, Str text)
{
    put_count(out, tag, text.len);
    buf_add(out, text);
    return 0;
}

static int put_tag(Buf *out, char tag)
{
    buf_add_char(out, tag);
    return 0;
}

int codec_encode(Run *run, SentTypes *types, Value value, Buf *out)
{
    TRY(run_check_stack(run, NO_POS));
    switch (value.kind) {
    case VALUE_UNDEF:
        return put_tag(out, value_is_undef_symbol(value) ? 'U' : 'u');
    case VALUE_DEFAULT:
        return put_tag(out, 'd');
    case VALUE_BOOLEAN:
        return put_tag(out, value.boolean ? 't' : 'f');
    case VALUE_INTEGER:
        return put_number(out, 'i', (uint64_t)value.integer);
    case VALUE_FLOAT: /* Its bits, through the union. */
        return put_number(out, 'r', (uint64_t)value.integer);
    case VALUE_TIMESTAMP:
        return put_number(out, 'm', (uint64_t)value.integer);
    case VALUE_TIMESPAN:
        return put_number(out, 'n', (uint64_t)value.integer);
    case VALUE_STRING:
        return put_text(out, 's', value.string);
    case VALUE_BINARY:
        return put_text(out, 'b', value.string);
    case VALUE_REGEXP:
        return put_text(out, 'x', value.string);
    case VALUE_SEMVER:
    case VALUE_URI:
        return put_text(out, value.kind == VALUE_URI ? 'l' : 'v', value.notation->text);
    case VALUE_SEMVER_RANGE:
        return put_text(out, 'w', semver_range_source(value));
    case VALUE_ARRAY:
        put_count(out, 'a', value.array->count);
        FOR_EACH (item, value.array)
            TRY(codec_encode(run, types, *item, out));
        return 0;
    case VALUE_HASH:
        put_count(out, value.hash->missed ? 'F' : 'h', value.hash->count);
        FOR_EACH (entry, value.hash) {
            TRY(codec_encode(run, types, entry->key, out));
            TRY(codec_encode(run, types, entry->value, out));
        }
        return 0;
    case VALUE_SENSITIVE:
        put_tag(out, 'S');
        return codec_encode(run, types, *value.sensitive, out);
    case VALUE_TYPE:
        vec_push(run, types, value.type);
        return put_number(out, 'T', types->count - 1);
    case VALUE_REFERENCE:
        put_tag(out, value.reference->is_attribute ? 'A' : 'R');
        put_text(out, 's', value.reference->type);
        return put_text(out, 's', value.reference->title);
    case VALUE_LOOKUP_CONTEXT:
        put_tag(out, 'L');
        return codec_encode(run, types, value_hash(value.hash), out);
    case VALUE_DEFERRED:
    case VALUE_ERROR:
        put_tag(out, value.kind == VALUE_DEFERRED ? 'D' : 'E');
        return codec_encode(run, types, value_hash(value.hash), out);
    }
    return 0;
}

typedef struct Reader {
    Run *run;
    const SentTypes *types;
    Str rest;
} Reader;

static int malformed(Reader *reader)
{
    return error_set(reader->run, NO_POS, "the Ruby helper sent a malformed message");
}

static int take(Reader *reader, void *ret_bytes, size_t size)
{
    if (reader->rest.len < size)
        return malformed(reader);
    memcpy(ret_bytes, reader->rest.ptr, size);
    reader->rest = str_skip(reader->rest, size);
    return 0;
}

/* Whatever is counted takes at least a byte each. */
static int read_count(Reader *reader, size_t *ret_count)
{
    uint32_t bytes;
    TRY(take(reader, &bytes, sizeof bytes));
    if (le32toh(bytes) > reader->rest.len)
        return malformed(reader);
    *ret_count = le32toh(bytes);
    return 0;
}

static int read_number(Reader *reader, ValueKind kind, Value *ret_value)
{
    uint64_t bytes;
    TRY(take(reader, &bytes, sizeof bytes));
    *ret_value = (Value){.kind = kind, .integer = (int64_t)le64toh(bytes)};
    return 0;
}

static int read_text(Reader *reader, ValueKind kind, Value *ret_value)
{
    size_t size;
    TRY(read_count(reader, &size));
    *ret_value = (Value){.kind = kind, .string = str_copy(reader->run, str_slice(reader->rest, 0, size))};
    reader->rest = str_skip(reader->rest, size);
    return 0;
}

static int read_notation(Reader *reader, int (*parse)(Run *, Str, Value *), Value *ret_value)
{
    Value text;
    TRY(read_text(reader, VALUE_STRING, &text));
    return parse(reader->run, text.string, ret_value);
}

static int read_value(Reader *reader, Value *ret_value);

static int read_array(Reader *reader, Value *ret_value)
{
    size_t count;
    TRY(read_count(reader, &count));
    Array *array = NEW(reader->run, Array);
    while (array->count < count) {
        Value item;
        TRY(read_value(reader, &item));
        vec_push(reader->run, array, item);
    }
    *ret_value = value_array(array);
    return 0;
}

static int read_hash(Reader *reader, Value *ret_value)
{
    size_t count;
    TRY(read_count(reader, &count));
    Hash *hash = NEW(reader->run, Hash);
    for (size_t i = 0; i < count; i++) {
        Value key, value;
        TRY(read_value(reader, &key));
        TRY(read_value(reader, &value));
        hash_set(reader->run, hash, key, value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int read_type(Reader *reader, Value *ret_value)
{
    Value number;
    TRY(read_number(reader, VALUE_INTEGER, &number));
    if ((uint64_t)number.integer >= reader->types->count)
        return malformed(reader);
    *ret_value = (Value){.kind = VALUE_TYPE, .type = reader->types->items[number.integer]};
    return 0;
}

static int read_reference(Reader *reader, Value *ret_value)
{
    Value type, title;
    TRY(read_value(reader, &type));
    TRY(read_value(reader, &title));
    if (type.kind != VALUE_STRING || title.kind != VALUE_STRING)
        return malformed(reader);
    *ret_value = value_reference(reader->run, type.string, title.string);
    return 0;
}

static int read_sensitive(Reader *reader, Value *ret_value)
{
    Value inner;
    TRY(read_value(reader, &inner));
    *ret_value = value_sensitive(reader->run, inner);
    return 0;
}

static int read_object(Reader *reader, ValueKind kind, Value *ret_value)
{
    Value attributes;
    TRY(read_value(reader, &attributes));
    if (attributes.kind != VALUE_HASH)
        return malformed(reader);
    const Value *name = hash_get_text(attributes.hash, "name");
    if (kind == VALUE_DEFERRED && (!name || name->kind != VALUE_STRING))
        return malformed(reader);
    *ret_value = (Value){.kind = kind, .hash = attributes.hash};
    return 0;
}

static int read_value(Reader *reader, Value *ret_value)
{
    char tag;
    TRY(run_check_stack(reader->run, NO_POS));
    TRY(take(reader, &tag, 1));
    switch (tag) {
    case 'U':
        *ret_value = dialect_has(reader->run, DIALECT_UNDEF_SYMBOL) ? UNDEF_SYMBOL : UNDEF;
        return 0;
    case 'u':
    case 'd':
        *ret_value = (Value){.kind = tag == 'u' ? VALUE_UNDEF : VALUE_DEFAULT};
        return 0;
    case 't':
    case 'f':
        *ret_value = value_boolean(tag == 't');
        return 0;
    case 'i':
        return read_number(reader, VALUE_INTEGER, ret_value);
    case 'r':
        return read_number(reader, VALUE_FLOAT, ret_value);
    case 'm':
        return read_number(reader, VALUE_TIMESTAMP, ret_value);
    case 'n':
        return read_number(reader, VALUE_TIMESPAN, ret_value);
    case 's':
        return read_text(reader, VALUE_STRING, ret_value);
    case 'B':
        TRY(read_text(reader, VALUE_STRING, ret_value));
        ret_value->is_raw = true;
        return 0;
    case 'b':
        return read_text(reader, VALUE_BINARY, ret_value);
    case 'x':
        return read_text(reader, VALUE_REGEXP, ret_value);
    case 'v':
        return read_notation(reader, semver_parse, ret_value);
    case 'w':
        return read_notation(reader, semver_range_parse, ret_value);
    case 'l':
        return read_notation(reader, uri_parse, ret_value);
    case 'a':
        return read_array(reader, ret_value);
    case 'h':
        return read_hash(reader, ret_value);
    case 'S':
        return read_sensitive(reader, ret_value);
    case 'T':
        return read_type(reader, ret_value);
    case 'R':
    case 'A':
        return read_reference(reader, ret_value);
    case 'L':
        return read_object(reader, VALUE_LOOKUP_CONTEXT, ret_value);
    case 'D':
    case 'E':
        return read_object(reader, tag == 'D' ? VALUE_DEFERRED : VALUE_ERROR, ret_value);
    default:
        return malformed(reader);
    }
}

int codec_decode(Run *run, const SentTypes *types, Str bytes, Value *ret_value)
{
    Reader reader = {.run = run, .types = types, .rest = bytes};
    Value value;
    TRY(read_value(&reader, &value));
    if (reader.rest.len > 0)
        return malformed(&reader);
    *ret_value = value;
    return 0;
}
