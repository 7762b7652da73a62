#include "hiera/context.h"

#include "hiera/layers.h"
#include "lang/format.h"
#include "sys/trust.h"

#include <errno.h>

#define CONTEXT "Puppet::LookupContext $context"
#define KEY "Optional[Scalar] $key"

/* What a method finds in Call.context. */
typedef struct Receiver {
    Hiera *hiera;
    DataFile *file;
} Receiver;

Value context_of(Run *run, Hiera *hiera, DataFile *file)
{
    if (file->function.context.kind == VALUE_UNDEF) {
        Hash *attributes = NEW(run, Hash);
        hash_set_text(run, attributes, "number", value_integer((int64_t)hiera->contexts.count));
        hash_set_text(run, attributes, "environment_name", value_text(hiera->options.environment));
        if (file->level->module.len > 0)
            hash_set_text(run, attributes, "module_name", value_string(file->level->module));
        vec_push(run, &hiera->contexts, file);
        file->function.context = (Value){.kind = VALUE_LOOKUP_CONTEXT, .hash = attributes};
    }
    return file->function.context;
}

static int find_receiver(Run *run, Hiera *hiera, Value context, Receiver *ret_receiver)
{
    const Value *number = hash_get_text(context.hash, "number");
    bool is_known =
        number && number->kind == VALUE_INTEGER && (uint64_t)number->integer < hiera->contexts.count;
    if (!is_known || !hiera->contexts.items[number->integer]->function.interpolation)
        return error_set(run, NO_POS, "a Puppet::LookupContext can be used only while its backend is called");
    *ret_receiver = (Receiver){.hiera = hiera, .file = hiera->contexts.items[number->integer]};
    return 0;
}

static DataFunctionState *state_of(const Call *call)
{
    const Receiver *receiver = call->context;
    return &receiver->file->function;
}

static int call_block(Run *run, const Call *call, Value *arguments, size_t count, Value *ret_value)
{
    return call->block->call(run, call->block, &(Array){arguments, count}, false, ret_value);
}

static int method_not_found(Run *run, const Call *call, UNUSED Value *ret_value)
{
    return data_function_give_up(run, state_of(call)->interpolation);
}

/* For the Ruby helper, and no manifest can name it: whether the last error was not_found()'s. */
static int method_take_not_found(UNUSED Run *run, const Call *call, Value *ret_value)
{
    Session *session = state_of(call)->interpolation->context;
    *ret_value = value_boolean(session->not_found != NULL);
    session->not_found = NULL;
    return 0;
}

static int method_interpolate(Run *run, const Call *call, Value *ret_value)
{
    return interpolate_value(run, state_of(call)->interpolation, call_argument(call, 1), ret_value);
}

static int method_explain(Run *run, const Call *call, UNUSED Value *ret_value)
{
    const Session *session = state_of(call)->interpolation->context;
    Value note;
    if (!session->query->explanation)
        return 0;
    TRY(call_block(run, call, NULL, 0, &note));
    TRY(format_text(run, note, &note.string));
    if (!str_list_has(&state_of(call)->notes, note.string))
        vec_push(run, &state_of(call)->notes, note.string);
    return 0;
}

static int method_cache(Run *run, const Call *call, Value *ret_value)
{
    *ret_value = call_argument(call, 2);
    hash_set(run, &state_of(call)->cache, call_argument(call, 1), *ret_value);
    return 0;
}

static int method_cache_all(Run *run, const Call *call, UNUSED Value *ret_value)
{
    FOR_EACH (entry, call_argument(call, 1).hash)
        hash_set(run, &state_of(call)->cache, entry->key, entry->value);
    return 0;
}

static int method_cache_has_key(UNUSED Run *run, const Call *call, Value *ret_value)
{
    *ret_value = value_boolean(hash_get(&state_of(call)->cache, call_argument(call, 1)) != NULL);
    return 0;
}

static int method_cached_value(UNUSED Run *run, const Call *call, Value *ret_value)
{
    const Value *value = hash_get(&state_of(call)->cache, call_argument(call, 1));
    *ret_value = value ? *value : UNDEF;
    return 0;
}

static int method_cached_entries(Run *run, const Call *call, Value *ret_value)
{
    Array *pairs = NEW(run, Array);
    FOR_EACH (entry, &state_of(call)->cache)
        vec_push(run, pairs, value_pair(run, entry->key, entry->value));
    if (!call->block) {
        *ret_value = value_array(pairs);
        return 0;
    }
    bool takes_two = call->block->parameters->count == 2;
    FOR_EACH (pair, pairs)
        TRY(call_block(run, call, takes_two ? pair->array->items : pair, takes_two ? 2 : 1, &(Value){0}));
    return 0;
}

/* What a lambda made of a file is kept by the path alone, for all backends, as in Puppet. */
static int method_cached_file_data(Run *run, const Call *call, Value *ret_value)
{
    const Receiver *receiver = call->context;
    Value path = call_argument(call, 1), data = value_text("");
    const Value *kept = call->block ? hash_get(&receiver->hiera->file_data, path) : NULL;
    if (kept) {
        *ret_value = *kept;
        return 0;
    }
    if (str_has_nul(path.string))
        return error_set(run, NO_POS, "the path holds a NUL byte");
    TRY(trust_read_file(run, str_c(run, path.string), YAML_SIZE_MAX, &data.string));
    if (!call->block) {
        *ret_value = data;
        return 0;
    }
    TRY(call_block(run, call, &data, 1, ret_value));
    hash_set(run, &receiver->hiera->file_data, path, *ret_value);
    return 0;
}

static const Function methods[] = {
    {"@take_not_found", CONTEXT, method_take_not_found},
    {"cache", CONTEXT ", " KEY ", $value", method_cache},
    {"cache_all", CONTEXT ", Hash[Optional[Scalar], Any] $entries", method_cache_all},
    {"cache_has_key", CONTEXT ", " KEY, method_cache_has_key},
    {"cached_entries", CONTEXT, method_cached_entries, BLOCK_OPTIONAL},
    {"cached_file_data", CONTEXT ", String $path", method_cached_file_data, BLOCK_OPTIONAL},
    {"cached_value", CONTEXT ", " KEY, method_cached_value},
    {"explain", CONTEXT, method_explain, BLOCK_REQUIRED},
    {"interpolate", CONTEXT ", $value", method_interpolate},
    {"not_found", CONTEXT, method_not_found},
    {0},
};

int context_call_method(Run *run, Hiera *hiera, Str name, const Call *call, Value *ret_value)
{
    const Function *method = function_find_in(methods, name);
    Receiver receiver;
    Call own = *call;
    if (!method)
        return 0;
    TRY(find_receiver(run, hiera, call_argument(call, 0), &receiver));
    own.context = &receiver;
    TRY(function_call(run, method, &own, ret_value));
    return 1;
}

int context_call_backend(Run *run, Hiera *hiera, Str name, const Call *call, Value *ret_value)
{
    size_t count = call->arguments.count;
    const Hash *options = call_argument(call, count - 2).hash;
    const Value *path = hash_get_text(options, "path");
    Receiver receiver;
    TRY(find_receiver(run, hiera, call_argument(call, count - 1), &receiver));
    if (!path || path->kind != VALUE_STRING || str_has_nul(path->string))
        return error_set(run, NO_POS, "%.*s() needs a 'path' among its options", STR_ARG(name));

    const HieraBackend *backend = backend_built_in(name);
    DataFile *file;
    TRY(data_file_apart(run, &hiera->files, backend, str_c(run, path->string), options, &file));
    int found = data_file_read(run, file);
    if (found <= 0)
        return found < 0 ? -1 : error_errno(run, ENOENT, "cannot read '%s'", file->file.path);
    if (str_is(str_from(backend->kind), "data_hash")) {
        *ret_value = file->file.root ? file->file.root->value : value_hash(NEW(run, Hash));
        return 0;
    }

    Interpolation *interpolation = receiver.file->function.interpolation;
    DottedKey key = {.text = call_argument(call, 0).string, .root = call_argument(call, 0).string};
    DataEntry entry;
    found = data_file_find(run, file, interpolation, &key, &entry);
    if (found <= 0)
        return found < 0 ? -1 : data_function_give_up(run, interpolation);
    return data_file_evaluate(run, file, interpolation, &entry, ret_value);
}
