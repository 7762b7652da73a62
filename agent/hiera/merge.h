/* Hiera's merge strategies. Errors made here have no place. */
#pragma once

#include "lang/value.h"

typedef enum MergeKind { MERGE_FIRST, MERGE_UNIQUE, MERGE_HASH, MERGE_DEEP } MergeKind;

typedef struct Strategy {
    MergeKind kind;
    Str knockout_prefix; /* The rest are a deep merge's. */
    bool merge_hash_arrays;
    bool sort_merged_arrays;
    bool is_reversed; /* The lower level wins. */
} Strategy;

/* From a strategy's name, or a hash with `strategy` and options. Undef is "first". */
int strategy_parse(Run *run, Value merge, Strategy *ret_strategy);
const char *strategy_name(const Strategy *strategy);

/* Gathers the values of `places` places, highest first. Puppet merges the files of a level, then the levels,
 * then the layers, and the grouping shows in the result, so each of those has a Merger of its own. */
typedef struct Merger {
    const Strategy *strategy;
    size_t places;
    bool found;
    Value value;
} Merger;

int merger_add(Run *run, Merger *merger, Value lower);
/* Whether lower places no longer matter. */
bool merger_is_done(const Merger *merger);
