#include "catalog/eval/instances.h"

#include "catalog/eval/classes.h"
#include "catalog/eval/declare.h"
#include "catalog/eval/loader.h"

bool instances_is_yaml(const DeclaredType *type)
{
    return type->define && type->define->definition->from_yaml;
}

int instances_check_nesting(Run *run, Compiler *compiler, const DeclaredType *type, Value title,
                            SourcePos pos)
{
    Str name = type->define->name, every_instance = str_concat(run, name, STR("[]"));
    size_t depth = 0;
    bool recurses = false, repeats = false;

    for (const Resource *outer = compiler->current; outer && outer->kind == RESOURCE_DEFINED;
         outer = outer->declaration->cause) {
        depth++;
        recurses |= str_equal(outer->type, type->name);
        repeats |= str_equal(outer->type, type->name) && value_identical(outer->declaration->title, title);
    }
    /* `agent check` goes on after an error, and a type that uses itself twice doubles at each level. */
    if (depth > 0 && map_has(&compiler->lost_titles, every_instance))
        return compiler_fail_again(run, compiler, pos, name);
    bool swells = recurses && title.kind == VALUE_STRING && title.string.len > INSTANCES_TITLE_MAX;
    if (!repeats && !swells && depth < INSTANCES_DEPTH_MAX)
        return 0;
    compiler_lose(run, compiler, every_instance);
    if (swells)
        return error_set(run, pos,
                         "endless recursion: the type '%.*s' uses itself with a title of more than %d bytes",
                         STR_ARG(name), INSTANCES_TITLE_MAX);
    if (repeats)
        return error_set(run, pos, "endless recursion: the type '%.*s' uses itself with the same title",
                         STR_ARG(name));
    return error_set(run, pos,
                     "endless recursion: the type '%.*s' is nested more than %d deep; end it with a 'when'",
                     STR_ARG(name), INSTANCES_DEPTH_MAX);
}

int instances_explain_duplicate(Run *run, const Catalog *catalog, const Resource *step)
{
    const Resource *other = catalog_find(run, catalog, step->type, step->title);
    const Resource *instance = step->declaration->scope->resource;
    if (!other || !other->declaration->is_step || instance->kind != RESOURCE_DEFINED)
        return -1;
    const Resource *earlier = other->declaration->scope->resource;
    if (earlier == instance || !str_equal(earlier->type, instance->type))
        return -1;
    return error_note(run, earlier->pos,
                      step->kind == RESOURCE_CLASS
                          ? "%s has this step too; name the class under the type's 'include' instead"
                          : "%s has this step too; put %%{title} in its title, or move it to a class that "
                            "the type includes",
                      resource_label(run, earlier));
}

int instances_try(Run *run, Compiler *compiler)
{
    ResourceTerms terms = {0};
    Resource *instance;

    TRY(loader_need_type(run, compiler, compiler->input->tried_type, true, NO_POS, &terms.type));
    if (!instances_is_yaml(terms.type))
        return 0;
    TRY(declare_add(run, compiler, compiler->top, &terms, value_text("..."), &instance));
    return classes_evaluate(run, compiler, instance);
}

bool instances_is_tried(const Scope *scope)
{
    return scope->compiler->input->tried_type.len > 0 && scope->resource->kind == RESOURCE_DEFINED &&
           !scope->resource->pos.source;
}
