/* The tables of core functions, and what they share. A function's signature has checked its arguments. */
#pragma once

#include "lang/function.h"

extern const Function collection_functions[], iteration_functions[], message_functions[], number_functions[],
    order_functions[], pattern_functions[], string_functions[], time_functions[], tree_functions[],
    value_functions[];
extern const Function time_constructors[];

static inline int give(Value *ret_value, Value value)
{
    *ret_value = value;
    return 0;
}

/* Empty unless the argument is there, and a string. */
Str call_text(const Call *call, size_t index);
/* An argument by its position; or by its name, if the call has one hash for all. Undef if it is absent. */
Value call_named(const Call *call, size_t index, const char *name);

bool block_accepts(const Block *block, size_t count);
/* Fails if there is a block that takes neither `least` nor `most` arguments. */
int block_require(Run *run, const Call *call, size_t least, size_t most);
int block_yield(Run *run, const Call *call, const Value *arguments, size_t count, Value *ret_value);
/* The same for one round of a loop: it may give BLOCK_BROKE. */
int block_step(Run *run, const Call *call, const Value *arguments, size_t count, Value *ret_value);
/* The result, passed through the block if there is one. */
int block_finish(Run *run, const Call *call, Value result, Value *ret_value);

/* The first row of the type's constructors, or NULL. */
const Function *convert_constructor(const DataType *type);
/* Which strings those really take, where their signatures say `String`. */
int convert_accepted_texts(Run *run, const DataType *type, const DataType **ret_texts);
/* A Tuple of what one row takes. */
int function_arguments_type(Run *run, const Function *row, const DataType **ret_type);
/* convert_new, with the call's place and resolver. */
int convert_call(Run *run, const DataType *type, const Call *call, Value *ret_value);
int collection_join(Run *run, const Array *array, Str separator, Value *ret_value);
int number_absolute(Run *run, Value number, Value *ret_value);
/* Hash.new(entries, tree): the reverse of tree_each. */
int tree_build(Run *run, const Call *call, Value *ret_value);
