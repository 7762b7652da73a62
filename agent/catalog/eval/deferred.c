#include "catalog/eval/deferred.h"

#include "catalog/eval/call.h"
#include "catalog/eval/late.h"
#include "lang/object.h"

/* A name such as '$facts' digs in that variable. */
static int call_deferred(Run *run, Compiler *compiler, Value deferred, SourcePos pos, Value *ret_value)
{
    size_t resource_count = compiler->catalog.resources.count;
    Str name = hash_get_text(deferred.hash, "name")->string;
    Array arguments = {0};
    Value given, variable;

    arena_safe_point(run);
    object_attribute(deferred, STR("arguments"), &given);
    TRY(deferred_resolve(run, compiler, given, pos, &given));
    if (str_starts_with(name, STR("$"))) {
        TRY(scope_read(run, compiler->top, str_skip(name, 1), pos, &variable));
        vec_push(run, &arguments, variable);
        name = STR("dig");
    }
    if (given.kind == VALUE_ARRAY)
        FOR_EACH (argument, given.array)
            vec_push(run, &arguments, *argument);

    TRY(call_by_name(run, compiler->top, name, &arguments, NULL, pos, ret_value));
    if (compiler->catalog.resources.count > resource_count)
        return error_set(run, pos, "the deferred function '%.*s' cannot declare resources", STR_ARG(name));
    return 0;
}

int deferred_resolve(Run *run, Compiler *compiler, Value value, SourcePos pos, Value *ret_value)
{
    Value part;

    TRY(run_check_stack(run, pos));
    if (late_is(compiler, value)) {
        TRY(late_resolve(run, compiler, value, &value));
        if (!value_holds(value, VALUE_DEFERRED)) {
            *ret_value = value;
            return 0;
        }
    }
    if (value.kind == VALUE_DEFERRED)
        return call_deferred(run, compiler, value, pos, ret_value);

    if (value.kind == VALUE_SENSITIVE) {
        TRY(deferred_resolve(run, compiler, *value.sensitive, pos, &part));
        value = value_sensitive(run, value_unwrap(part));
    } else if (value.kind == VALUE_ARRAY) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, value.array) {
            TRY(deferred_resolve(run, compiler, *item, pos, &part));
            vec_push(run, items, part);
        }
        value = value_array(items);
    } else if (value.kind == VALUE_HASH) {
        Hash *entries = NEW(run, Hash);
        FOR_EACH (entry, value.hash) {
            TRY(deferred_resolve(run, compiler, entry->value, pos, &part));
            hash_set(run, entries, entry->key, part);
        }
        value = value_hash(entries);
    }
    *ret_value = value;
    return 0;
}

static int resolve_attributes(Run *run, Compiler *compiler, Resource *resource)
{
    FOR_EACH (attribute, &resource->attributes) {
        if (!value_holds(attribute->value, VALUE_DEFERRED) || late_holds(run, compiler, attribute->value) ||
            deferred_resolve(run, compiler, attribute->value, attribute->pos, &attribute->value) == 0)
            continue;
        error_wrap(run, attribute->pos, "%s: %.*s", resource_label(run, resource), STR_ARG(attribute->name));
        TRY(compiler_recover(run, compiler, resource));
        attribute->value = UNDEF;
    }
    return 0;
}

int deferred_resolve_catalog(Run *run, Compiler *compiler)
{
    ResourceList resources = compiler->catalog.resources;

    FOR_EACH (resource, &resources)
        if (!(*resource)->declaration->is_virtual)
            TRY(resolve_attributes(run, compiler, *resource));
    return 0;
}
