#include "catalog/eval/declare.h"

#include "catalog/eval/classes.h"
#include "catalog/eval/evaluate.h"
#include "catalog/eval/instances.h"
#include "catalog/eval/late.h"
#include "catalog/eval/loader.h"
#include "catalog/eval/parameters.h"
#include "catalog/shared.h"
#include "lang/extend.h"
#include "lang/format.h"

/* One body of a resource expression, evaluated. */
typedef struct Body {
    const Array *titles;
    SettingList settings;
    SourcePos pos;
} Body;
typedef VEC(Body) BodyList;

int declare_tags(Run *run, Resource *resource, Value tags, SourcePos pos)
{
    const Array *flat = value_flatten(run, tags);

    FOR_EACH (tag, flat) {
        Str text = STR("undef");
        if (tag->kind != VALUE_UNDEF)
            TRY(format_text(run, *tag, &text));
        else if (!value_is_undef_symbol(*tag))
            continue;
        if (!tags_add(run, &resource->tags, text))
            return error_set(run, pos, "'%.*s' is not a valid tag", STR_ARG(text));
    }
    return 0;
}

void declare_inherit_tags(Run *run, StrList *tags, const StrList *from)
{
    StrList own = *tags;

    FOR_EACH (tag, from)
        if (!str_list_has(&own, *tag))
            vec_push(run, tags, *tag);
}

void declare_take_scope_tags(Run *run, Resource *resource)
{
    Declaration *declaration = resource->declaration;

    if (declaration->scope && !declaration->has_scope_tags)
        declare_inherit_tags(run, &resource->tags, &declaration->scope->resource->tags);
    declaration->has_scope_tags = true;
}

const Resource *declare_tag_source(const Resource *resource)
{
    return resource->declaration->scope ? resource->declaration->scope->resource : NULL;
}

bool declare_has_tag(const Resource *resource, Str tag)
{
    while (resource && !str_list_has(&resource->tags, tag))
        resource = declare_tag_source(resource);
    return resource != NULL;
}

void declare_note_include(Run *run, Resource *includer, Resource *included)
{
    Str label = str_from(resource_label(run, included));

    if (includer == included || map_has(&includer->declaration->included, label))
        return;
    map_set(run, &includer->declaration->included, label, included);
    vec_push(run, &includer->includes, included);
    if (included->kind == RESOURCE_CLASS && included->declaration->scope)
        included->declaration->scope->compiler->sight.owner = NULL;
}

const Resource *declare_consult(Run *run, Compiler *compiler, const Reference *reference)
{
    Resource *resource = catalog_find(run, &compiler->catalog, reference->type, reference->title);

    if (resource && (resource->kind == RESOURCE_PLAIN || resource->kind == RESOURCE_DEFINED))
        declare_note_include(run, compiler->current, resource);
    return resource;
}

int declare_check_attribute(Run *run, const Resource *resource, Str name, SourcePos pos)
{
    const TypeSchema *schema = resource->declaration->type->schema;

    if (!schema) {
        const Blueprint *blueprint = resource->declaration->blueprint;
        if (map_has(&blueprint->parameters, name) || str_is(name, "name") ||
            schema_param(&metaparameters, name))
            return 0;
        return parameters_refuse(run, &blueprint->definition->parameters, name,
                                 str_from(resource_label(run, resource)), pos);
    }

    const ParamSpec *spec = schema_param(schema, name);
    if (spec && (!(spec->flags & PARAM_YAML_ONLY) || resource->from_yaml))
        return 0;
    const Compiler *compiler = resource->declaration->scope->compiler;
    int added = resource->from_yaml || !compiler->input->module_has_attribute
                    ? 0
                    : compiler->input->module_has_attribute(run, compiler->site, schema, name);
    if (added != 0)
        return added < 0 ? error_wrap(run, pos, "%s: cannot tell whether its module has the attribute '%.*s'",
                                      resource_label(run, resource), STR_ARG(name))
                         : 0;
    if (spec)
        error_set(run, pos, "the attribute '%.*s' exists only in YAML classes", STR_ARG(name));
    else
        schema_refuse_param(run, schema, name, pos);
    return error_wrap(run, pos, "%s", resource_label(run, resource));
}

static int apply_setting(Run *run, Resource *resource, const Setting *setting)
{
    Declaration *declaration = resource->declaration;

    resource_set(run, resource, setting->name, setting->value, setting->pos);
    if (setting->source != declaration->scope->source || map_has(&declaration->setters, setting->name))
        map_set(run, &declaration->setters, setting->name, setting->source);
    return str_is(setting->name, "tag") ? declare_tags(run, resource, setting->value, setting->pos) : 0;
}

static int fill_resource(Run *run, Scope *scope, const ResourceTerms *terms, Resource *resource)
{
    FOR_EACH (setting, &terms->settings)
        TRY(apply_setting(run, resource, setting));
    tags_add(run, &resource->tags, resource->type);
    if (scope && resource->declaration->title.kind == VALUE_STRING)
        tags_add(run, &resource->tags, resource->title);

    SettingList defaults = scope_defaults(run, scope, resource->type);
    FOR_EACH (setting, &defaults)
        if (!settings_find(&terms->settings, setting->name))
            TRY(apply_setting(run, resource, setting));

    if (resource->kind != RESOURCE_CLASS && value_is_true(resource_get(resource, "stage")))
        return error_set(run, resource->pos, "%s: only a class can set 'stage'",
                         resource_label(run, resource));
    size_t written = resource->attributes.count;
    if (resource_parse_title(run, resource) < 0)
        return error_wrap(run, resource->pos, "%s", resource_label(run, resource));
    for (size_t i = written; i < resource->attributes.count; i++)
        map_set(run, &resource->declaration->setters, resource->attributes.items[i].name, NULL);
    return 0;
}

static void enlist(Run *run, Compiler *compiler, Scope *scope, Resource *resource)
{
    ResourceList *of_type = map_get(&compiler->by_type, resource->type);

    if (!of_type) {
        of_type = NEW(run, ResourceList);
        map_set(run, &compiler->by_type, resource->type, of_type);
    }
    vec_push(run, of_type, resource);
    if (resource->kind == RESOURCE_DEFINED)
        vec_push(run, &compiler->unevaluated, resource);
    if (resource->declaration->is_step)
        vec_push(run, &scope->resource->declaration->steps, resource);
    if (resource->kind == RESOURCE_CLASS || resource->kind == RESOURCE_STAGE)
        return;
    classes_contain(run, scope->resource, resource);
    if (scope->resource != compiler->current)
        declare_note_include(run, compiler->current, resource);
}

int declare_add(Run *run, Compiler *compiler, Scope *scope, const ResourceTerms *terms, Value title,
                Resource **ret_resource)
{
    const DeclaredType *type = terms->type;
    Resource *resource = NEW(run, Resource);

    if (compiler->catalog.resources.count == RESOURCES_MAX)
        return error_set(run, terms->pos, "runaway manifest: it declares more than %d resources",
                         RESOURCES_MAX);
    *resource = (Resource){.type = type->name,
                           .kind = type->kind,
                           .schema = type->kind == RESOURCE_PLAIN ? type->schema : NULL,
                           .pos = terms->pos,
                           .was_virtual = terms->is_virtual,
                           .from_yaml = terms->is_step || instances_is_yaml(type),
                           .sandbox = terms->sandbox,
                           .declaration = NEW(run, Declaration)};
    *resource->declaration = (Declaration){.type = type,
                                           .blueprint = type->define,
                                           .title = title,
                                           .scope = scope,
                                           .cause = compiler->current,
                                           .line = terms->line,
                                           .is_virtual = terms->is_virtual,
                                           .is_exported = terms->is_exported,
                                           .is_step = terms->is_step};
    if (terms->is_step)
        resource->folders = &scope->source->definition->folders;
    if (resource->sandbox.len == 0 && type->define)
        resource->sandbox = type->define->definition->sandbox;
    if (scope && resource->sandbox.len == 0 && type->kind != RESOURCE_CLASS)
        resource->sandbox = scope->resource->sandbox;

    TRY(format_text(run, title, &resource->title));
    TRY(fill_resource(run, scope, terms, resource));
    if (shared_declare(run, &compiler->catalog, resource) < 0)
        return terms->is_step ? instances_explain_duplicate(run, &compiler->catalog, resource) : -1;
    if (scope)
        enlist(run, compiler, scope, resource);
    *ret_resource = resource;
    return 0;
}

static int check_title(Run *run, Value title, SourcePos pos)
{
    if (title.kind == VALUE_UNDEF)
        return error_set(run, pos, "the title is missing: it is undef");
    if (title.kind != VALUE_STRING)
        return error_set(run, pos, "a title must be a String, not %s", value_kind_name(title));
    return title.string.len > 0 ? 0 : error_set(run, pos, "a title cannot be the empty string");
}

int declare_resource(Run *run, Scope *scope, const ResourceTerms *terms, Value title, Value *ret_reference)
{
    Resource *resource;

    bool is_scalar = title.kind == VALUE_INTEGER || title.kind == VALUE_FLOAT || title.kind == VALUE_BOOLEAN;
    if (!is_scalar || !terms->takes_any_scalar || terms->type->kind == RESOURCE_CLASS)
        TRY(check_title(run, title, terms->pos));
    if (terms->type->kind == RESOURCE_CLASS) {
        if (terms->is_virtual)
            return error_set(run, terms->pos, "a class cannot be virtual");
        TRY(classes_declare(run, scope, terms, title.string));
        title.string = loader_plain_name(run, title.string);
    } else {
        bool is_yaml_type = instances_is_yaml(terms->type);
        if (is_yaml_type)
            TRY(instances_check_nesting(run, scope->compiler, terms->type, title, terms->pos));
        TRY(declare_add(run, scope->compiler, scope, terms, title, &resource));
        /* Its steps take the place of this one. In a manifest it waits for overrides, as in Puppet. */
        if (is_yaml_type && terms->is_step)
            TRY(classes_evaluate(run, scope->compiler, resource));
        title = value_string(resource->title);
    }
    *ret_reference = value_reference(run, terms->type->name, title.string);
    return 0;
}

static bool is_flat(const Array *array)
{
    FOR_EACH (item, array)
        if (item->kind == VALUE_ARRAY)
            return false;
    return true;
}

static int add_setting(Run *run, SettingList *settings, Setting setting)
{
    if (settings_find(settings, setting.name))
        return error_set(run, setting.pos, "the attribute '%.*s' is set twice", STR_ARG(setting.name));

    /* Arrows add to these two arrays in place, so each setting needs its own. */
    if (setting.value.kind == VALUE_ARRAY &&
        (str_is(setting.name, "before") || str_is(setting.name, "notify")))
        setting.value = value_array(is_flat(setting.value.array) ? array_borrowed(run, setting.value.array)
                                                                 : value_flatten(run, setting.value));
    setting.value = value_for_older_ruby(run, setting.value);
    vec_push(run, settings, setting);
    return 0;
}

int declare_settings_from_hash(Run *run, Scope *scope, Value hash, SourcePos pos, SettingList *settings)
{
    if (hash.kind != VALUE_HASH)
        return error_set(run, pos, "expected a Hash of attributes, got %s", value_kind_name(hash));
    FOR_EACH (entry, hash.hash) {
        if (entry->key.kind != VALUE_STRING)
            return error_set(run, pos, "an attribute's name must be a String, not %s",
                             value_kind_name(entry->key));
        TRY(add_setting(run, settings, (Setting){entry->key.string, entry->value, pos, scope->source}));
    }
    return 0;
}

int declare_settings(Run *run, Scope *scope, const OperationList *operations, SettingList *settings)
{
    FOR_EACH (operation, operations) {
        Setting setting = {operation->name, UNDEF, operation->pos, scope->source, operation->appends};

        TRY(late_evaluate_attribute(run, scope, operation, &setting.value));
        TRY(operation->is_splat ? declare_settings_from_hash(run, scope, setting.value, setting.pos, settings)
                                : add_setting(run, settings, setting));
    }
    return 0;
}

int declare_find_type(Run *run, Scope *scope, Str name, bool for_yaml, SourcePos pos,
                      const DeclaredType **ret_type)
{
    if (!str_equal_fold(name, STR("class")))
        return loader_need_type(run, scope->compiler, name, for_yaml, pos, ret_type);
    *ret_type = &class_type;
    return 0;
}

/* The type that `file`, `File` or `Resource[$name]` stands for. */
static int evaluate_type_name(Run *run, Scope *scope, const Node *node, Str *ret_name)
{
    Value value;

    TRY(evaluate(run, scope, node, &value));
    if (node->kind == NODE_BARE_WORD) {
        *ret_name = value.string;
        return 0;
    }
    const Node *base = node->kind == NODE_ACCESS ? node->access.target : node;
    if (base->kind == NODE_TYPE_NAME && value.kind == VALUE_TYPE &&
        datatype_is_resource(value.type, ret_name) && ret_name->len > 0)
        return 0;
    return error_set(run, node->pos, "expected a resource type, got %s", format_for_message(run, value));
}

static int evaluate_body(Run *run, Scope *scope, const ResourceBody *written, Hash *seen, Body *body)
{
    Value titles;

    TRY(evaluate(run, scope, written->title, &titles));
    body->titles = evaluate_items(run, titles);
    FOR_EACH (title, body->titles) {
        if (title->kind != VALUE_DEFAULT)
            TRY(check_title(run, *title, written->title->pos));
        if (hash_get(seen, *title))
            return error_set(run, written->title->pos,
                             "the title %s is used twice in this resource expression",
                             format_for_message(run, *title));
        hash_set(run, seen, *title, UNDEF);
    }
    return declare_settings(run, scope, &written->attributes, &body->settings);
}

static SettingList default_body(const BodyList *bodies)
{
    FOR_EACH (body, bodies)
        FOR_EACH (title, body->titles)
            if (title->kind == VALUE_DEFAULT)
                return body->settings;
    return (SettingList){0};
}

static int declare_bodies(Run *run, Scope *scope, ResourceTerms terms, const BodyList *bodies,
                          Array *references)
{
    SettingList shared = default_body(bodies);

    FOR_EACH (body, bodies) {
        terms.pos = body->pos;
        terms.settings = (SettingList){0};
        FOR_EACH (setting, &shared)
            vec_push(run, &terms.settings, *setting);
        FOR_EACH (setting, &body->settings)
            settings_put(run, &terms.settings, *setting);

        FOR_EACH (title, body->titles) {
            Value reference;
            if (title->kind == VALUE_DEFAULT)
                continue;
            TRY(declare_resource(run, scope, &terms, *title, &reference));
            vec_push(run, references, reference);
        }
    }
    return 0;
}

static int declare_all(Run *run, Scope *scope, const Node *node, Hash *titles, Array *references)
{
    const ResourceDeclaration *written = node->resource;
    ResourceTerms terms = {.line = MAX_OF(node->pos.line, 1),
                           .is_virtual = written->form != FORM_REGULAR,
                           .is_exported = written->form == FORM_EXPORTED,
                           .is_step = written->from_yaml,
                           .sandbox = written->sandbox};
    BodyList bodies = {.items = NEW_ARRAY(run, Body, written->bodies.count),
                       .capacity = written->bodies.count};
    Str type_name;

    if (terms.is_exported) {
        TRY(compiler_check_unshared(run, scope->compiler, node->pos, "exporting resources (@@)"));
        compiler_warn(run, scope->compiler, node->pos, "without 'storeconfigs', this export is ignored");
    }
    TRY(evaluate_type_name(run, scope, written->type, &type_name));
    FOR_EACH (item, &written->bodies) {
        Body body = {.pos = written->bodies.count == 1 ? node->pos : item->pos};
        TRY(evaluate_body(run, scope, item, titles, &body));
        vec_push(run, &bodies, body);
    }
    TRY(declare_find_type(run, scope, type_name, written->from_yaml, written->type->pos, &terms.type));
    return declare_bodies(run, scope, terms, &bodies, references);
}

int declare_expression(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Array *references = NEW(run, Array);
    Hash titles = {0};

    if (declare_all(run, scope, node, &titles, references) < 0) {
        FOR_EACH (title, &titles)
            if (title->key.kind == VALUE_STRING)
                compiler_lose(run, scope->compiler, title->key.string);
        return -1;
    }
    *ret_value = value_array(references);
    return 0;
}

static int set_defaults(Run *run, Scope *scope, const Node *node, Str type)
{
    SettingList settings = {0};

    if (str_is(type, "Class"))
        return error_set(run, node->pos, "classes cannot have resource defaults");
    TRY(declare_settings(run, scope, &node->amendment.attributes, &settings));
    return scope_add_defaults(run, scope, type, &settings);
}

static bool may_override(const Blueprint *source, const Blueprint *original)
{
    for (; source; source = source->parent)
        if (source->may_override || source->parent == original)
            return true;
    return false;
}

static int merge_setting(Run *run, Resource *resource, Setting setting)
{
    const Declaration *declaration = resource->declaration;
    const Attribute *present = resource_attribute(resource, str_c(run, setting.name));
    const Blueprint *setter = map_has(&declaration->setters, setting.name)
                                  ? map_get(&declaration->setters, setting.name)
                                  : declaration->scope->source;

    /* What has no setter came from the title. */
    if (!present || !setter)
        return apply_setting(run, resource, &setting);
    /* Puppet cannot tell such an override from the default itself, and so ignores it. */
    if (scope_is_default(declaration->scope, resource->type, setting.name, setting.value))
        return 0;
    if (!may_override(setting.source, setter) &&
        !(setting.source == setter &&
          scope_is_default(declaration->scope, resource->type, setting.name, present->value)))
        return error_set(run, setting.pos, "'%.*s' is already set on %s at %s; only a subclass can change it",
                         STR_ARG(setting.name), resource_label(run, resource), pos_text(run, present->pos));

    if (setting.appends) {
        Value before = present->value;
        const Array *base =
            before.kind == VALUE_ARRAY && is_flat(before.array) ? before.array : evaluate_items(run, before);
        setting.value = value_array(array_extended(run, base, evaluate_items(run, setting.value)));
    }
    return apply_setting(run, resource, &setting);
}

int declare_merge(Run *run, Compiler *compiler, Resource *resource, const Override *override)
{
    const Scope *scope = resource->declaration->scope;

    if (!scope || (override->source != scope->source && !may_override(override->source, scope->source)))
        return error_set(run, override->pos, "only a subclass of the class that declares %s can override it",
                         resource_label(run, resource));
    if (resource->declaration->evaluated) {
        error_set(run, override->pos, "%s has been evaluated already, without this override",
                  resource_label(run, resource));
        TRY(compiler_be_strict(run, compiler));
    }
    FOR_EACH (setting, &override->settings)
        TRY(merge_setting(run, resource, *setting));
    return 0;
}

int declare_amendment(Run *run, Scope *scope, const Node *node, Value *ret_value)
{
    Compiler *compiler = scope->compiler;
    SettingList settings = {0};
    Str type;

    TRY(evaluate(run, scope, node->amendment.target, ret_value));
    if (ret_value->kind == VALUE_TYPE && datatype_is_resource(ret_value->type, &type) && type.len > 0)
        return set_defaults(run, scope, node, type);
    TRY(declare_settings(run, scope, &node->amendment.attributes, &settings));

    const Array *targets = evaluate_items(run, *ret_value);
    FOR_EACH (target, targets) {
        if (target->kind != VALUE_REFERENCE || str_is(target->reference->type, "Class"))
            return error_set(run, node->pos, "only a resource can be overridden, not %s",
                             format_for_message(run, *target));

        Override *override = NEW(run, Override);
        *override = (Override){*target->reference, settings, scope->source, node->pos};
        Resource *resource =
            catalog_find(run, &compiler->catalog, override->target.type, override->target.title);
        if (resource)
            TRY(declare_merge(run, compiler, resource, override));
        else
            vec_push(run, &compiler->overrides, override);
    }
    return 0;
}
