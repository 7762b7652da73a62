#include "types/module/module_type.h"

#include "lang/modules.h"
#include "types/command.h"
#include "types/deputy.h"
#include "types/module/services.h"
#include "types/params.h"
#include "types/preview.h"
#include "types/registry.h"

typedef struct ModuleType {
    ResourceType type; /* First, so that a resource's schema leads here. */
    RubyHelper *ruby;
    const ResourceType *built_in; /* The type that this one stands in for, to run a module's provider. */
    const char *file;             /* The type's, until validation has found its provider's. */
    Map hooks;                    /* By title, once the resource is validated. */
} ModuleType;

/* What a resource's object has of the methods that few have. */
typedef struct Hooks {
    bool generates, generates_ahead, expands;
} Hooks;

static Hooks hooks_of(const Resource *resource)
{
    const Hooks *hooks = map_get(&((const ModuleType *)resource->schema)->hooks, resource->title);
    return hooks ? *hooks : (Hooks){0};
}

static const RubyService *const step_services[] = {module_catalog_services, module_file_services,
                                                   module_ini_services, NULL};

static int new_command(Run *run, void *context, Command *ret_command)
{
    TypeCall *call = context;
    /* The command may change the file. */
    call->known = NULL;
    return step_command(run, call->step, ret_command);
}

static int ask_type(Run *run, const ModuleType *type, TypeCall *call, RubyRequest request, Value *ret_answer)
{
    request.file = type->file;
    request.services = step_services;
    request.context = call;
    request.new_command = new_command;
    request.runs_provider = true;
    return ruby_request(run, type->ruby, &request, ret_answer);
}

/* For a method of helper/agent/step.rb. The helper knows a resource by its number, once it is validated. */
static RubyRequest step_request(Run *run, const Step *step, const char *method, const char *answer_shape)
{
    return (RubyRequest){.name = method,
                         .arguments = TUPLE(run, value_integer((int64_t)step->resource->index),
                                            value_boolean(step->noop), value_boolean(step->host->show_diffs)),
                         .answer_shape = answer_shape};
}

static int ask_step(Run *run, TypeCall *call, const char *method, const char *answer_shape, Value *ret_answer)
{
    return ask_type(run, (const ModuleType *)call->step->resource->schema, call,
                    step_request(run, call->step, method, answer_shape), ret_answer);
}

/* Stands in for a step while the catalog is prepared. */
static TypeCall *call_before_changes(Run *run, Host *host, const Resource *resource)
{
    TypeCall *call = NEW(run, TypeCall);
    call->step = NEW(run, Step);
    *call->step = (Step){.host = host,
                         .resource = resource,
                         .noop = !host->is_real_run,
                         .sandbox = resource->sandbox.len > 0 ? str_c(run, resource->sandbox) : NULL,
                         .path = resource_label(run, resource)};
    return call;
}

static int module_validate(Run *run, Host *host, const Resource *resource)
{
    ModuleType *type = (ModuleType *)resource->schema;
    TypeCall *call = call_before_changes(run, host, resource);
    RubyRequest request = step_request(run, call->step, "validate", "Sbbb");
    Array arguments = *request.arguments.array;
    vec_push(run, &arguments, module_describe_resource(run, host, resource));
    vec_push(run, &arguments,
             TUPLE(run, value_boolean(preview_hidden_by(run, host, resource) != 0),
                   value_boolean(preview_hides_values(run, resource))));
    request.arguments = value_array(&arguments);
    Value answer;
    TRY(ask_type(run, type, call, request, &answer));
    const Value *fields = answer.array->items;
    if (fields[0].kind == VALUE_STRING)
        type->file = fields[0].string.ptr;
    Hooks *hooks = NEW(run, Hooks);
    *hooks = (Hooks){
        .generates = fields[1].boolean, .generates_ahead = fields[2].boolean, .expands = fields[3].boolean};
    map_set(run, &type->hooks, resource->title, hooks);
    return 0;
}

static int module_renew(Run *run, Host *host, const Resource *resource)
{
    return ask_step(run, call_before_changes(run, host, resource), "renew", NULL, &(Value){0});
}

int module_type_of_generated(Run *run, Host *host, const Resource *parent, Str name,
                             const ResourceType **ret_type)
{
    int found = types_find(run, host->site, str_lower(run, name), ret_type);
    TRY(found);
    if (found == 0)
        return error_unsupported(run, NO_POS, "cannot generate a %.*s", STR_ARG(name));
    return deputy_resolve(run, host, parent, ret_type);
}

static int add_generated(Run *run, Host *host, const Resource *parent, const Value *fields)
{
    Resource *resource = NEW(run, Resource);
    *resource = (Resource){.type = fields[0].string, .title = fields[1].string, .pos = parent->pos};
    const ResourceType *type;
    TRY(module_type_of_generated(run, host, parent, resource->type, &type));
    resource->schema = &type->schema;
    FOR_EACH (entry, fields[2].hash) {
        if (entry->key.kind != VALUE_STRING)
            return error_set(run, NO_POS, "an attribute of the generated %s has no name",
                             resource_label(run, resource));
        Str name = str_is(entry->key.string, "name") ? resource_name_attribute(resource) : entry->key.string;
        resource_set(run, resource, name, entry->value, parent->pos);
    }
    return catalog_add(run, host->catalog, resource);
}

static int add_all_generated(Run *run, Host *host, const Resource *parent, Value rows)
{
    TRY(ruby_expect_rows(run, rows, "ssh"));
    FOR_EACH (row, rows.array)
        TRY(add_generated(run, host, parent, row->array->items));
    return 0;
}

static int module_generate(Run *run, Host *host, Resource *resource)
{
    if (!hooks_of(resource).generates)
        return 0;
    Value answer;
    TRY(ask_step(run, call_before_changes(run, host, resource), "generate", NULL, &answer));
    return add_all_generated(run, host, resource, answer);
}

static bool module_generates_ahead(UNUSED Run *run, UNUSED Host *host, const Resource *resource)
{
    return hooks_of(resource).generates_ahead;
}

/* In place of its answer, the helper may say why no provider works. */
static int ask_provider(Run *run, TypeCall *call, const char *method, Value *ret_answer)
{
    TRY(ask_step(run, call, method, NULL, ret_answer));
    if (ret_answer->kind != VALUE_STRING)
        return 0;
    call->step->lacks_provider = true;
    return error_set(run, NO_POS, "%.*s", STR_ARG(ret_answer->string));
}

static int module_expand(Run *run, Step *step)
{
    if (!hooks_of(step->resource).expands)
        return 0;
    Value answer;
    TRY(ask_provider(run, &(TypeCall){.step = step}, "expand", &answer));
    return add_all_generated(run, step->host, step->resource, answer);
}

static int module_relate(Run *run, Host *host, const Resource *resource, RelationList *relations)
{
    const ResourceType *built_in = ((const ModuleType *)resource->schema)->built_in;
    if (built_in && built_in->relate)
        TRY(built_in->relate(run, host, resource, relations));
    Value answer;
    TRY(ask_step(run, call_before_changes(run, host, resource), "relate", NULL, &answer));
    TRY(ruby_expect_rows(run, answer, "sss"));
    FOR_EACH (row, answer.array) {
        const Value *fields = row->array->items;
        for (size_t kind = 0; kind < COUNT_OF(relationship_kinds); kind++)
            if (str_is(fields[0].string, relationship_kinds[kind].attribute))
                relate_to(run, host, relations, (RelationKind)kind, fields[1].string.ptr, fields[2].string);
    }
    return 0;
}

/* The helper gives undef for a value of a sensitive property. */
static ChangeValue shown_value(Run *run, Value shown)
{
    return shown.kind == VALUE_STRING ? change_value(run, shown.string) : change_hidden(HIDING_SENSITIVE);
}

static int module_plan(Run *run, Step *step)
{
    Value answer;
    TypeCall call = {.step = step};
    TRY(ask_provider(run, &call, "plan", &answer));
    TRY(ruby_expect_rows(run, TUPLE(run, answer), "aA"));
    Value changes = answer.array->items[0], setting = answer.array->items[1];
    TRY(ruby_expect_rows(run, changes, "sSS"));
    step->plan = setting.kind == VALUE_ARRAY ? (void *)setting.array : NULL;
    if (step->plan)
        TRY(module_claim_setting(run, &call, setting));
    FOR_EACH (row, changes.array) {
        const Value *fields = row->array->items;
        vec_push(run, &step->changes,
                 (Change){.property = fields[0].string.ptr,
                          .kind = CHANGE_BY_MODULE,
                          .before = shown_value(run, fields[1]),
                          .after = shown_value(run, fields[2])});
    }
    return 0;
}

/* A property knows the words for its change only afterwards. */
static int module_apply(Run *run, Step *step)
{
    Value answer;
    TRY(ask_step(run, &(TypeCall){.step = step, .may_write = true}, "apply", "l", &answer));
    const Array *words = answer.array->items[0].array;
    for (size_t i = 0; i < MIN_OF(words->count, step->changes.count); i++)
        step->changes.items[i].detail = change_value(run, words->items[i].string);
    /* Only now is it known what the provider makes of the setting. */
    return step->plan ? module_claim_setting(run, &(TypeCall){.step = step}, value_array(step->plan)) : 0;
}

static int module_refresh(Run *run, Step *step)
{
    Value acted;
    TRY(ask_step(run, &(TypeCall){.step = step, .may_write = !step->noop}, "refresh", NULL, &acted));
    return value_is_true(acted);
}

static int module_finish(Run *run, Step *step)
{
    if (ask_step(run, &(TypeCall){.step = step, .may_write = step->host->writer != NULL}, "finish", NULL,
                 &(Value){0}) < 0)
        return error_wrap(run, step->resource->pos, "the provider of %s failed after the last step",
                          resource_label(run, step->resource));
    return 0;
}

int module_type_ask(Run *run, Host *host, const ResourceType *type, RubyRequest request, Value *ret_answer)
{
    Resource *all = NEW(run, Resource);
    *all =
        (Resource){.type = STR("Resources"), .title = str_from(type->schema.name), .schema = &type->schema};
    return ask_type(run, (const ModuleType *)type, call_before_changes(run, host, all), request, ret_answer);
}

static int module_list(Run *run, Host *host, const ResourceType *type, StrList *ret_titles)
{
    RubyRequest request = {
        .name = "unmanaged", .arguments = TUPLE(run, value_text(type->schema.name)), .answer_shape = "l"};
    Value answer;
    TRY(module_type_ask(run, host, type, request, &answer));
    *ret_titles = ruby_string_list(run, answer.array->items[0]);
    return 0;
}

static int module_parse_title(Run *run, const TypeSchema *schema, Str title, Hash *ret_attributes)
{
    const ModuleType *type = (const ModuleType *)schema;
    RubyRequest request = {.name = "parse_title",
                           .arguments = TUPLE(run, value_text(schema->name), value_string(title)),
                           .file = type->file,
                           .answer_shape = "h"};
    Value answer;
    TRY(ruby_request(run, type->ruby, &request, &answer));
    FOR_EACH (entry, answer.array->items[0].hash)
        hash_set(run, ret_attributes, entry->key, entry->value);
    return 0;
}

/* The fields are those of describe_type in helper/agent/types.rb. */
static TypeSchema make_schema(Run *run, Str name, const Value *fields)
{
    const Array *attributes = fields[0].array;
    StrList namevars = ruby_string_list(run, fields[1]);
    ParamSpec *params = NEW_ARRAY(run, ParamSpec, attributes->count);
    for (size_t i = 0; i < attributes->count; i++) {
        Str attribute = attributes->items[i].string;
        params[i] = (ParamSpec){.name = attribute.ptr,
                                .kind = PARAM_ANY,
                                .flags = str_list_has(&namevars, attribute) ? PARAM_NAMEVAR : 0,
                                .help = ""};
    }
    return (TypeSchema){.name = str_c(run, name),
                        .help = "",
                        .params = params,
                        .n_params = attributes->count,
                        .names_may_repeat = fields[2].boolean,
                        .parse_title = fields[3].boolean ? module_parse_title : NULL};
}

static int load_type(Run *run, Site *site, Str name, const char *file, ModuleType **ret_type)
{
    RubyRequest request = {.name = "describe_type",
                           .arguments = TUPLE(run, value_string(name)),
                           .file = file,
                           .answer_shape = "llbbb"};
    Value answer;
    TRY(ruby_request(run, site->ruby, &request, &answer));
    ModuleType *type = NEW(run, ModuleType);
    *type = (ModuleType){.type = {.schema = make_schema(run, name, answer.array->items),
                                  .refreshes_itself = answer.array->items[4].boolean,
                                  .generates_while_waiting = true,
                                  .validate = module_validate,
                                  .renew = module_renew,
                                  .generate = module_generate,
                                  .generates_ahead = module_generates_ahead,
                                  .expand = module_expand,
                                  .relate = module_relate,
                                  .plan = module_plan,
                                  .apply = module_apply,
                                  .refresh = module_refresh,
                                  .finish = module_finish,
                                  .list = module_list},
                         .ruby = site->ruby,
                         .file = file};
    *ret_type = type;
    return 0;
}

int module_type_find(Run *run, Site *site, Str name, const ResourceType **ret_type)
{
    if (str_contains(name, STR(":")) || str_contains(name, STR("/")) || str_has_nul(name))
        return 0;
    Map *known = &site->ruby->resource_types;
    ModuleType *type = map_get(known, name);
    if (!map_has(known, name)) {
        const char *file;
        int found = modules_search(run, site->modules,
                                   text_format(run, "lib/puppet/type/%.*s.rb", STR_ARG(name)), &file);
        TRY(found);
        if (found > 0)
            TRY(load_type(run, site, name, file, &type));
        map_set(run, known, str_copy(run, name), type);
    }
    if (type)
        *ret_type = &type->type;
    return type != NULL;
}

int module_type_in_place_of(Run *run, Site *site, const ResourceType *built_in, const char *provider_file,
                            const ResourceType **ret_type)
{
    Str name = str_from(built_in->schema.name), key = str_format(run, "built-in %s", name.ptr);
    int found = module_type_find(run, site, name, ret_type);
    if (found != 0)
        return found < 0 ? -1 : 0;
    ModuleType *type = map_get(&site->ruby->resource_types, key);
    if (!type) {
        TRY(load_type(run, site, name, provider_file, &type));
        type->built_in = built_in;
        map_set(run, &site->ruby->resource_types, key, type);
    }
    *ret_type = &type->type;
    return 0;
}

bool module_type_is(const ResourceType *type)
{
    return type->plan == module_plan;
}
