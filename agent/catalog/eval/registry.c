#include "catalog/eval/registry.h"

#include "base/suggest.h"
#include "sys/spawn.h"

#include <ctype.h>

static const char *const fields[] = {"stdout", "stderr", "status", "ran"};

static bool is_name(Str name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!isalnum((unsigned char)name.ptr[i]) && name.ptr[i] != '_' && name.ptr[i] != '-')
            return false;
    return name.len > 0 && (isalpha((unsigned char)name.ptr[0]) || name.ptr[0] == '_');
}

static bool has_own_variable(const Scope *scope)
{
    for (const Frame *frame = scope->locals.frame; frame; frame = frame->outer)
        if (frame_find(frame, STR(REGISTERED)))
            return true;
    return map_has(&scope->variables, STR(REGISTERED));
}

static int refuse_second(Run *run, const Registration *first, SourcePos pos)
{
    if (first->pos.source == pos.source && first->pos.line == pos.line && first->pos.column == pos.column)
        return error_set(run, pos,
                         "the name '%.*s' is registered twice, since this step is repeated; give each a name "
                         "of its own, as in \"%.*s_%%{item}\"",
                         STR_ARG(first->name), STR_ARG(first->name));
    error_set(run, pos, "the name '%.*s' is registered twice", STR_ARG(first->name));
    return error_note(run, first->pos, "it is first registered here");
}

int registry_add(Run *run, Scope *scope, Str name, SourcePos pos, Resource *step)
{
    if (!is_name(name))
        return error_set(run, pos,
                         "'%.*s' cannot be registered: start a name with a letter, then use letters, digits, "
                         "'_' and '-'",
                         STR_ARG(name));
    if (has_own_variable(scope))
        return error_set(run, pos, "'register' cannot be used beside a parameter named '" REGISTERED "'");
    Map *own = &scope->resource->declaration->registered;
    const Registration *first = map_get(own, name);
    if (first && !step)
        return 0;
    if (first && first->step)
        return refuse_second(run, first, pos);

    Registration *registration = NEW(run, Registration);
    *registration = (Registration){
        .name = name, .pos = pos, .step = step, .state = step ? REGISTRATION_PENDING : REGISTRATION_NOT_RUN};
    map_set(run, own, name, registration);
    if (step)
        step->registration = registration;
    scope->compiler->has_registered = true;
    scope->compiler->sight.owner = NULL;
    return 0;
}

void registry_lose(Run *run, Scope *scope, Str name)
{
    Map *own = &scope->resource->declaration->registered;
    if (map_has(own, name))
        return;
    Registration *registration = NEW(run, Registration);
    registration->name = name;
    map_set(run, own, name, registration);
    scope->compiler->has_registered = true;
    scope->compiler->sight.owner = NULL;
}

Map registry_in_sight(Run *run, const Scope *scope)
{
    const Map *own = &scope->resource->declaration->registered;
    Compiler *compiler = scope->compiler;
    Map sight = {0}, owners = {0};
    if (compiler->sight.owner == scope->resource)
        return compiler->sight.names;
    map_set(run, &owners, scope->label, scope->resource);
    for (size_t i = 0; i < owners.count; i++) {
        const Resource *owner = owners.items[i].value;
        FOR_EACH (entry, &owner->declaration->registered)
            if (i == 0 || !map_has(own, entry->key))
                map_set(run, &sight, entry->key, map_has(&sight, entry->key) ? NULL : entry->value);
        FOR_EACH (included, &owner->includes)
            if ((*included)->kind == RESOURCE_CLASS)
                map_set(run, &owners, str_from(resource_label(run, *included)), *included);
    }
    compiler->sight.owner = scope->resource;
    return compiler->sight.names = sight;
}

bool registry_may_be_meant(const Scope *scope, Str variable)
{
    return str_is(variable, REGISTERED) && scope->source->definition->from_yaml && !has_own_variable(scope);
}

bool registry_is_meant(Run *run, const Scope *scope, Str variable)
{
    return scope->compiler->has_registered && registry_may_be_meant(scope, variable) &&
           (scope->resource->declaration->registered.count > 0 || registry_in_sight(run, scope).count > 0);
}

int registry_find(Run *run, const Map *sight, Str name, SourcePos pos, Registration **ret_registration)
{
    if ((*ret_registration = map_get(sight, name)))
        return 0;
    if (map_has(sight, name))
        return error_set(run, pos, "two of the included classes register the name '%.*s'; rename one",
                         STR_ARG(name));
    Suggestion nearest = {.typed = name};
    FOR_EACH (entry, sight)
        suggest_consider(&nearest, entry->key);
    return error_set(run, pos, "no step before this one registers the name '%.*s'%s", STR_ARG(name),
                     suggest_text(run, &nearest));
}

int registry_check_field(Run *run, Str field, SourcePos pos)
{
    Suggestion nearest = {.typed = field};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (str_is(field, fields[i]))
            return 0;
        suggest_consider(&nearest, str_from(fields[i]));
    }
    return error_set(run, pos, "a registered value has stdout, stderr, status and ran, and no '%.*s'%s",
                     STR_ARG(field), suggest_text(run, &nearest));
}

bool registry_is_output(Str field)
{
    return str_is(field, "stdout") || str_is(field, "stderr");
}

struct RegistryView {
    const Map *sight;
    Hash *names;
};

static Hash *new_watched_hash(Run *run)
{
    Hash *hash = NEW(run, Hash);
    hash->missed = NEW(run, MissedKeys);
    hash->missed->run = run;
    return hash;
}

static Value fields_of(Run *run, const Registration *registration)
{
    Hash *hash = new_watched_hash(run);
    bool ran = registration->state == REGISTRATION_RAN;
    if (ran)
        hash_set_text(run, hash, "stdout", value_string(registration->out));
    if (ran && !registration->err_is_cut)
        hash_set_text(run, hash, "stderr", value_string(registration->err));
    if (ran)
        hash_set_text(run, hash, "status", value_integer(registration->status));
    hash_set_text(run, hash, "ran", value_boolean(ran));
    return value_hash(hash);
}

RegistryView *registry_view(Run *run, const Map *sight)
{
    RegistryView *view = NEW(run, RegistryView);
    *view = (RegistryView){.sight = sight, .names = new_watched_hash(run)};
    FOR_EACH (entry, sight) {
        const Registration *one = entry->value;
        if (one && (one->state == REGISTRATION_RAN || one->state == REGISTRATION_NOT_RUN))
            hash_set(run, view->names, value_string(entry->key), fields_of(run, one));
    }
    return view;
}

Value registry_view_value(const RegistryView *view)
{
    return value_hash(view->names);
}

int registry_refuse_lacking(Run *run, const Registration *registration, SourcePos pos)
{
    if (registration->step)
        return error_set(run, pos, "'%.*s' has no value, since %s has not run", STR_ARG(registration->name),
                         resource_label(run, registration->step));
    error_set(run, pos,
              "'%.*s' has no value, since its step is left out; give this one "
              "\"when: $" REGISTERED "['%.*s']['ran']\"",
              STR_ARG(registration->name), STR_ARG(registration->name));
    return error_note(run, registration->pos, "it is registered here");
}

int registry_view_check(Run *run, const RegistryView *view, SourcePos pos, const Registration **ret_lacking)
{
    Registration *lacking = NULL;
    FOR_EACH (name, &view->names->missed->keys)
        TRY(registry_find(run, view->sight, name->key.string, pos, &lacking));
    FOR_EACH (entry, view->names) {
        Registration *one = map_get(view->sight, entry->key.string);
        FOR_EACH (field, &entry->value.hash->missed->keys) {
            TRY(registry_check_field(run, field->key.string, pos));
            if (one->state == REGISTRATION_RAN)
                return error_set(run, pos, "the stderr of '%.*s' is more than the %zu KiB that are kept",
                                 STR_ARG(one->name), SPAWN_OUTPUT_MAX / KIB);
            lacking = one;
        }
    }
    if (!lacking)
        return 0;
    *ret_lacking = lacking;
    return registry_refuse_lacking(run, lacking, pos);
}
