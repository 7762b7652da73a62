#include "wire/field.h"

#include <sodium.h>

#define ID_SIZE 16

const char *wire_hex(Run *run, Str bytes)
{
    size_t size = bytes.len * 2 + 1;
    return sodium_bin2hex(NEW_ARRAY(run, char, size), size, (const unsigned char *)bytes.ptr, bytes.len);
}

const char *wire_random_id(Run *run)
{
    char id[ID_SIZE];
    randombytes_buf(id, sizeof id);
    return wire_hex(run, (Str){id, sizeof id});
}

const char *wire_digest(Run *run, Str bytes)
{
    unsigned char digest[ID_SIZE];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)bytes.ptr, bytes.len, NULL, 0);
    return wire_hex(run, (Str){(const char *)digest, sizeof digest});
}

static void drop_reference(void *json)
{
    json_decref(json);
}

json_t *wire_keep(Run *run, json_t *json)
{
    run_defer(run, drop_reference, json);
    return json;
}

int wire_parse_object(Run *run, Str text, json_t **ret_object)
{
    json_error_t problem;
    json_t *json = json_loadb(text.len ? text.ptr : "", text.len, JSON_REJECT_DUPLICATES, &problem);
    /* Jansson's own text quotes the input, which may be a token. */
    if (!json)
        return error_set(run, NO_POS, "bad JSON near byte %d", problem.position);
    wire_keep(run, json);
    if (!json_is_object(json))
        return error_set(run, NO_POS, "not a JSON object");
    *ret_object = json;
    return 0;
}

const char *field_text_or_null(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

const char *field_text(const json_t *object, const char *name)
{
    return field_text_or_null(object, name) ?: "";
}

int64_t field_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

bool field_flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

int field_strings(Run *run, const json_t *object, const char *name, StrList *ret_strings)
{
    const json_t *array = json_object_get(object, name);
    StrList strings = {0};
    for (size_t i = 0; json_is_string(json_array_get(array, i)); i++)
        vec_push(run, &strings, json_str(json_array_get(array, i)));
    if (!json_is_array(array) || strings.count != json_array_size(array))
        return error_set(run, NO_POS, "'%s' is not a list of strings", name);
    *ret_strings = strings;
    return 0;
}
