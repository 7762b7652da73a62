#include "hiera/backend.h"

#include "base/secrets.h"
#include "hiera/data_function.h"
#include "hiera/layers.h"
#include "yaml/builder.h"

/* A file that a hiera.yaml names is read exactly as Puppet reads it. */
static YamlFile yaml_file_of(DataFile *data)
{
    HieraFile *file = &data->file;
    return (YamlFile){.path = file->path,
                      .secret = file->secret,
                      .doubts = &file->doubts,
                      .ends_as_saved = !data->level || !data->level->literal};
}

static int load_yaml(Run *run, DataFile *file, const YamlNode **ret_root)
{
    YamlFile yaml = yaml_file_of(file);
    int found = yaml_read_file(run, &yaml, ret_root);
    const Source *source = found > 0 ? (*ret_root)->pos.source : NULL;
    size_t at = source ? str_find(source->text, STR("ENC[" EYAML_METHOD ",")) : STR_NOT_FOUND;
    if (at != STR_NOT_FOUND)
        vec_push(
            run, &file->file.doubts,
            (YamlDoubt){yaml_offset_pos(source, at),
                        "this is not decrypted: that takes a level with 'lookup_key: eyaml_lookup_key'"});
    return found;
}

static int load_json(Run *run, DataFile *file, const YamlNode **ret_root)
{
    YamlFile json = yaml_file_of(file);
    return yaml_read_json_file(run, &json, ret_root);
}

static int find_in_root(UNUSED Run *run, DataFile *file, UNUSED Interpolation *interpolation,
                        const DottedKey *key, DataEntry *ret_entry)
{
    const YamlPair *pair = yaml_find(file->file.root, value_string(key->root));
    if (pair)
        *ret_entry = (DataEntry){.pos = pair->key->pos, .value = pair->value->value, .node = pair->value};
    return pair != NULL;
}

/* The first string in it that has a token, damaged or not; or NULL. */
static const YamlNode *find_ciphertext(const YamlNode *node)
{
    const YamlNode *found = NULL;
    if (node->kind == YAML_KIND_LIST)
        FOR_EACH (item, &node->items)
            found = found ?: find_ciphertext(*item);
    if (node->kind == YAML_KIND_MAP)
        FOR_EACH (pair, &node->pairs)
            found = found ?: find_ciphertext(pair->value);
    if (node->value.kind != VALUE_STRING)
        return found;
    AUTO_RUN Run scratch = {0};
    Str rest = node->value.string;
    return eyaml_next_token(&scratch, &rest, &(EyamlToken){0}) != 0 ? node : NULL;
}

bool backend_is_encrypted(const YamlNode *node)
{
    return node && find_ciphertext(node);
}

int backend_refuse_ciphertext(Run *run, const DataFile *file, const YamlNode *node)
{
    if (!node || !file->file.secret || file->file.backend == backend_eyaml() || !backend_is_encrypted(node))
        return 0;
    return error_set(run, find_ciphertext(node)->pos,
                     "this value is encrypted, and its level does not decrypt; in hiera.yaml, give the level "
                     "'lookup_key: eyaml_lookup_key' and the option pkcs7_private_key");
}

static int evaluate_plain(Run *run, DataFile *file, Interpolation *interpolation, const DataEntry *entry,
                          Value *ret_value)
{
    TRY(backend_refuse_ciphertext(run, file, entry->node));
    return interpolate_data(run, interpolation, entry->node, ret_value);
}

/* Classes and types are not looked up, so their steps would write the ciphertext. */
static int load_eyaml(Run *run, DataFile *file, const YamlNode **ret_root)
{
    YamlFile yaml = yaml_file_of(file);
    int found = yaml_read_file(run, &yaml, ret_root);
    if (found <= 0 || (*ret_root)->kind != YAML_KIND_MAP)
        return found;
    FOR_EACH (pair, &(*ret_root)->pairs)
        if (yaml_holds_definitions(pair) && backend_is_encrypted(pair->value))
            return error_set(run, pair->value->pos,
                             "a %s cannot hold an encrypted value; give the value a key, and look that up",
                             str_is(pair->key->text, YAML_TYPES_KEY) ? "type" : "class");
    return found;
}

static int find_in_eyaml(Run *run, DataFile *file, Interpolation *interpolation, const DottedKey *key,
                         DataEntry *ret_entry)
{
    int found = find_in_root(run, file, interpolation, key, ret_entry);
    if (found)
        ret_entry->is_encrypted = backend_is_encrypted(ret_entry->node);
    return found;
}

/* A `%{` in the decrypted text may be part of a password, which an error about it would quote. */
static int interpolate_decrypted(Run *run, Interpolation *interpolation, Str written, Str plain,
                                 Value *ret_value)
{
    bool is_hidden = str_split(run, plain, STR("%{")).count > str_split(run, written, STR("%{")).count;
    if (interpolate_value(run, interpolation, value_string(plain), ret_value) < 0) {
        if (!is_hidden)
            return -1;
        error_take(run);
        return error_set(run, NO_POS,
                         "a %%{...} in the decrypted text cannot be filled in; if it is meant as text, "
                         "write %%{literal('%%')}{...}");
    }
    if (is_hidden && ret_value->kind == VALUE_STRING)
        secrets_add(run, ret_value->string);
    else if (is_hidden)
        data_add_secrets(run, *ret_value);
    return 0;
}

static int decrypt_string(Run *run, DataFile *file, Interpolation *interpolation, Str text, Value *ret_value)
{
    Session *session = interpolation->context;
    Str rest = text, plain = text;
    int found;
    if (session->query->leaves_encrypted)
        while ((found = eyaml_next_token(run, &rest, &(EyamlToken){0})) > 0)
            continue;
    else
        found = eyaml_decrypt_text(run, &file->keys, text, &plain);
    TRY(found);
    session->met_encrypted = true;
    return interpolate_decrypted(run, interpolation, text, plain, ret_value);
}

/* Keys are interpolated, and never decrypted. */
static int decrypt_node(Run *run, DataFile *file, Interpolation *interpolation, const YamlNode *node,
                        Value *ret_value)
{
    if (!backend_is_encrypted(node))
        return interpolate_data(run, interpolation, node, ret_value);
    if (node->kind == YAML_KIND_SCALAR)
        return decrypt_string(run, file, interpolation, node->value.string, ret_value) < 0
                   ? error_place(run, node->pos)
                   : 0;
    if (node->kind == YAML_KIND_LIST) {
        Array *items = NEW(run, Array);
        FOR_EACH (item, &node->items) {
            Value value;
            TRY(decrypt_node(run, file, interpolation, *item, &value));
            vec_push(run, items, value);
        }
        *ret_value = value_array(items);
        return 0;
    }
    Hash *entries = NEW(run, Hash);
    FOR_EACH (pair, &node->pairs) {
        HashEntry entry;
        TRY(interpolate_data(run, interpolation, pair->key, &entry.key));
        TRY(decrypt_node(run, file, interpolation, pair->value, &entry.value));
        hash_set(run, entries, entry.key, entry.value);
    }
    *ret_value = value_hash(entries);
    return 0;
}

static int evaluate_eyaml(Run *run, DataFile *file, Interpolation *interpolation, const DataEntry *entry,
                          Value *ret_value)
{
    file->keys.options = file->options;
    return decrypt_node(run, file, interpolation, entry->node, ret_value);
}

/* The first is the default. */
static const HieraBackend backends[] = {
    {.kind = "data_hash",
     .function = "yaml_data",
     .older_name = "yaml",
     .load = load_yaml,
     .find = find_in_root,
     .evaluate = evaluate_plain},
    {.kind = "data_hash",
     .function = "json_data",
     .older_name = "json",
     .load = load_json,
     .find = find_in_root,
     .evaluate = evaluate_plain},
    {.kind = "lookup_key",
     .function = "eyaml_lookup_key",
     .older_name = "eyaml",
     .takes_options = true,
     .load = load_eyaml,
     .find = find_in_eyaml,
     .evaluate = evaluate_eyaml},
};

const HieraBackend *backend_default(void)
{
    return &backends[0];
}

const HieraBackend *backend_eyaml(void)
{
    return backend_built_in(STR("eyaml_lookup_key"));
}

const HieraBackend *backend_built_in(Str function)
{
    for (const HieraBackend *backend = backends; backend < backends + COUNT_OF(backends); backend++)
        if (str_is(function, backend->function))
            return backend;
    return NULL;
}

int backend_for_version_5(Run *run, SourcePos pos, Str kind, Str function, const HieraBackend **ret_backend)
{
    const HieraBackend *backend = backend_built_in(function) ?: data_function_backend(run, kind, function);
    if (!backend)
        return error_unsupported(run, pos, "the Hiera backend '%.*s: %.*s' is not supported", STR_ARG(kind),
                                 STR_ARG(function));
    if (!str_is(kind, backend->kind))
        return error_set(run, pos, "'%s' is a %s function; write '%s: %s'", backend->function, backend->kind,
                         backend->kind, backend->function);
    *ret_backend = backend;
    return 0;
}

int backend_for_older_version(Run *run, SourcePos pos, Str name, const HieraBackend **ret_backend)
{
    StrList known = {0};
    for (const HieraBackend *backend = backends; backend < backends + COUNT_OF(backends); backend++) {
        if (str_is(name, backend->older_name)) {
            *ret_backend = backend;
            return 0;
        }
        vec_push(run, &known, str_from(backend->older_name));
    }
    return error_unsupported(run, pos, "the Hiera backend '%.*s' is not supported; use %s", STR_ARG(name),
                             str_join(run, &known, STR(" or ")).ptr);
}
