/* Lets the lambda of `reduce` build on its memo in place, where nothing could tell that from a copy. */
#pragma once

#include "catalog/eval/scope.h"
#include "lang/datatype/running.h"

/* Of one call of `reduce`. */
typedef struct Memo {
    struct Memo *outer;
    const Lambda *lambda;
    Value made;   /* The hash or string that a round has made for the next. */
    bool is_sole; /* Only the lambda's parameter has it. */
    Buf text;     /* Of such a string. */
    RunningCheck as_parameter, as_result;
} Memo;

/* Around the call. */
void memo_open(Compiler *compiler, Memo *memo, const Lambda *lambda);
void memo_close(Compiler *compiler);

/* Whether the node's value is what the lambda gives for the next round. */
bool memo_is_result(const Compiler *compiler, const Node *node);
/* For each value that is read from a variable, and so may be kept. */
void memo_note_read(Compiler *compiler, Value value);
/* Evaluates a node whose value the caller looks at, and neither keeps nor hands on. */
int memo_glance(Run *run, Scope *scope, const Node *node, Value *ret_value);

/* These two are only for the lambda's result, and the first operand may come from a glance. */
Hash *memo_add_entries(Run *run, Compiler *compiler, const Hash *base, const Hash *more);
Str memo_add_text(Run *run, Compiler *compiler, Str base, Str more);

/* True if `written` is the type of the memo or of the lambda's result, and the value is found to fit it. */
bool memo_fits(Run *run, Compiler *compiler, const Node *written, const DataType *type, Value value);
/* Something inside a value may change, so what fitted a type may no longer. */
void memo_forget_checks(Compiler *compiler);
