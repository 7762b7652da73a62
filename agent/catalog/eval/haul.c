#include "catalog/eval/haul.h"

#define WORD_BITS 64

static HaulWord word_of(size_t position)
{
    return (HaulWord){.number = position / WORD_BITS, .bits = UINT64_C(1) << position % WORD_BITS};
}

static uint64_t bits_in(const Haul *haul, HaulWord word)
{
    const Value *bits = hash_get(&haul->bits, value_integer((int64_t)word.number));
    return bits ? (uint64_t)bits->integer : 0;
}

bool haul_has(const Haul *haul, const Hash *titles, Str title)
{
    const Value *position = haul->count ? hash_get(titles, value_string(title)) : NULL;
    if (!position)
        return false;
    HaulWord word = word_of((size_t)position->integer);
    return (bits_in(haul, word) & word.bits) != 0;
}

void haul_add(Run *run, Haul *haul, Hash *titles, Str title)
{
    const Value *known = hash_get(titles, value_string(title));
    HaulWord word = word_of(known ? (size_t)known->integer : titles->count);
    HaulWord *last = haul->order.count ? &haul->order.items[haul->order.count - 1] : NULL;

    if (!known)
        hash_set(run, titles, value_string(title), value_integer((int64_t)titles->count));
    hash_set(run, &haul->bits, value_integer((int64_t)word.number),
             value_integer((int64_t)(bits_in(haul, word) | word.bits)));
    if (last && last->number == word.number && last->bits < word.bits)
        last->bits |= word.bits;
    else
        vec_push(run, &haul->order, word);
    haul->count++;
}

void haul_list(Run *run, const Haul *haul, const Hash *titles, Str type, Array *references)
{
    FOR_EACH (word, &haul->order)
        for (uint64_t left = word->bits; left; left &= left - 1) {
            size_t position = word->number * WORD_BITS + (size_t)__builtin_ctzll(left);
            vec_push(run, references, value_reference(run, type, titles->items[position].key.string));
        }
}
