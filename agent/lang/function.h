/* Functions written in C, and the core ones that need no scope or catalog. */
#pragma once

#include "lang/datatype.h"

#define BLOCK_BROKE 1
/* The parser wraps `@(END:json)` in a call of this core function, which no manifest can name. */
#define FUNCTION_CHECK_HEREDOC "@heredoc"

/* A lambda, as the evaluator hands it over. */
typedef struct Block {
    /* 0 with a value, or -1. With `may_break`, a break() inside gives BLOCK_BROKE and no value; without it,
     * the break() goes on rising as -1, to an iteration further out. */
    int (*call)(Run *run, const struct Block *block, const Array *arguments, bool may_break,
                Value *ret_value);
    const ParameterList *parameters;
    void *context;
} Block;

typedef struct Call {
    SourcePos pos;
    Array arguments;
    const Block *block;           /* Or NULL. */
    const TypeResolver *resolver; /* For types given as text; or NULL. */
    Str scope_name;               /* "Class[main]", which notice() and its kin print; or empty. */
    void *context;                /* The evaluator's, for its own functions. */
} Call;

typedef enum BlockUse { BLOCK_NONE, BLOCK_OPTIONAL, BLOCK_REQUIRED } BlockUse;

/* One signature. Rows with one name are adjacent, and the first that fits is called. A table ends in {0}. */
typedef struct Function {
    const char *name;
    /* As in a manifest: "String $text, Integer $count = undef, *$rest". A default only marks the parameter as
     * optional. NULL accepts anything. */
    const char *parameters;
    int (*call)(Run *run, const Call *call, Value *ret_value);
    BlockUse block;
} Function;

/* The first row with that name, or NULL. */
const Function *function_find(Str name);
const Function *function_find_in(const Function *table, Str name);
/* Adds the name of each core function, for suggestions. */
void function_list_names(Run *run, StrList *names);

/* Checks the arguments and the block, and calls. Every error gets a place. *ret_value starts as undef. */
int function_call(Run *run, const Function *function, const Call *call, Value *ret_value);

/* How many arguments they take. The most is SIZE_MAX with a splat. */
void parameters_count(const ParameterList *parameters, size_t *ret_least, size_t *ret_most);
/* Undef if there are fewer. */
Value call_argument(const Call *call, size_t index);
