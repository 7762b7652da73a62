/* What templates and functions may ask of the scope that they were called from. */
#include "facts/facts.h"
#include "ruby/request.h"

/* The scope that a service was asked of, and the service's own arguments. */
typedef struct Asked {
    RubyHelper *ruby;
    const RubyRequest *request;
    const RubyCallbacks *callbacks;
    void *scope;
    const Value *arguments;
} Asked;

/* A name for an array or hash, by which Ruby can change it. Undef for other values. */
static Value identity_of(Run *run, RubyHelper *ruby, Value value)
{
    if (value.kind != VALUE_ARRAY && value.kind != VALUE_HASH)
        return UNDEF;
    Str identity = str_format(run, "%p", value.kind == VALUE_ARRAY ? (const void *)value.array : value.hash);
    Value *shared = NEW(run, Value);
    *shared = value;
    map_set(run, &ruby->shared_values, identity, shared);
    return value_string(identity);
}

/* The one place where a shared value changes: in Puppet, what a template does to a variable's array or hash
 * shows in the catalog. An iteration by index may be under way, so the old positions stay readable. */
static int update_shared(Run *run, const Asked *asked, UNUSED Value *ret_value)
{
    const Value *shared = map_get(&asked->ruby->shared_values, asked->arguments[0].string);
    Value changed = asked->arguments[1];
    if (!shared || shared->kind != changed.kind)
        return error_set(run, NO_POS, "cannot change a variable (in %s)", asked->request->file);
    if (changed.kind == VALUE_ARRAY) {
        Array array = *changed.array;
        while (array.count < shared->array->count)
            vec_push(run, &array, UNDEF);
        array.count = changed.array->count;
        *(Array *)shared->array = array;
    } else {
        Hash hash = *changed.hash;
        while (hash.count < shared->hash->count)
            vec_push(run, &hash, (HashEntry){0});
        hash.count = changed.hash->count;
        *(Hash *)shared->hash = hash;
    }
    return 0;
}

/* Gives [value, identity] by name. */
static int get_variables(Run *run, const Asked *asked, Value *ret_value)
{
    Hash *found = NEW(run, Hash);
    FOR_EACH (name, asked->arguments[0].array) {
        Value value;
        int result = asked->callbacks->get_variable(run, asked->scope, name->string, &value);
        TRY(result);
        if (result > 0)
            hash_set(run, found, *name, TUPLE(run, value, identity_of(run, asked->ruby, value)));
    }
    *ret_value = value_hash(found);
    return 0;
}

static int get_variable_names(Run *run, const Asked *asked, Value *ret_value)
{
    StrList names = {0};
    TRY(asked->callbacks->list_variables(run, asked->scope, &names));
    *ret_value = ruby_strings(run, &names);
    return 0;
}

static int get_fact_names(Run *run, const Asked *asked, Value *ret_value)
{
    StrList names;
    TRY(facts_names(run, asked->ruby->facts, &names));
    *ret_value = ruby_strings(run, &names);
    return 0;
}

static int set_variable(Run *run, const Asked *asked, Value *ret_value)
{
    *ret_value = identity_of(run, asked->ruby, asked->arguments[1]);
    return asked->callbacks->set_variable(run, asked->scope, asked->arguments[0].string, asked->arguments[1]);
}

static int call_ruby_block(Run *run, void *context, const Array *arguments, Value *ret_value)
{
    const Asked *asked = context;
    RubyRequest request = {.name = "call_block",
                           .arguments =
                               TUPLE(run, asked->arguments[2].array->items[0], value_array(arguments)),
                           .file = asked->request->file};
    return ruby_request(run, asked->ruby, &request, ret_value);
}

/* A Ruby block comes as [its number, its least count of arguments, its greatest or undef]. */
static int call_function(Run *run, const Asked *asked, Value *ret_value)
{
    Str name = asked->arguments[0].string;
    RubyBlock block = {.call = call_ruby_block, .context = (void *)asked};
    bool has_block = ruby_has_shape(asked->arguments[2], "iiI");
    if (has_block) {
        const Value *fields = asked->arguments[2].array->items;
        block.parameters_min = (size_t)fields[1].integer;
        block.parameters_max = fields[2].kind == VALUE_UNDEF ? SIZE_MAX : (size_t)fields[2].integer;
    }
    int result = asked->callbacks->call_function(run, asked->scope, name, asked->arguments[1].array,
                                                 has_block ? &block : NULL, ret_value);
    if (result == 0)
        return error_set(run, NO_POS, "unknown function '%.*s' (in %s)", STR_ARG(name), asked->request->file);
    return result;
}

static int has_function(Run *run, const Asked *asked, Value *ret_value)
{
    int found = asked->callbacks->has_function(run, asked->scope, asked->arguments[0].string,
                                               asked->arguments[1].boolean);
    *ret_value = value_boolean(found > 0);
    return found;
}

static int call_block(Run *run, const Asked *asked, Value *ret_value)
{
    const RubyBlock *block = asked->request->block;
    if (!block)
        return error_set(run, NO_POS, "a lambda was used after its call (in %s)", asked->request->file);
    return block->call(run, block->context, asked->arguments[0].array, ret_value);
}

static int find_resource(Run *run, const Asked *asked, Value *ret_value)
{
    Reference name = {asked->arguments[0].string, asked->arguments[1].string};
    Str title;
    Value attributes;
    int result = asked->callbacks->find_resource(run, asked->scope, name, &title, &attributes);
    if (result > 0)
        *ret_value = TUPLE(run, value_string(title), attributes);
    return result;
}

static int list_resources(Run *run, const Asked *asked, Value *ret_value)
{
    Array *references = NEW(run, Array);
    TRY(asked->callbacks->list_resources(run, asked->scope, references));
    *ret_value = value_array(references);
    return 0;
}

static int remove_resource(Run *run, const Asked *asked, UNUSED Value *ret_value)
{
    Reference name = {asked->arguments[0].string, asked->arguments[1].string};
    return asked->callbacks->remove_resource(run, asked->scope, name);
}

static int get_defaults(Run *run, const Asked *asked, Value *ret_value)
{
    return asked->callbacks->get_defaults(run, asked->scope, asked->arguments[0].string, ret_value);
}

static int describe(Run *run, const Asked *asked, Value *ret_value)
{
    RubyScopeInfo info = {0};
    TRY(asked->callbacks->describe(run, asked->scope, &info));
    Hash *hash = NEW(run, Hash);
    hash_set_text(run, hash, "resource", value_reference(run, info.resource.type, info.resource.title));
    hash_set_text(run, hash, "tags", ruby_strings(run, &info.tags));
    hash_set_text(run, hash, "classes", ruby_strings(run, &info.classes));
    hash_set_text(run, hash, "all_tags", ruby_strings(run, &info.all_tags));
    if (info.pos.source)
        hash_set_text(run, hash, "place",
                      TUPLE(run, value_text(info.pos.source->path), value_integer(info.pos.line)));
    *ret_value = value_hash(hash);
    return 0;
}

static int get_position(Run *run, const Asked *asked, Value *ret_value)
{
    SourcePos pos = asked->request->scope->pos;
    *ret_value = TUPLE(run, value_text(pos.source ? pos.source->path : "unknown"), value_integer(pos.line));
    return 0;
}

static const struct {
    const char *name, *shape;
    int (*answer)(Run *run, const Asked *asked, Value *ret_value);
} questions[] = {
    {"variables", "l", get_variables},       {"variable_names", "", get_variable_names},
    {"set_variable", "s*", set_variable},    {"update_shared", "s*", update_shared},
    {"call_function", "saA", call_function}, {"has_function", "sb", has_function},
    {"call_block", "a", call_block},         {"find_resource", "ss", find_resource},
    {"resources", "", list_resources},       {"remove_resource", "ss", remove_resource},
    {"defaults", "s", get_defaults},         {"describe", "", describe},
    {"position", "", get_position},          {"fact_names", "", get_fact_names},
};

/* So many parents up from the scope of the call. Undef stands for the top. */
static void *scope_at(const RubyScope *from, Value height)
{
    void *scope = height.kind == VALUE_UNDEF ? NULL : from->scope;
    for (int64_t i = 0; scope && i < height.integer; i++)
        scope = from->callbacks->parent_of(scope);
    return scope ?: from->top_scope;
}

int ruby_serve_scope(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                     Value *ret_value)
{
    size_t frame = (size_t)arguments[0].integer;
    const RubyRequest *owner = frame < ruby->frames.count ? ruby->frames.items[frame] : NULL;
    if (!owner || !owner->scope)
        return error_set(run, NO_POS, "a scope was used after its call (in %s)", request->file);
    Asked asked = {.ruby = ruby,
                   .request = owner,
                   .callbacks = owner->scope->callbacks,
                   .scope = scope_at(owner->scope, arguments[1]),
                   .arguments = arguments[3].array->items};
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (str_is(arguments[2].string, questions[i].name) &&
            ruby_has_shape(arguments[3], questions[i].shape))
            return questions[i].answer(run, &asked, ret_value);
    return error_set(run, NO_POS, "the Ruby in '%s' passed a value of the wrong kind to its scope",
                     request->file);
}
