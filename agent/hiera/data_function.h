/* A level whose data comes from a module's function, in Ruby or in the Puppet language. */
#pragma once

#include "hiera/backend.h"

/* `mod::data()` of a `data_provider`, which takes no arguments. */
#define DATA_FUNCTION_OLD_KIND "v4_data_hash"

/* What a function has given for one location, and keeps there. Zeroed is empty. */
typedef struct DataFunctionState {
    Value context;                /* Its Puppet::LookupContext. Undef before the first call. */
    const Hash *data;             /* Of a `data_hash`. */
    Hash answers;                 /* Of the other kinds, by key. */
    Hash cache;                   /* The function's own. */
    StrList notes;                /* From `explain`, and not yet in an explanation. */
    Interpolation *interpolation; /* Of the call that is under way; or NULL. */
} DataFunctionState;

/* NULL if `kind` names no kind of function. */
const HieraBackend *data_function_backend(Run *run, Str kind, Str function);
/* Gives up the search in the function that is being called. It rises as an error, so this gives -1. */
int data_function_give_up(Run *run, Interpolation *interpolation);
