/* Functions that steer the evaluation. */
#include "catalog/eval/call.h"
#include "catalog/eval/deferred.h"
#include "catalog/functions/functions.h"

static int jump(Run *run, const Call *call, JumpKind kind)
{
    const Scope *scope = call->context;
    return compiler_jump(run, scope->compiler, kind, call_argument(call, 0), call->pos);
}

static int function_break(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return jump(run, call, JUMP_BREAK);
}

static int function_next(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return jump(run, call, JUMP_NEXT);
}

static int function_return(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return jump(run, call, JUMP_RETURN);
}

static int function_call_named(Run *run, const Call *call, Value *ret_value)
{
    Array rest = {call->arguments.items + 1, call->arguments.count - 1};

    TRY(run_check_stack(run, call->pos));
    return call_by_name(run, call->context, call_argument(call, 0).string, &rest, call->block, call->pos,
                        ret_value);
}

static int function_call_deferred(Run *run, const Call *call, Value *ret_value)
{
    const Scope *scope = call->context;
    return deferred_resolve(run, scope->compiler, call_argument(call, 0), call->pos, ret_value);
}

static int function_import(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return error_set(run, call->pos,
                     "'import' is no longer part of the language: use modules or a manifest folder");
}

const Function control_functions[] = {
    {"break", "", function_break},
    {"call", "String $name, *$arguments", function_call_named, BLOCK_OPTIONAL},
    {"call", "Deferred $deferred", function_call_deferred},
    {"import", NULL, function_import},
    {"next", "$value = undef", function_next},
    {"return", "$value = undef", function_return},
    {0},
};
