#include "hiera/data_function.h"

#include "base/io.h"
#include "hiera/context.h"
#include "hiera/layers.h"
#include "lang/datatype.h"
#include "sys/inputs.h"
#include "sys/trust.h"

/* A `data_dig` that answers for `key.N` stands for an array of that size. */
#define DIG_INDEX_MAX YAML_EXPANDED_NODES_MAX

/* The function may hand its path to a program, whose reading nobody sees. */
static int load_location(Run *run, DataFile *file, UNUSED const YamlNode **ret_root)
{
    const char *path = file->file.path;
    if (!level_has_files(file->level))
        return 1;
    if (!inputs_exists(run, path))
        return 0;
    TRY(trust_check(run, path));
    inputs_note(run, io_is_directory(path) ? INPUT_NAMES : INPUT_TEXT, path);
    return 1;
}

int data_function_give_up(Run *run, Interpolation *interpolation)
{
    Session *session = interpolation->context;
    error_set(run, NO_POS, "not_found() was called outside the backend that it belongs to");
    session->not_found = run->error->message;
    return -1;
}

static bool has_given_up(const Session *session, const Error *error)
{
    while (error && error->message != session->not_found)
        error = error->cause;
    return error != NULL;
}

static int check_result(Run *run, const HieraBackend *backend, Value result)
{
    const DataType *type = datatype_builtin(STR("RichData"));
    if (str_ends_with(str_from(backend->kind), STR("data_hash")))
        TRY(datatype_parse(run, STR("Hash"), NULL, &type));
    return datatype_assert(run, type, result, "its result");
}

/* `key` is the first argument, or NULL. 1, 0 if the function gave up, or -1. */
static int call(Run *run, DataFile *file, Interpolation *interpolation, const Value *key, Value *ret_value)
{
    const HieraBackend *backend = file->level->backend;
    Session *session = interpolation->context;
    const HieraFunctions *functions = &session->hiera->options.functions;
    Array arguments = {0};
    if (key)
        vec_push(run, &arguments, *key);
    if (strcmp(backend->kind, DATA_FUNCTION_OLD_KIND) != 0) {
        vec_push(run, &arguments, value_hash(file->options));
        vec_push(run, &arguments, context_of(run, session->hiera, file));
    }

    Interpolation *outer = file->function.interpolation;
    file->function.interpolation = interpolation;
    int result = functions->call(run, functions->context, session->query->scope, str_from(backend->function),
                                 &arguments, file->level->pos, ret_value);
    file->function.interpolation = outer;
    if (result < 0 && has_given_up(session, run->error)) {
        error_take(run);
        session->not_found = NULL;
        return 0;
    }
    if (result < 0 || check_result(run, backend, *ret_value) < 0)
        return error_wrap(run, file->level->pos, "in the %s function '%s' of the level '%s'", backend->kind,
                          backend->function, file->level->name);
    return 1;
}

static int give_entry(const DataFile *file, const Value *value, DataEntry *ret_entry)
{
    if (value)
        *ret_entry = (DataEntry){.pos = file->level->pos, .value = *value};
    return value != NULL;
}

static int find_in_hash(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                        DataEntry *ret_entry)
{
    if (!file->function.data) {
        Value data;
        int found = call(run, file, interpolation, NULL, &data);
        if (found <= 0)
            return found;
        file->function.data = data.hash;
    }
    return give_entry(file, hash_get(file->function.data, value_string(key->root)), ret_entry);
}

/* As in Puppet, an answer is kept, and that there was none is not. */
static int ask(Run *run, DataFile *file, Interpolation *interpolation, Value key, DataEntry *ret_entry)
{
    if (!hash_get(&file->function.answers, key)) {
        Value answer;
        int found = call(run, file, interpolation, &key, &answer);
        if (found <= 0)
            return found;
        hash_set(run, &file->function.answers, key, answer);
    }
    return give_entry(file, hash_get(&file->function.answers, key), ret_entry);
}

static int find_by_key(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                       DataEntry *ret_entry)
{
    return ask(run, file, interpolation, value_string(key->root), ret_entry);
}

/* The smallest array or hash that has *value at `segment`. */
static int bury(Run *run, Value segment, Value *value)
{
    if (segment.kind != VALUE_INTEGER) {
        Hash *hash = NEW(run, Hash);
        hash_set(run, hash, segment, *value);
        *value = value_hash(hash);
        return 0;
    }
    if (segment.integer < 0 || segment.integer > DIG_INDEX_MAX)
        return error_set(run, NO_POS, "an index in a key must be from 0 to %d", DIG_INDEX_MAX);
    Array *array = NEW(run, Array);
    for (int64_t i = 0; i <= segment.integer; i++)
        vec_push(run, array, i < segment.integer ? UNDEF : *value);
    *value = value_array(array);
    return 0;
}

static int find_by_segments(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                            DataEntry *ret_entry)
{
    Array *segments = NEW(run, Array);
    vec_push(run, segments, value_string(key->root));
    FOR_EACH (segment, &key->path)
        vec_push(run, segments, *segment);
    int found = ask(run, file, interpolation, value_array(segments), ret_entry);
    for (size_t i = key->path.count; found > 0 && i-- > 0;)
        TRY(bury(run, key->path.items[i], &ret_entry->value));
    return found;
}

static int evaluate_hash_entry(Run *run, UNUSED DataFile *file, Interpolation *interpolation,
                               const DataEntry *entry, Value *ret_value)
{
    if (datatype_assert(run, datatype_builtin(STR("RichData")), entry->value, "the value") < 0 ||
        interpolate_value(run, interpolation, entry->value, ret_value) < 0)
        return error_place(run, entry->pos);
    return 0;
}

/* The function interpolates what it wants to. */
static int evaluate_answer(UNUSED Run *run, UNUSED DataFile *file, UNUSED Interpolation *interpolation,
                           const DataEntry *entry, Value *ret_value)
{
    *ret_value = entry->value;
    return 0;
}

const HieraBackend *data_function_backend(Run *run, Str kind, Str function)
{
    static const HieraBackend kinds[] = {
        {.kind = "data_hash", .find = find_in_hash, .evaluate = evaluate_hash_entry},
        {.kind = DATA_FUNCTION_OLD_KIND, .find = find_in_hash, .evaluate = evaluate_hash_entry},
        {.kind = "lookup_key", .find = find_by_key, .evaluate = evaluate_answer},
        {.kind = "data_dig", .find = find_by_segments, .evaluate = evaluate_answer},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!str_is(kind, kinds[i].kind))
            continue;
        HieraBackend *backend = NEW(run, HieraBackend);
        *backend = kinds[i];
        backend->function = str_c(run, function);
        backend->is_function = backend->takes_options = true;
        backend->load = load_location;
        return backend;
    }
    return NULL;
}
