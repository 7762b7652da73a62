#include "lang/iterable.h"

#include "base/utf8.h"
#include "lang/datatype/model.h"

static const Array *characters_of(Run *run, Str text)
{
    Array *characters = NEW(run, Array);
    while (text.len) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        vec_push(run, characters, value_string(str_slice(text, 0, size)));
        text = str_skip(text, size);
    }
    return characters;
}

Iterable iterable_of(Run *run, Value value)
{
    if (value.kind == VALUE_HASH)
        return (Iterable){value.hash->count, .hash = value.hash};
    if (value.kind == VALUE_INTEGER)
        return (Iterable){(size_t)value.integer};
    const DataType *type = value.kind == VALUE_TYPE ? type_resolve(value.type) : NULL;
    if (type && type->kind == TYPE_INTEGER) {
        size_t span = (size_t)type->range.high.integer - (size_t)type->range.low.integer;
        return (Iterable){span + (span < SIZE_MAX), .first = type->range.low.integer};
    }
    const Array *array = type                         ? &type->literals
                         : value.kind == VALUE_STRING ? characters_of(run, value.string)
                                                      : value.array;
    return (Iterable){array->count, .array = array};
}

Value iterable_item(Run *run, const Iterable *iterable, size_t index)
{
    if (iterable->hash)
        return value_pair(run, iterable->hash->items[index].key, iterable->hash->items[index].value);
    return iterable->array ? iterable->array->items[index]
                           : value_integer((int64_t)((size_t)iterable->first + index));
}

HashEntry iterable_entry(Run *run, const Iterable *iterable, size_t index)
{
    if (iterable->hash)
        return iterable->hash->items[index];
    return (HashEntry){value_integer((int64_t)index), iterable_item(run, iterable, index)};
}

const Array *iterable_to_array(Run *run, Value value)
{
    Iterable iterable = iterable_of(run, value);
    if (iterable.array)
        return iterable.array;
    Array *array = NEW(run, Array);
    for (size_t i = 0; i < iterable.count; i++)
        vec_push(run, array, iterable_item(run, &iterable, i));
    return array;
}
