#include "yaml/edit/meaning.h"

#include "base/utf8.h"
#include "lang/format.h"
#include "yaml/scalar.h"
#include "yaml/yaml.h"

#include <math.h>

/* More than any reader takes for a number or a time, such as `1__0` and `.5e3`, but not `10.0.0.1`. */
static bool may_be_number(Str text)
{
    size_t digits = 0, dots = 0;
    if (!strchr("0123456789+-.", text.ptr[0]))
        return false;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        bool follows_exponent = i > 0 && strchr("eE", text.ptr[i - 1]);
        if (!strchr("0123456789_:.eE+-", c) || (strchr("+-", c) && i > 0 && !follows_exponent))
            return false;
        digits += c >= '0' && c <= '9';
        dots += c == '.';
    }
    return dots <= 1 && (digits > 0 || str_contains(text, STR("_")));
}

Value meaning_of_plain(Run *run, Str text)
{
    /* Only Ruby makes a number of `80,443`, or a symbol of `:8080`. */
    if (str_contains(text, STR(",")) || str_starts_with(text, STR(":")))
        return value_string(text);
    const char *doubt;
    Value value = yaml_scalar_guess(run, text, &doubt);
    bool is_unclear = doubt || (value.kind == VALUE_STRING &&
                                (may_be_number(text) || str_is(text, "=") || str_is(text, "<<")));
    return is_unclear ? meaning_unclear(text) : value;
}

/* `on` and `yes` are two keys in YAML 1.2, and whoever writes them means words. */
Value meaning_of_key(const Part *key)
{
    bool is_word = key->meaning.kind == VALUE_BOOLEAN && !str_equal_fold(key->text, STR("true")) &&
                   !str_equal_fold(key->text, STR("false"));
    return is_word ? meaning_unclear(key->text) : key->meaning;
}

PartList meaning_merged_maps(Run *run, const Part *value)
{
    PartList maps = {0};
    value = part_resolve(value);
    if (value->kind == PART_MAP)
        vec_push(run, &maps, value);
    if (value->kind == PART_LIST)
        FOR_EACH (entry, &value->entries)
            if (part_resolve(entry->value)->kind == PART_MAP)
                vec_push(run, &maps, part_resolve(entry->value));
    return maps;
}

typedef struct Expansion {
    const Outline *outline;
    size_t parts, bytes;
} Expansion;

static int expand(Expansion *expansion, const Part *part, size_t depth, Value *ret_value);

static int expand_merge(Expansion *expansion, const Part *value, size_t depth, Hash *hash)
{
    Run *run = expansion->outline->run;
    PartList maps = meaning_merged_maps(run, value);
    expansion->parts += part_resolve(value)->entries.count;
    FOR_EACH (map, &maps) {
        Value merged;
        TRY(expand(expansion, *map, depth, &merged));
        if (merged.kind == VALUE_HASH)
            FOR_EACH (entry, merged.hash)
                if (!hash_get(hash, entry->key))
                    hash_set(run, hash, entry->key, entry->value);
    }
    return 0;
}

static int expand_map(Expansion *expansion, const Part *map, size_t depth, Value *ret_value)
{
    Run *run = expansion->outline->run;
    Hash *hash = NEW(run, Hash);
    FOR_EACH (entry, &map->entries) {
        HashEntry pair;
        if (part_is_merge_key(entry->key)) {
            TRY(expand_merge(expansion, entry->value, depth + 1, hash));
            continue;
        }
        TRY(expand(expansion, entry->key, depth + 1, &pair.key));
        TRY(expand(expansion, entry->value, depth + 1, &pair.value));
        hash_set(run, hash, pair.key, pair.value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int expand(Expansion *expansion, const Part *part, size_t depth, Value *ret_value)
{
    Run *run = expansion->outline->run;
    part = part_resolve(part);
    expansion->bytes += part->text.len;
    if (depth > YAML_DEPTH_MAX || ++expansion->parts > YAML_EXPANDED_NODES_MAX ||
        expansion->bytes > YAML_EXPANDED_SIZE_MAX)
        return outline_refuse(expansion->outline, part->start,
                              "with its aliases written out, this value is too large or never ends");
    if (part->kind == PART_SCALAR || part->tag.len > 0) {
        *ret_value = part->kind == PART_SCALAR
                         ? part->meaning
                         : meaning_unclear(str_slice(expansion->outline->text, part->start, part->end));
        expansion->bytes += part->kind == PART_SCALAR ? 0 : ret_value->string.len;
        return 0;
    }
    if (part->kind == PART_MAP)
        return expand_map(expansion, part, depth, ret_value);
    Array *items = NEW(run, Array);
    FOR_EACH (entry, &part->entries) {
        Value item;
        TRY(expand(expansion, entry->value, depth + 1, &item));
        vec_push(run, items, item);
    }
    *ret_value = value_array(items);
    return 0;
}

int meaning_of(const Outline *outline, const Part *part, Value *ret_value)
{
    return expand(&(Expansion){.outline = outline}, part, 0, ret_value);
}

static int read_wish(Run *run, DataFormat format, Value wish, size_t depth, Value *ret_value);

static int read_wished_map(Run *run, DataFormat format, const Hash *wish, size_t depth, Value *ret_value)
{
    Hash *hash = NEW(run, Hash);
    FOR_EACH (entry, wish) {
        HashEntry pair;
        Str text;
        TRY(read_wish(run, format, entry->key, depth + 1, &pair.key));
        TRY(read_wish(run, format, entry->value, depth + 1, &pair.value));
        if (pair.key.kind == VALUE_UNDEF || pair.key.kind == VALUE_ARRAY || pair.key.kind == VALUE_HASH)
            return error_set(run, NO_POS, "a map in the value has a key of type %s",
                             value_kind_name(pair.key));
        if (format == DATA_JSON) {
            TRY(format_text(run, pair.key, &text));
            pair.key = value_string(text);
        }
        if (hash_get(hash, pair.key))
            return error_set(run, NO_POS, "a map in the value has two keys that are the same as text");
        hash_set(run, hash, pair.key, pair.value);
    }
    *ret_value = value_hash(hash);
    return 0;
}

static int read_wish(Run *run, DataFormat format, Value wish, size_t depth, Value *ret_value)
{
    while (wish.kind == VALUE_SENSITIVE)
        wish = value_unwrap(wish);
    if (depth > YAML_DEPTH_MAX)
        return error_set(run, NO_POS, "the value is nested more than %d deep", YAML_DEPTH_MAX);
    if (wish.kind == VALUE_HASH)
        return read_wished_map(run, format, wish.hash, depth, ret_value);
    if (wish.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, wish.array) {
            Value value;
            TRY(read_wish(run, format, *item, depth + 1, &value));
            vec_push(run, items, value);
        }
        wish = value_array(items);
    } else if (wish.kind == VALUE_STRING && !utf8_is_valid(wish.string)) {
        return error_set(run, NO_POS, "the value has text that is not UTF-8");
    } else if (wish.kind == VALUE_FLOAT && format == DATA_JSON && !isfinite(wish.real)) {
        return error_set(run, NO_POS, "JSON cannot hold an infinite number or NaN");
    } else if (wish.kind != VALUE_UNDEF && wish.kind != VALUE_BOOLEAN && wish.kind != VALUE_STRING &&
               !value_is_number(wish)) {
        return error_set(run, NO_POS, "%s cannot hold a value of type %s", data_format_name(format),
                         value_kind_name(wish));
    }
    *ret_value = wish;
    return 0;
}

int meaning_of_wish(Run *run, DataFormat format, Value wish, Value *ret_value)
{
    return read_wish(run, format, wish, 0, ret_value);
}

static void add_canonical_map(Buf *out, const Hash *map)
{
    /* Or each level of nesting would keep a copy of all that is below it. */
    AUTO_RUN Run scratch = {0};
    StrList pairs = {0};
    FOR_EACH (entry, map)
        vec_push(&scratch, &pairs,
                 meaning_canonical(&scratch, value_pair(&scratch, entry->key, entry->value)));
    str_list_sort(&pairs);
    buf_printf(out, "m%zu:", map->count);
    FOR_EACH (pair, &pairs)
        buf_add(out, *pair);
}

static void add_canonical(Buf *out, Value value)
{
    switch (value.kind) {
    case VALUE_BOOLEAN:
        buf_add_char(out, value.boolean ? 't' : 'f');
        break;
    case VALUE_INTEGER:
        buf_printf(out, "i%lld;", (long long)value.integer);
        break;
    case VALUE_FLOAT:
        buf_printf(out, "r%.17g;", isnan(value.real) ? NAN : value.real);
        break;
    case VALUE_STRING:
    case VALUE_BINARY:
        buf_printf(out, "%c%zu:", value.kind == VALUE_STRING ? 's' : '?', value.string.len);
        buf_add(out, value.string);
        break;
    case VALUE_ARRAY:
        buf_printf(out, "l%zu:", value.array->count);
        FOR_EACH (item, value.array)
            add_canonical(out, *item);
        break;
    case VALUE_HASH:
        add_canonical_map(out, value.hash);
        break;
    default:
        buf_add_char(out, 'n');
    }
}

Str meaning_canonical(Run *run, Value value)
{
    Buf out = {.run = run};
    add_canonical(&out, value);
    return buf_str(&out);
}

bool meaning_equal(Run *run, Value a, Value b)
{
    return str_equal(meaning_canonical(run, a), meaning_canonical(run, b));
}
