#include "catalog/compile.h"

#include "base/io.h"
#include "base/span.h"
#include "catalog/eval/classes.h"
#include "catalog/eval/collect.h"
#include "catalog/eval/data.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/finish.h"
#include "catalog/eval/instances.h"
#include "catalog/eval/inventory.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/scope.h"

/* How deep defined types may declare each other. */
#define GENERATIONS_MAX 1000

static int add_file(Run *run, Compiler *compiler, const char *path, NodeList *bodies)
{
    const Source *source;
    const Node *body;

    if (loader_read(run, path, &source) < 0 || loader_add_manifest(run, compiler, source, &body) < 0)
        return compiler_recover(run, compiler, NULL);
    vec_push(run, bodies, body);
    return 0;
}

static int add_code(Run *run, Compiler *compiler, const char *code, NodeList *bodies)
{
    Source *source = NEW(run, Source);
    const Node *body;

    *source = (Source){.path = COMPILE_CODE_PATH, .text = str_from(code)};
    if (loader_add_manifest(run, compiler, source, &body) < 0)
        return compiler_recover(run, compiler, NULL);
    vec_push(run, bodies, body);
    return 0;
}

/* All files are read before any is evaluated, so each can use what the others define. */
static int evaluate_manifests(Run *run, Compiler *compiler)
{
    const CompileInput *input = compiler->input;
    NodeList bodies = {0};
    TextList paths = {0};

    TRY(puppet_conf_check_supported(run, &compiler->site->conf));
    if (input->manifest && io_is_directory(input->manifest)) {
        TRY(inventory_manifests(run, input->manifest, &paths));
        if (paths.count == 0)
            return error_set(run, NO_POS, "the folder '%s' holds no .pp file", input->manifest);
    } else if (input->manifest) {
        vec_push(run, &paths, input->manifest);
    }
    FOR_EACH (path, &paths)
        TRY(add_file(run, compiler, *path, &bodies));
    if (input->code)
        TRY(add_code(run, compiler, input->code, &bodies));

    TRY(classes_evaluate_settings(run, compiler));
    const Resource *main = compiler->top->resource;
    SPAN(.kind = SPAN_CLASS, .type = main->type, .name = main->title, .class = main->title);
    FOR_EACH (body, &bodies)
        TRY(evaluate_statements(run, compiler->top, *body));
    return 0;
}

/* Having no place, each may hide a fact. */
static int bind_classifiers_parameters(Run *run, Compiler *compiler)
{
    const Classification *given = &compiler->site->classification;

    FOR_EACH (entry, &given->parameters) {
        Binding binding = {.name = entry->key.string, .value = entry->value};
        if (!str_is(binding.name, "environment") && !map_has(&compiler->top->variables, binding.name))
            TRY(scope_bind(run, compiler->top, binding));
    }
    return 0;
}

/* Those with parameters come first, so that no other can include them without. */
static int evaluate_classifiers_classes(Run *run, Scope *scope)
{
    const Classification *given = &scope->compiler->site->classification;
    ResourceList declared = {0};
    StrList bare = {0};

    FOR_EACH (entry, &given->classes) {
        ResourceTerms terms = {.pos = given->pos};
        Resource *class;
        if (entry->value.hash->count == 0) {
            vec_push(run, &bare, entry->key.string);
            continue;
        }
        TRY(declare_find_type(run, scope, STR("class"), false, given->pos, &terms.type));
        TRY(declare_settings_from_hash(run, scope, entry->value, given->pos, &terms.settings));
        TRY(classes_add(run, scope, &terms, entry->key.string, &class));
        vec_push(run, &declared, class);
    }
    FOR_EACH (class, &declared)
        TRY(classes_evaluate(run, scope->compiler, *class));
    return classes_include(run, scope, &bare, given->pos, &(ResourceList){0});
}

static int evaluate_node_and_classes(Run *run, Compiler *compiler)
{
    Scope *scope = compiler->top;

    if (classes_evaluate_node(run, compiler, &scope) < 0)
        TRY(compiler_recover(run, compiler, NULL));
    TRY(evaluate_classifiers_classes(run, scope));
    return classes_include(run, scope, &compiler->input->classes, NO_POS, &(ResourceList){0});
}

/* Evaluates the defined resources that are real by now: 1 if there were any, 0 if not, or -1. */
static int evaluate_defined_resources(Run *run, Compiler *compiler, bool is_last_round)
{
    ResourceList waiting = compiler->unevaluated, real = {0};

    compiler->unevaluated = (ResourceList){0};
    FOR_EACH (resource, &waiting)
        vec_push(run, (*resource)->declaration->is_virtual ? &compiler->unevaluated : &real, *resource);
    if (is_last_round && real.count > 0) {
        error_set(run, real.items[0]->pos, "runaway recursion: defined types are nested more than %d deep",
                  GENERATIONS_MAX);
        return compiler_trace(run, compiler, real.items[0]);
    }
    FOR_EACH (resource, &real)
        if (!(*resource)->declaration->is_removed)
            TRY(classes_evaluate(run, compiler, *resource));
    return real.count > 0;
}

/* Collectors and defined resources can each give the other more to do. */
static int evaluate_generators(Run *run, Compiler *compiler)
{
    for (size_t round = 0;; round++) {
        int collected = collect_all(run, compiler);
        TRY(collected);
        int evaluated = evaluate_defined_resources(run, compiler, round >= GENERATIONS_MAX);
        TRY(evaluated);
        if (!collected && !evaluated)
            return 0;
    }
}

int compile_catalog(Run *run, Site *site, const CompileInput *input, Catalog **ret_catalog)
{
    Compiler *compiler = NEW(run, Compiler);
    /* A Deferred that is called at its step's turn uses the compiler after the caller has returned. */
    CompileInput *kept = NEW(run, CompileInput);

    *kept = *input;
    compiler->site = site;
    compiler->input = kept;
    compiler->is_interruptible = input->is_interruptible;
    loader_open(run, compiler);
    TRY(classes_open_main(run, compiler));
    data_serve_compile(compiler);
    TRY(bind_classifiers_parameters(run, compiler));
    TRY(evaluate_manifests(run, compiler));
    TRY(evaluate_node_and_classes(run, compiler));
    if (input->tried_type.len > 0)
        TRY(instances_try(run, compiler));
    TRY(evaluate_generators(run, compiler));
    compiler->is_interruptible = false;
    return finish_catalog(run, compiler, ret_catalog);
}
