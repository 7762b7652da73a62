/* What the parts of a file mean, as values: undef, booleans, numbers, strings, arrays and hashes.
 * What programs may read in several ways, such as `010`, `1e3` or what has a tag, is *unclear*. That equals
 * no value that a step can ask for, so it is written anew. */
#pragma once

#include "yaml/edit/outline.h"

/* It is held as a Binary, which data never has otherwise. */
static inline Value meaning_unclear(Str text)
{
    return (Value){.kind = VALUE_BINARY, .string = text};
}

/* Of a YAML scalar without quotes. */
Value meaning_of_plain(Run *run, Str text);
/* Of a scalar that is a key. Two keys are the same if these are. */
Value meaning_of_key(const Part *key);
/* With aliases resolved and maps merged. Fails if that takes it past the limits of yaml/yaml.h. */
int meaning_of(const Outline *outline, const Part *part, Value *ret_value);
/* The maps that the value of a `<<` brings in, the one that counts most first. */
typedef VEC(const Part *) PartList;
PartList meaning_merged_maps(Run *run, const Part *value);

/* What a step asks for, as the file would mean it. Refuses, with no place, what the format cannot hold. */
int meaning_of_wish(Run *run, DataFormat format, Value wish, Value *ret_value);

/* The same bytes for the same meaning, whatever the order of keys. Claims store its digest. */
Str meaning_canonical(Run *run, Value value);
bool meaning_equal(Run *run, Value a, Value b);
