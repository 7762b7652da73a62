#include "catalog/eval/late_survey.h"

#include "catalog/eval/call.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/registry.h"
#include "lang/function_dialects.h"
#include "lang/modules.h"
#include "lang/visit.h"

/* One tree on its way through the survey. */
typedef struct Surveyor {
    Scope *scope;
    Survey *survey;
    StrList assigned;
    bool has_branches; /* So a part of it may never be evaluated. */
} Surveyor;

void late_sources_add(Run *run, LateSources *sources, LateSource source)
{
    FOR_EACH (known, sources) {
        if (known->registration == source.registration) {
            known->shows_output |= source.shows_output;
            return;
        }
    }
    vec_push(run, sources, source);
}

static void add_all_in_sight(Run *run, Survey *survey)
{
    FOR_EACH (entry, &survey->sight)
        if (entry->value)
            late_sources_add(run, &survey->sources, (LateSource){entry->value, .shows_output = true});
}

/* False if it fails, as it does if it is late or needs the variable of a lambda. */
static bool try_evaluate(Run *run, Surveyor *surveyor, const Node *node, Value *ret_value)
{
    if (evaluate(run, surveyor->scope, node, ret_value) < 0) {
        error_take(run);
        return false;
    }
    vec_push(run, &surveyor->survey->ingredients, *ret_value);
    return true;
}

/* 1 if the variable exists, even with a late value, or 0. */
static bool is_defined(Run *run, Scope *scope, Str name)
{
    int found = scope_has(run, scope, name);
    if (found < 0)
        error_take(run);
    return found != 0;
}

/* A key under a lambda may name its variable, which hides the scope's. */
static bool is_known_key(Run *run, Surveyor *surveyor, const Node *access, Str *ret_key)
{
    const Node *key = access->access.keys.count == 1 ? access->access.keys.items[0] : NULL;
    StrList variables = {0};
    Value value;
    if (!key || node_free_variables(run, key, &variables) < 0)
        return false;
    FOR_EACH (name, &variables)
        if (str_list_has(&surveyor->assigned, *name))
            return false;
    if (!try_evaluate(run, surveyor, key, &value) || value.kind != VALUE_STRING)
        return false;
    *ret_key = value.string;
    return true;
}

static bool is_registered(Run *run, const Surveyor *surveyor, const Node *node)
{
    return node->kind == NODE_VARIABLE && registry_is_meant(run, surveyor->scope, node->name);
}

/* 1 if the node is `$registered[NAME]` or `$registered[NAME][FIELD]` and those are known, 0 or -1. */
static int note_registered(Run *run, Surveyor *surveyor, const Node *node)
{
    const Node *by_name = node->access.target->kind == NODE_ACCESS ? node->access.target : node;
    LateSource source = {.shows_output = true};
    Str name, field;
    if (!is_registered(run, surveyor, by_name->access.target) || !is_known_key(run, surveyor, by_name, &name))
        return 0;
    TRY(registry_find(run, &surveyor->survey->sight, name, by_name->access.keys.items[0]->pos,
                      &source.registration));
    if (by_name != node) {
        if (!is_known_key(run, surveyor, node, &field))
            return 0;
        TRY(registry_check_field(run, field, node->access.keys.items[0]->pos));
        source.shows_output = registry_is_output(field);
    }
    late_sources_add(run, &surveyor->survey->sources, source);
    surveyor->survey->names_registered = true;
    return 1;
}

/* As `$facts['os']['name']` is. All the facts would cost time, and differ in each run. */
static bool is_one_fact(const Node *node)
{
    while (node->kind == NODE_ACCESS)
        node = node->access.target;
    return node_is_facts(node);
}

static void note_variable(Run *run, Surveyor *surveyor, const Node *node)
{
    if (is_registered(run, surveyor, node)) {
        surveyor->survey->names_registered = true;
        add_all_in_sight(run, surveyor->survey);
    } else if (!node_is_facts(node) && is_defined(run, surveyor->scope, node->name)) {
        try_evaluate(run, surveyor, node, &(Value){0});
    }
}

/* Whether its result depends on more than its arguments, and to call it has no effect. */
static bool is_reading(const Node *call)
{
    static const char *const readers[] = {"binary_file", "fact",        "file",       "getvar",
                                          "hiera",       "hiera_array", "hiera_hash", "lookup"};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (str_is(call->call.name, readers[i]))
            return true;
    return (str_is(call->call.name, "dig") || str_is(call->call.name, "get")) &&
           call->call.arguments.count > 0 && node_is_facts(call->call.arguments.items[0]);
}

/* The text of a template that a function renders. */
static void note_template(Run *run, Surveyor *surveyor, const Node *name_node)
{
    Value name;
    const Source *source;
    if (!try_evaluate(run, surveyor, name_node, &name) || name.kind != VALUE_STRING)
        return;
    ModulePath *modules = surveyor->scope->compiler->site->modules;
    const char *path =
        modules_resolve(run, modules, "templates", name.string)
            ?: modules_resolve(run, modules, "templates", str_concat(run, name.string, STR(".epp")));
    if (path && loader_read(run, path, &source) >= 0)
        vec_push(run, &surveyor->survey->ingredients, value_string(source->text));
    else
        error_take(run);
}

static int note_call(Run *run, Surveyor *surveyor, const Node *node)
{
    bool renders = str_is(node->call.name, "epp") || str_is(node->call.name, "template");
    if (node->call.lambda) {
        surveyor->has_branches = true;
        FOR_EACH (parameter, &node->call.lambda->parameters)
            vec_push(run, &surveyor->assigned, parameter->name);
    } else if (is_reading(node)) {
        try_evaluate(run, surveyor, node, &(Value){0});
    } else if (renders && node->call.arguments.count > 0) {
        note_template(run, surveyor, node->call.arguments.items[0]);
    }
    return 1;
}

static int survey_tree(Run *run, Scope *scope, const Node *node, Survey *survey);

/* One that has no parts is a whole value, so its own error counts. */
static int note_embedded(Run *run, Surveyor *surveyor, const Node *node)
{
    Survey *survey = surveyor->survey;
    NodeList parts = {0};
    if (node->embedded.open) {
        TRY(node->embedded.open(run, surveyor->scope, node, &parts));
        FOR_EACH (part, &parts)
            TRY(survey_tree(run, surveyor->scope, *part, survey));
        return 0;
    }
    size_t refused = survey->refused_reads;
    Value value;
    if (evaluate(run, surveyor->scope, node, &value) == 0)
        vec_push(run, &survey->ingredients, value);
    else if (survey->refused_reads == refused)
        return -1;
    else
        error_take(run);
    return 0;
}

static Value essence_of(const Node *node)
{
    switch (node->kind) {
    case NODE_LITERAL:
        return node->value;
    case NODE_BARE_WORD:
    case NODE_TYPE_NAME:
    case NODE_VARIABLE:
        return value_string(node->name);
    case NODE_CALL:
        return value_string(node->call.name);
    case NODE_BINARY:
        return value_text(operator_text(node->binary.op));
    default:
        return value_integer(node->kind);
    }
}

static int note_assigned(Run *run, void *names, const Node *node)
{
    if (node->kind == NODE_VARIABLE)
        vec_push(run, (StrList *)names, node->name);
    return 1;
}

static int note_node(Run *run, void *context, const Node *node)
{
    Surveyor *surveyor = context;
    vec_push(run, &surveyor->survey->ingredients, essence_of(node));
    switch (node->kind) {
    case NODE_EMBEDDED:
        return note_embedded(run, surveyor, node);
    case NODE_VARIABLE:
        note_variable(run, surveyor, node);
        return 0;
    case NODE_CALL:
        return note_call(run, surveyor, node);
    case NODE_ACCESS: {
        if (is_one_fact(node))
            return !try_evaluate(run, surveyor, node, &(Value){0});
        int noted = note_registered(run, surveyor, node);
        return noted < 0 ? -1 : !noted;
    }
    case NODE_ASSIGN:
        TRY(node_visit(run, node->binary.left, note_assigned, &surveyor->assigned));
        return 1;
    case NODE_BINARY:
        surveyor->has_branches |= node->binary.op == OP_AND || node->binary.op == OP_OR;
        return 1;
    case NODE_IF:
    case NODE_CASE:
    case NODE_SELECTOR:
        surveyor->has_branches = true;
        return 1;
    default:
        return 1;
    }
}

static int check_variable(Run *run, const Surveyor *surveyor, const Node *node)
{
    bool is_group = str_to_int(node->name, 10, &(int64_t){0});
    if (is_group || str_list_has(&surveyor->assigned, node->name) ||
        is_defined(run, surveyor->scope, node->name))
        return 0;
    return evaluate(run, surveyor->scope, node, &(Value){0});
}

static int check_function(Run *run, Scope *scope, const Node *node)
{
    Str name = node->call.name;
    int is_known = function_is_in_dialect(run, name) ? call_is_known(run, scope->compiler, name, false) : 1;
    /* The call words the error. */
    return is_known ?: call_by_name(run, scope, name, &(Array){0}, NULL, node->pos, &(Value){0});
}

/* In a branch, the name may be one that exists wherever the branch is taken. */
static int doubt_name(Run *run, void *context, const Node *node)
{
    Surveyor *surveyor = context;
    Scope *scope = surveyor->scope;
    int result = node->kind == NODE_VARIABLE ? check_variable(run, surveyor, node)
                 : node->kind == NODE_CALL   ? check_function(run, scope, node)
                                             : 0;
    if (result >= 0)
        return 1;
    if (!surveyor->has_branches)
        return -1;
    const Error *error = error_take(run);
    if (scope->compiler->input->errors)
        compiler_warn(run, scope->compiler, node->pos, "the step fails if it comes to this: %s",
                      error->message);
    return 1;
}

static int survey_tree(Run *run, Scope *scope, const Node *node, Survey *survey)
{
    Surveyor surveyor = {.scope = scope, .survey = survey};
    TRY(node_visit(run, node, note_node, &surveyor));
    return node_visit(run, node, doubt_name, &surveyor);
}

int late_survey(Run *run, Scope *scope, const Node *node, Survey *survey)
{
    survey->sight = registry_in_sight(run, scope);
    TRY(survey_tree(run, scope, node, survey));
    /* As by getvar() or inline_epp(). */
    if (survey->reads_registered && !survey->names_registered)
        add_all_in_sight(run, survey);
    return 0;
}
