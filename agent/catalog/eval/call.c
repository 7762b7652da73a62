#include "catalog/eval/call.h"

#include "base/suggest.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/memo.h"
#include "catalog/eval/parameters.h"
#include "catalog/eval/ruby_bridge.h"
#include "catalog/functions/functions.h"
#include "catalog/stdlib/alike.h"
#include "catalog/stdlib/stdlib.h"
#include "hiera/context.h"
#include "lang/function_dialects.h"
#include "lang/object.h"

/* A loop that keeps nothing never runs out of memory. These end it: the first if its rounds are short, and
 * the second if they are long. */
#define CALL_COUNT_MAX 50000000
#define GARBAGE_GIB_MAX 128

/* With neither set, it is written in Ruby. */
typedef struct Callee {
    const Function *native;
    const Definition *written;
    const char *path;                   /* Of the Ruby. */
    const Function *in_place_of_stdlib; /* If the Ruby is the module stdlib's. See stands_in. */
    Value answer;                       /* The last that such a function gave a manifest; or undef. */
    bool is_compared, is_released;      /* See is_as_released. */
} Callee;

typedef struct Closure {
    Scope *scope;
    const Lambda *lambda;
} Closure;

static const Function *const function_tables[] = {catalog_functions, control_functions, data_functions,
                                                  file_functions, random_functions};

int call_enter(Run *run, Scope *scope, Frame *frame, bool isolated, Locals *ret_saved)
{
    if (scope->compiler->call_depth == CALL_DEPTH_MAX)
        return error_set(run, NO_POS, "runaway recursion: calls are nested more than %d deep",
                         CALL_DEPTH_MAX);
    if (++scope->compiler->call_count > CALL_COUNT_MAX)
        return error_set(run, NO_POS, "runaway manifest: it makes more than %d calls and rounds of loops",
                         CALL_COUNT_MAX);
    if (run->arena.freed / (KIB * MIB) >= GARBAGE_GIB_MAX)
        return error_set(run, NO_POS, "runaway manifest: it has made and dropped more than %d GiB of values",
                         GARBAGE_GIB_MAX);
    scope->compiler->call_depth++;
    *ret_saved = scope->locals;
    if (isolated)
        scope->locals = (Locals){0};
    frame->outer = scope->locals.frame;
    scope->locals.frame = frame;
    return 0;
}

void call_leave(Scope *scope, Locals saved)
{
    scope->compiler->call_depth--;
    scope->locals = saved;
}

static int run_body(Run *run, Scope *scope, const Lambda *code, bool is_function, Str name, Value *ret_value)
{
    const DataType *type;
    Value value;

    if (evaluate(run, scope, code->body, &value) < 0 &&
        !compiler_catch(run, scope->compiler, JUMP_NEXT, &value) &&
        !(is_function && compiler_catch(run, scope->compiler, JUMP_RETURN, &value)))
        return -1;
    if (code->return_type) {
        TRY(evaluate_type(run, scope, code->return_type, &type));
        if (!memo_fits(run, scope->compiler, code->return_type, type, value))
            TRY(datatype_assert(run, type, value, "the value returned from %.*s", STR_ARG(name)));
    }
    *ret_value = value;
    return 0;
}

static int invoke(Run *run, Scope *scope, const Lambda *code, bool is_function, Str name,
                  const Array *arguments, Value *ret_value)
{
    Locals saved;

    TRY(call_enter(run, scope, NEW(run, Frame), is_function, &saved));
    int result = parameters_bind_in_order(run, scope, &code->parameters, arguments, name);
    if (result == 0)
        result = run_body(run, scope, code, is_function, name, ret_value);
    call_leave(scope, saved);
    return result;
}

static int call_lambda(Run *run, const Block *block, const Array *arguments, bool may_break, Value *ret_value)
{
    const Closure *closure = block->context;
    Value ignored;

    if (invoke(run, closure->scope, closure->lambda, false, STR("the lambda"), arguments, ret_value) == 0)
        return 0;
    if (may_break && compiler_catch(run, closure->scope->compiler, JUMP_BREAK, &ignored))
        return BLOCK_BROKE;
    return error_place(run, closure->lambda->pos);
}

static const Function *find_native(Str name)
{
    for (size_t i = 0; i < COUNT_OF(function_tables); i++) {
        const Function *function = function_find_in(function_tables[i], name);
        if (function)
            return function;
    }
    return function_find(name);
}

static const Function *find_core(const Run *run, Str name)
{
    return function_is_in_dialect(run, name) ? find_native(name) : NULL;
}

/* A module's function hides the built-in one of stdlib. */
static int find_in_library(Run *run, Site *site, Str name, Callee *callee)
{
    const Function *own = stdlib_find(name);
    const char *path;

    TRY(ruby_function_find(run, site->ruby, name, &path));
    callee->path = path;
    if (!path)
        callee->native = own;
    else if (own && stdlib_holds_file(run, site->modules, path))
        callee->in_place_of_stdlib = own;
    return path || own;
}

static int find_callee(Run *run, Compiler *compiler, Str name, Callee **ret_callee)
{
    Callee *callee = map_get(&compiler->functions, name);

    if (!callee) {
        callee = NEW(run, Callee);
        int found = loader_find_function(run, compiler, name, &callee->written);
        if (found == 0)
            found = (callee->native = find_core(run, name)) != NULL;
        if (found == 0)
            found = find_in_library(run, compiler->site, name, callee);
        if (found <= 0)
            return found;
        map_set(run, &compiler->functions, str_copy(run, name), callee);
    }
    *ret_callee = callee;
    return 1;
}

int call_is_known(Run *run, Compiler *compiler, Str name, bool core_only)
{
    return core_only ? find_core(run, name) != NULL : find_callee(run, compiler, name, &(Callee *){0});
}

/* Whether all the Ruby that a call would run is as stdlib released it, and none is the site's own. */
static bool is_as_released(Run *run, Compiler *compiler, Callee *callee)
{
    StrList names;

    if (callee->is_compared)
        return callee->is_released;
    callee->is_compared = true;
    if (!callee->path || !alike_is_file(run, callee->path, &names))
        return false;
    FOR_EACH (name, &names) {
        Callee *next = NULL;
        if (find_callee(run, compiler, *name, &next) < 0)
            error_take(run);
        if (!next || !is_as_released(run, compiler, next))
            return false;
    }
    return callee->is_released = true;
}

static bool stands_in(Run *run, const Scope *scope, Callee *callee, const Call *call)
{
    return callee->in_place_of_stdlib && (scope->source->definition->from_yaml ||
                                          (alike_is_call(callee->in_place_of_stdlib, call, callee->answer) &&
                                           is_as_released(run, scope->compiler, callee)));
}

static void note_answer(const Scope *scope, Callee *callee, Value answer)
{
    if (callee && callee->in_place_of_stdlib && !scope->source->definition->from_yaml)
        callee->answer = answer;
}

static int call_callee(Run *run, Scope *scope, Callee *callee, Str name, const Call *call, Value *ret_value)
{
    const Definition *written = callee->written;

    if (callee->native)
        return function_call(run, callee->native, call, ret_value);
    /* Ruby starts only for what the built-in function refuses. None takes a block, so none has had an effect.
     */
    if (stands_in(run, scope, callee, call)) {
        if (function_call(run, callee->in_place_of_stdlib, call, ret_value) == 0)
            return 0;
        error_take(run);
    }
    if (!written)
        return ruby_bridge_call(run, scope, name, call, ret_value);
    if (call->block)
        return error_set(run, call->pos, "'%.*s' does not take a lambda", STR_ARG(name));

    Lambda code = {written->pos, written->parameters, written->return_type, written->body};
    Str label = str_format(run, "'%.*s'", STR_ARG(name));
    if (invoke(run, scope->compiler->top, &code, true, label, &call->arguments, ret_value) < 0)
        return compiler_note_call(run, call->pos, label);
    return 0;
}

int call_if_known(Run *run, Scope *scope, Str name, const Array *arguments, const Block *block, SourcePos pos,
                  Value *ret_value)
{
    Callee *callee = NULL;
    Call call = {.pos = pos,
                 .arguments = *arguments,
                 .block = block,
                 .resolver = &scope->compiler->resolver,
                 .scope_name = scope->label,
                 .context = scope};

    if (call_argument(&call, 0).kind == VALUE_LOOKUP_CONTEXT) {
        int is_method = context_call_method(run, scope->compiler->site->hiera, name, &call, ret_value);
        if (is_method != 0)
            return is_method;
    }

    /* The template of a YAML class was not written for any one Puppet. */
    int found = scope->source->definition->from_yaml && !function_is_in_dialect(run, name)
                    ? 1
                    : find_callee(run, scope->compiler, name, &callee);
    if (found <= 0)
        return found;
    if (call_callee(run, scope, callee ?: &(Callee){.native = find_native(name)}, name, &call, ret_value) < 0)
        return error_place(run, pos);
    note_answer(scope, callee, *ret_value);
    return 1;
}

static int refuse_function(Run *run, Str name, SourcePos pos)
{
    Suggestion nearest = {.typed = name};
    StrList names = {0};

    if (!function_is_in_dialect(run, name))
        return error_set(run, pos, "unknown function '%.*s': Puppet %s lacks it, and no module has it",
                         STR_ARG(name), dialect_of(run)->name);
    function_list_names(run, &names);
    stdlib_list_names(run, &names);
    FOR_EACH (known, &names)
        suggest_consider(&nearest, *known);
    for (size_t i = 0; i < COUNT_OF(function_tables); i++)
        for (const Function *function = function_tables[i]; function->name; function++)
            suggest_consider(&nearest, str_from(function->name));
    return error_set(run, pos, "unknown function '%.*s'%s", STR_ARG(name), suggest_text(run, &nearest));
}

int call_by_name(Run *run, Scope *scope, Str name, const Array *arguments, const Block *block, SourcePos pos,
                 Value *ret_value)
{
    int found = call_if_known(run, scope, name, arguments, block, pos, ret_value);
    return found == 0 ? refuse_function(run, name, pos) : MIN_OF(found, 0);
}

int call_native(Run *run, const Call *outer, Str name, const Array *arguments, Value *ret_value)
{
    Call call = *outer;

    call.arguments = *arguments;
    return function_call(run, find_native(name), &call, ret_value);
}

/* The arguments of `$facts.dig('os', ...)` and its kin, with only the one fact gathered. */
static int gather_for_one_fact(Run *run, Scope *scope, const Node *node, Array *arguments)
{
    const NodeList *nodes = &node->call.arguments;

    vec_push(run, arguments, UNDEF);
    TRY(evaluate_list(run, scope, &(NodeList){nodes->items + 1, nodes->count - 1}, arguments));

    Value key = arguments->count > 1 ? arguments->items[1] : UNDEF;
    if (key.kind == VALUE_STRING && str_is(node->call.name, "get"))
        return functions_facts_along(run, scope, key.string, &arguments->items[0]);
    if (key.kind == VALUE_STRING)
        return scope_some_facts(run, scope, &(Array){&key, 1}, &arguments->items[0]);
    return evaluate(run, scope, nodes->items[0], &arguments->items[0]);
}

/* Whether the call keeps nothing of its first argument, unless it returns that. */
static bool only_looks(const Compiler *compiler, const Node *node)
{
    static const char *const names[] = {"dig", "empty", "get", "has_key", "length", "size"};

    for (size_t i = 0; !node->call.lambda && i < COUNT_OF(names); i++) {
        const Callee *callee =
            str_is(node->call.name, names[i]) ? map_get(&compiler->functions, node->call.name) : NULL;
        if (callee)
            return !callee->written;
    }
    return false;
}

/* The callee, if it is stdlib's `merge` of two and gives the result of a round of `reduce`. Or NULL. */
static Callee *merger_of_memo(const Compiler *compiler, const Node *node)
{
    if (node->call.arguments.count != 2 || node->call.lambda || !memo_is_result(compiler, node))
        return NULL;
    Callee *callee = map_get(&compiler->functions, node->call.name);
    return callee && (callee->native ?: callee->in_place_of_stdlib) == stdlib_find(STR("merge")) ? callee
                                                                                                 : NULL;
}

/* The next three stay out of call_evaluate, whose frame is on the stack once for each nested call. */

/* False if it takes an ordinary call. */
__attribute__((noinline)) static bool merge_memo(Run *run, Scope *scope, Callee *merger,
                                                 const Array *arguments, Value *ret_value)
{
    if (arguments->count != 2 || arguments->items[0].kind != VALUE_HASH ||
        arguments->items[1].kind != VALUE_HASH ||
        !(merger->native || stands_in(run, scope, merger, &(Call){.arguments = *arguments})))
        return false;
    Hash *merged = memo_add_entries(run, scope->compiler, arguments->items[0].hash, arguments->items[1].hash);
    merged->missed = NULL;
    *ret_value = value_hash(merged);
    note_answer(scope, merger, *ret_value);
    return true;
}

__attribute__((noinline)) static int gather_after_glance(Run *run, Scope *scope, const NodeList *nodes,
                                                         Array *arguments)
{
    Value first;

    TRY(memo_glance(run, scope, nodes->items[0], &first));
    vec_push(run, arguments, first);
    return evaluate_list(run, scope, &(NodeList){nodes->items + 1, nodes->count - 1}, arguments);
}

__attribute__((noinline)) static int call_reduce(Run *run, Scope *scope, const Node *node,
                                                 const Array *arguments, const Block *block, Value *ret_value)
{
    Memo memo;

    memo_open(scope->compiler, &memo, node->call.lambda);
    int result = call_by_name(run, scope, node->call.name, arguments, block, node->pos, ret_value);
    memo_close(scope->compiler);
    return result;
}

int call_evaluate(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    const NodeList *nodes = &node->call.arguments;
    const Lambda *lambda = node->call.lambda;
    Str name = node->call.name;
    Array arguments = {0};
    Callee *merger = merger_of_memo(scope->compiler, node);
    bool glances = scope->compiler->memo && nodes->count > 0 && nodes->items[0]->kind == NODE_VARIABLE &&
                   (merger || only_looks(scope->compiler, node));

    if (nodes->count > 1 && node_is_facts(nodes->items[0]) &&
        (str_is(name, "dig") || str_is(name, "get") || str_is(name, "has_key")))
        TRY(gather_for_one_fact(run, scope, node, &arguments));
    else if (glances)
        TRY(gather_after_glance(run, scope, nodes, &arguments));
    else
        TRY(evaluate_list(run, scope, nodes, &arguments));
    if (merger && merge_memo(run, scope, merger, &arguments, ret_value))
        return 0;
    if (arguments.count == 1 && object_attribute(arguments.items[0], name, ret_value))
        return 0;

    Closure closure = {scope, lambda};
    Block block = {
        .call = call_lambda, .parameters = lambda ? &lambda->parameters : NULL, .context = &closure};
    if (lambda && str_is(name, "reduce"))
        return call_reduce(run, scope, node, &arguments, &block, ret_value);
    TRY(call_by_name(run, scope, name, &arguments, lambda ? &block : NULL, node->pos, ret_value));
    if (glances)
        memo_note_read(scope->compiler, *ret_value);
    return 0;
}
