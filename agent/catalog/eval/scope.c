#include "catalog/eval/scope.h"

#include "base/suggest.h"
#include "catalog/eval/embedded.h"
#include "catalog/eval/late.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/memo.h"
#include "catalog/eval/registry.h"
#include "catalog/named.h"
#include "catalog/puppet_conf.h"
#include "facts/facts.h"

#include <ctype.h>

Scope *scope_global(Scope *scope)
{
    while (scope->outer && scope->resource->kind != RESOURCE_NODE)
        scope = scope->outer;
    return scope;
}

Scope *scope_new(Run *run, Compiler *compiler, Scope *caller, Resource *resource)
{
    Scope *scope = NEW(run, Scope);
    Blueprint *source = resource->declaration->blueprint;

    *scope = (Scope){.compiler = compiler, .source = source, .resource = resource, .caller = caller};
    scope->label = str_from(resource_label(run, resource));
    if (source->parent)
        scope->caller = scope->outer = source->parent->scope;
    else if (caller)
        scope->outer = scope_global(caller);
    return scope;
}

Binding *frame_find(const Frame *frame, Str name)
{
    return named_find(frame, &frame->index, name);
}

void frame_add(Run *run, Frame *frame, Binding binding)
{
    vec_push(run, frame, binding);
    named_index(run, frame, &frame->index);
}

static const Binding *find_in_frames(const Scope *scope, Str name)
{
    for (const Frame *frame = scope->locals.frame; frame; frame = frame->outer) {
        const Binding *binding = frame_find(frame, name);
        if (binding)
            return binding;
    }
    return NULL;
}

static int read_binding(Run *run, Compiler *compiler, const Binding *binding, Value *ret_value)
{
    if (binding->state == BINDING_FAILED)
        return compiler_fail_again(run, compiler, binding->pos, binding->name);
    if (binding->state == BINDING_PENDING)
        return error_set(run, NO_POS, "a default value uses the parameter $%.*s, which has no value yet",
                         STR_ARG(binding->name));
    if (late_is(compiler, binding->value))
        return late_read(run, compiler, binding->value, ret_value) < 0 ? -1 : 1;
    memo_note_read(compiler, binding->value);
    *ret_value = binding->value;
    return 1;
}

static Value match_group(const Scope *scope, Str name)
{
    int64_t number;

    while (scope && !scope->locals.groups)
        scope = scope->outer;
    if (!scope || !str_to_int(name, 10, &number) || (uint64_t)number >= scope->locals.groups->count)
        return UNDEF;
    return scope->locals.groups->items[number];
}

static int find_fact(Run *run, Compiler *compiler, Str name, Value *ret_value)
{
    Variables facts = facts_top_scope(compiler->site->facts);
    return facts.get(run, facts.context, name, ret_value);
}

static int find_qualified(Run *run, Compiler *compiler, Str name, Value *ret_value)
{
    if (str_starts_with(name, STR("::")))
        name = str_skip(name, 2);

    size_t split = str_find_last(name, STR("::"));
    if (split == STR_NOT_FOUND) {
        const Binding *binding = map_get(&compiler->top->variables, name);
        return binding ? read_binding(run, compiler, binding, ret_value)
                       : find_fact(run, compiler, name, ret_value);
    }

    Str class_name = str_slice(name, 0, split), leaf = str_skip(name, split + 2);

    for (const Blueprint *class = loader_loaded_class(compiler, class_name); class && class->scope;
         class = class->parent) {
        const Binding *binding = map_get(&class->scope->variables, leaf);
        if (binding || (binding = find_in_frames(class->scope, leaf)))
            return read_binding(run, compiler, binding, ret_value);
    }
    if (str_is(class_name, "settings"))
        return site_setting(run, compiler->site, leaf, ret_value);
    if (compiler_has_lost(run, compiler, class_name))
        return compiler_fail_again(run, compiler, NO_POS, name);
    return 0;
}

int scope_find(Run *run, Scope *scope, Str name, Value *ret_value)
{
    Compiler *compiler = scope->compiler;

    if (name.len > 0 && isdigit((unsigned char)name.ptr[0])) {
        *ret_value = match_group(scope, name);
        return 1;
    }
    if (str_contains(name, STR("::")))
        return find_qualified(run, compiler, name, ret_value);
    if (registry_is_meant(run, scope, name))
        return late_read_registered(run, scope, ret_value) < 0 ? -1 : 1;

    for (const Scope *level = scope; level; level = level->outer) {
        const Binding *binding = find_in_frames(level, name);
        if (binding || (binding = map_get(&level->variables, name)))
            return read_binding(run, compiler, binding, ret_value);
    }
    if (str_is(name, "caller_module_name")) {
        *ret_value = UNDEF;
        return 1;
    }
    return find_fact(run, compiler, name, ret_value);
}

int scope_has(Run *run, Scope *scope, Str name)
{
    Value value;

    if (scope_names_facts(name) || find_in_frames(scope, name))
        return 1;
    int found = scope_find(run, scope, name, &value);
    /* Every number is a match variable, once anything has matched. */
    if (found <= 0 || !isdigit((unsigned char)name.ptr[0]))
        return found;
    return match_group(scope, STR("0")).kind != VALUE_UNDEF;
}

static const char *unknown_variable_hint(Run *run, const Scope *scope, Str name)
{
    Str plain = str_starts_with(name, STR("::")) ? str_skip(name, 2) : name;
    size_t split = str_find_last(plain, STR("::"));

    if (split != STR_NOT_FOUND) {
        const Blueprint *class = loader_loaded_class(scope->compiler, str_slice(plain, 0, split));
        if (!class || !class->scope)
            return text_format(run, "; class %.*s has not been evaluated", (int)split, plain.ptr);
        scope = class->scope;
        plain = str_skip(plain, split + 2);
    }

    if (split == STR_NOT_FOUND && facts_is_hidden(run, scope->compiler->site->facts, plain))
        return "; it is a legacy fact, which needs the setting 'include_legacy_facts = true'";

    if (str_is(name, REGISTERED) && scope->source->definition->from_yaml)
        return REGISTRY_IS_EMPTY;

    Suggestion nearest = {.typed = plain};
    StrList names = scope_names(run, scope);
    FOR_EACH (known, &names)
        if (!str_equal(*known, plain))
            suggest_consider(&nearest, *known);
    return suggest_text(run, &nearest);
}

int scope_read(Run *run, Scope *scope, Str name, SourcePos pos, Value *ret_value)
{
    int found = scope_find(run, scope, name, ret_value);

    if (found != 0)
        return found < 0 ? error_place(run, pos) : 0;
    if (puppet_conf_is_on(scope->compiler->site->conf.values, "strict_variables") ||
        run->strict == STRICT_ERROR || scope->source->definition->from_yaml)
        return error_set(run, pos, "unknown variable '$%.*s'%s", STR_ARG(name),
                         unknown_variable_hint(run, scope, name));
    if (run->strict == STRICT_WARNING)
        compiler_warn(run, scope->compiler, pos, "unknown variable '$%.*s'", STR_ARG(name));
    *ret_value = UNDEF;
    return 0;
}

static int refuse_reassignment(Run *run, const Binding *binding, const Binding *earlier)
{
    error_set(run, binding->pos, "cannot reassign variable '$%.*s'", STR_ARG(binding->name));
    return earlier->pos.source ? error_note(run, earlier->pos, "it is set here") : -1;
}

int scope_bind(Run *run, Scope *scope, Binding binding)
{
    Frame *frame = scope->locals.frame;
    Str name = binding.name;

    if (str_is(name, "facts") || str_is(name, "trusted") || str_is(name, "server_facts"))
        return error_set(run, binding.pos, "cannot assign to the reserved variable '$%.*s'", STR_ARG(name));
    const Binding *earlier = frame ? frame_find(frame, name) : map_get(&scope->variables, name);
    if (earlier)
        return refuse_reassignment(run, &binding, earlier);
    if (frame) {
        frame_add(run, frame, binding);
        return 0;
    }

    if (!scope->outer && binding.pos.source) {
        Value fact;
        int is_fact = str_is(name, "environment")
                          ? 1
                          : facts_get_built_in(run, scope->compiler->site->facts, name, &fact);
        TRY(is_fact);
        if (is_fact && !facts_is_hidden(run, scope->compiler->site->facts, name))
            return error_set(run, binding.pos, "cannot reassign variable '$%.*s': it is a fact",
                             STR_ARG(name));
    }
    Binding *stored = NEW(run, Binding);
    *stored = binding;
    map_set(run, &scope->variables, name, stored);
    return 0;
}

StrList scope_names(Run *run, const Scope *scope)
{
    Map seen = {0};
    StrList names = {0};

    for (; scope; scope = scope->outer) {
        for (const Frame *frame = scope->locals.frame; frame; frame = frame->outer)
            FOR_EACH (binding, frame)
                if (!map_has(&seen, binding->name))
                    map_set(run, &seen, binding->name, binding);
        FOR_EACH (entry, &scope->variables)
            if (!map_has(&seen, entry->key))
                map_set(run, &seen, entry->key, entry->value);
    }
    FOR_EACH (entry, &seen)
        if (((const Binding *)entry->value)->state != BINDING_PENDING)
            vec_push(run, &names, entry->key);
    return names;
}

static int get_variable(Run *run, void *scope, Str name, Value *ret_value)
{
    return scope_find(run, scope, name, ret_value);
}

Variables scope_variables(Scope *scope)
{
    return (Variables){.get = get_variable, .context = scope};
}

bool scope_names_facts(Str name)
{
    return str_is(name, "facts") || str_is(name, "::facts");
}

int scope_some_facts(Run *run, Scope *scope, const Array *keys, Value *ret_facts)
{
    Hash *facts = NEW(run, Hash);

    FOR_EACH (key, keys) {
        Value value;
        if (key->kind != VALUE_STRING)
            continue;
        int found = facts_get_shown(run, scope->compiler->site->facts, key->string, &value);
        TRY(found);
        if (found)
            hash_set(run, facts, *key, value);
    }
    *ret_facts = value_hash(facts);
    return 0;
}

Setting *settings_find(const SettingList *settings, Str name)
{
    FOR_EACH (setting, settings)
        if (str_equal(setting->name, name))
            return setting;
    return NULL;
}

void settings_put(Run *run, SettingList *settings, Setting setting)
{
    Setting *present = settings_find(settings, setting.name);

    if (present)
        *present = setting;
    else
        vec_push(run, settings, setting);
}

int scope_add_defaults(Run *run, Scope *scope, Str type, const SettingList *settings)
{
    SettingList *defaults = map_get(&scope->defaults, type);

    if (!defaults) {
        defaults = NEW(run, SettingList);
        map_set(run, &scope->defaults, type, defaults);
    }
    FOR_EACH (setting, settings) {
        const Setting *earlier = settings_find(defaults, setting->name);
        if (earlier)
            return error_set(run, setting->pos, "a default for %.*s { %.*s } is already set at %s",
                             STR_ARG(type), STR_ARG(setting->name), pos_text(run, earlier->pos));
        vec_push(run, defaults, *setting);
    }
    return 0;
}

SettingList scope_defaults(Run *run, const Scope *scope, Str type)
{
    VEC(const SettingList *) levels = {0};
    SettingList merged = {0};

    for (; scope; scope = scope->caller) {
        const SettingList *defaults = map_get(&scope->defaults, type);
        if (defaults)
            vec_push(run, &levels, defaults);
    }
    while (levels.count--)
        FOR_EACH (setting, levels.items[levels.count])
            settings_put(run, &merged, *setting);
    return merged;
}

bool scope_is_default(const Scope *scope, Str type, Str name, Value value)
{
    for (; scope; scope = scope->caller) {
        const SettingList *defaults = map_get(&scope->defaults, type);
        const Setting *setting = defaults ? settings_find(defaults, name) : NULL;
        if (setting && value_identical(setting->value, value))
            return true;
    }
    return false;
}
