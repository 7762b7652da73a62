#include "catalog/eval/data.h"

#include "catalog/eval/call.h"
#include "catalog/eval/classes.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/loader.h"

/* A defined type's is the class that declared it. Empty at the top and in a node. */
static Str calling_class(const Scope *scope)
{
    while (scope && scope->resource->kind != RESOURCE_CLASS)
        scope = scope->caller;
    return scope ? scope->source->name : STR("");
}

int data_look_up(Run *run, Scope *scope, HieraQuery query, HieraAnswer *ret_answer)
{
    Compiler *compiler = scope->compiler;
    HieraReadList reads = {0};

    query.variables = scope_variables(scope);
    query.reads = &reads;
    query.scope = scope;
    query.calling_class = calling_class(scope);
    query.calling_module = scope->source->module;
    int found = hiera_lookup(run, compiler->site->hiera, &query, ret_answer);
    if (found > 0)
        FOR_EACH (read, &reads)
            vec_push(run, &compiler->current->reads, (DataRead){read->key, read->pos});
    return found;
}

static int call_in_compile(Run *run, void *context, void *scope, Str name, const Array *arguments,
                           SourcePos pos, Value *ret_value)
{
    const Compiler *compiler = context;
    return call_by_name(run, scope ?: compiler->top, name, arguments, NULL, pos, ret_value);
}

void data_serve_compile(Compiler *compiler)
{
    hiera_use_functions(compiler->site->hiera, (HieraFunctions){call_in_compile, compiler});
}

static int find_no_type(UNUSED Run *run, UNUSED Site *site, UNUSED Str name,
                        UNUSED const TypeSchema **ret_schema)
{
    return 0;
}

static int call_without_compile(Run *run, void *context, UNUSED void *scope, Str name, const Array *arguments,
                                SourcePos pos, Value *ret_value)
{
    static const CompileInput nothing = {.find_type = find_no_type};
    Compiler *compiler = context;

    if (!compiler->top) {
        compiler->input = &nothing;
        loader_open(run, compiler);
        TRY(classes_open_main(run, compiler));
    }
    return call_in_compile(run, compiler, NULL, name, arguments, pos, ret_value);
}

HieraFunctions data_functions_without_compile(Run *run, Site *site)
{
    Compiler *compiler = NEW(run, Compiler);

    compiler->site = site;
    return (HieraFunctions){call_without_compile, compiler};
}
