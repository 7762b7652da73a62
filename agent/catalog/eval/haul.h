/* The titles that one collector has collected. Many collectors may each collect many, so a title is stored
 * once for all of them, in `titles`, and a haul has about one bit for it. */
#pragma once

#include "lang/value.h"

/* Some of 64 titles that are neighbours in `titles`. */
typedef struct HaulWord {
    size_t number;
    uint64_t bits;
} HaulWord;

/* Zeroed is empty. */
typedef struct Haul {
    size_t count;
    Hash bits;           /* From a word's number to all its bits. */
    VEC(HaulWord) order; /* The same bits as they came. Within a word they came from the lowest up. */
} Haul;

bool haul_has(const Haul *haul, const Hash *titles, Str title);
/* It must not have the title yet. */
void haul_add(Run *run, Haul *haul, Hash *titles, Str title);
/* Appends a reference for each title, in the order in which they were added. */
void haul_list(Run *run, const Haul *haul, const Hash *titles, Str type, Array *references);
