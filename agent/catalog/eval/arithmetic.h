/* The operators + - * / % << and >>, on numbers, times, arrays and hashes. */
#pragma once

#include "catalog/eval/compiler.h"

int arithmetic_apply(Run *run, Compiler *compiler, Operator op, Value left, Value right, SourcePos pos,
                     Value *ret_value);
/* `+` on a hash. `reducing` is NULL unless the sum is the result of a round: see catalog/eval/memo.h. */
int arithmetic_add_to_hash(Run *run, Compiler *reducing, Value left, Value right, Value *ret_value);
/* `-` on two arrays. */
int arithmetic_subtract_items(Run *run, const Array *from, const Array *unwanted, Value *ret_value);
int arithmetic_negate(Run *run, Compiler *compiler, Value operand, SourcePos pos, Value *ret_value);

/* A number or a time as it is. A string that holds a number becomes that, with a warning. */
int arithmetic_number(Run *run, Compiler *compiler, Value value, SourcePos pos, Value *ret_number);
/* An array's items, a hash's pairs, or the value alone. */
const Array *arithmetic_as_array(Run *run, Value value);
