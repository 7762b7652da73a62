#include "hiera/eyaml.h"

#include "base/base64.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "lang/convert.h"
#include "sys/trust.h"

#include <ctype.h>
#include <stdlib.h>

#define OPENING "ENC["
/* So much base64 after `ENC[METHOD,` is ciphertext, and no example in a text. */
#define CIPHERTEXT_SIZE_MIN 32

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool is_base64_byte(char byte)
{
    return isalnum((unsigned char)byte) || (byte && strchr("+/= \r\n", byte));
}

static Str take_while(Str *rest, bool (*fits)(char))
{
    Str taken = {rest->ptr, 0};
    while (taken.len < rest->len && fits(rest->ptr[taken.len]))
        taken.len++;
    *rest = str_skip(*rest, taken.len);
    return taken;
}

int eyaml_next_token(Run *run, Str *rest, EyamlToken *ret_token)
{
    for (Str after = *rest; str_cut(after, STR(OPENING), &(Str){0}, &after);) {
        Str inside = after, method = take_while(&inside, is_word_byte);
        bool has_method = method.len > 0 && str_starts_with(inside, STR(","));
        inside = has_method ? str_skip(inside, 1) : after;
        Str base64 = take_while(&inside, is_base64_byte);
        if (base64.len > 0 && str_starts_with(inside, STR("]"))) {
            size_t start = rest->len - after.len - strlen(OPENING), end = rest->len - inside.len + 1;
            *ret_token = (EyamlToken){.before = str_slice(*rest, 0, start),
                                      .whole = str_slice(*rest, start, end),
                                      .method = has_method ? method : STR(""),
                                      .base64 = base64};
            *rest = str_skip(*rest, end);
            return 1;
        }
        if (has_method && base64.len >= CIPHERTEXT_SIZE_MIN) {
            *rest = after;
            return error_set(run, NO_POS,
                             "an encrypted value is damaged: it lacks its ']', or holds more than base64");
        }
    }
    return 0;
}

/* NULL if it is not set. */
static int text_option(Run *run, const Hash *options, const char *name, const char **ret_text)
{
    const Value *value = hash_get_text(options, name);
    bool is_set = value && value->kind != VALUE_UNDEF;
    if (is_set && (value->kind != VALUE_STRING || str_has_nul(value->string)))
        return error_set(run, NO_POS, "the option '%s' must be text", name);
    *ret_text = is_set ? str_c(run, value->string) : NULL;
    return 0;
}

int eyaml_key_path(Run *run, const Hash *options, const char *half, const char **ret_path)
{
    const char *path;
    TRY(text_option(run, options, text_format(run, "pkcs7_%s_key", half), &path));
    *ret_path = path ?: text_format(run, "./keys/%s_key.pkcs7.pem", half);
    return 0;
}

typedef struct KeyText {
    Str pem;
    const char *name;
} KeyText;

/* 1, 0 if the option or the variable that it names is not set, or -1. */
static int key_from_variable(Run *run, const Hash *options, const char *half, bool is_base64,
                             KeyText *ret_key)
{
    const char *variable;
    TRY(text_option(run, options, text_format(run, "pkcs7_%s%s_key_env_var", is_base64 ? "b64_" : "", half),
                    &variable));
    if (!variable || !getenv(variable))
        return 0;
    KeyText key = {.pem = str_from(getenv(variable)), .name = text_format(run, "$%s", variable)};
    if (is_base64 && !convert_from_base64(run, key.pem, &key.pem))
        return error_set(run, NO_POS, "the %s key in %s is not base64", half, key.name);
    *ret_key = key;
    return 1;
}

static int read_key(Run *run, const Hash *options, const char *half, KeyText *ret_key)
{
    int found = key_from_variable(run, options, half, false, ret_key);
    if (found == 0)
        found = key_from_variable(run, options, half, true, ret_key);
    if (found != 0)
        return found;

    const char *path;
    Str pem;
    TRY(eyaml_key_path(run, options, half, &path));
    if (trust_read_file(run, path, EYAML_KEY_SIZE_MAX, &pem) < 0)
        return error_wrap(run, NO_POS, "no %s key (pkcs7_%s_key)", half, half);
    *ret_key = (KeyText){.pem = utf8_skip_bom(pem), .name = text_format(run, "'%s'", path)};
    return 0;
}

int eyaml_check_method(Run *run, Str method)
{
    if (method.len == 0 || str_equal_fold(method, STR(EYAML_METHOD)))
        return 0;
    return error_unsupported(
        run, NO_POS, "eyaml's encryption method '%.*s' is not supported; use " EYAML_METHOD, STR_ARG(method));
}

static int load_private_key(Run *run, EyamlKeys *keys)
{
    KeyText key;
    TRY(read_key(run, keys->options, "private", &key));
    if (pkcs7_read_private_key(run, key.pem, &keys->private_key) < 0)
        return error_wrap(run, NO_POS, "cannot use the private key %s", key.name);
    keys->private_name = key.name;
    return 0;
}

/* A line may end even between the two `=` of the padding. */
static bool decode(Run *run, Str base64, Str *ret_bytes)
{
    Buf joined = {.run = run};
    for (Str word; str_next_word(&base64, &word);)
        buf_add(&joined, word);
    return convert_from_base64(run, buf_str(&joined), ret_bytes);
}

int eyaml_decrypt(Run *run, EyamlKeys *keys, const EyamlToken *token, Str *ret_plain)
{
    TRY(eyaml_check_method(run, token->method));
    Str *plain = map_get(&keys->decrypted, token->base64), sealed;
    if (!plain) {
        if (!decode(run, token->base64, &sealed))
            return error_set(run, NO_POS, "an encrypted value is damaged: part of its base64 is missing");
        if (!keys->private_key)
            TRY(load_private_key(run, keys));
        plain = NEW(run, Str);
        if (pkcs7_decrypt(run, keys->private_key, sealed, plain) < 0)
            return error_wrap(run, NO_POS, "the private key %s does not open the value", keys->private_name);
        secrets_add(run, *plain);
        map_set(run, &keys->decrypted, token->base64, plain);
    }
    *ret_plain = *plain;
    return 0;
}

int eyaml_encrypt(Run *run, EyamlKeys *keys, Str plain, Str *ret_token)
{
    KeyText key;
    Str sealed;
    if (!keys->public_key) {
        TRY(read_key(run, keys->options, "public", &key));
        if (pkcs7_read_public_key(run, key.pem, &keys->public_key) < 0)
            return error_wrap(run, NO_POS, "cannot use the public key %s", key.name);
    }
    TRY(pkcs7_encrypt(run, keys->public_key, plain, &sealed));
    *ret_token = str_format(run, OPENING EYAML_METHOD ",%s]", base64_text(run, sealed, BASE64_STRICT).ptr);
    return 0;
}

int eyaml_decrypt_text(Run *run, EyamlKeys *keys, Str text, Str *ret_plain)
{
    Buf out = {.run = run};
    Str rest = text, plain;
    EyamlToken token;
    int found;
    while ((found = eyaml_next_token(run, &rest, &token)) > 0) {
        TRY(eyaml_decrypt(run, keys, &token, &plain));
        buf_add(&out, token.before);
        buf_add(&out, plain);
    }
    TRY(found);
    if (rest.len == text.len) {
        *ret_plain = text;
        return 0;
    }
    buf_add(&out, rest);
    out.len -= str_ends_with(buf_str(&out), STR("\n"));
    out.len -= str_ends_with(buf_str(&out), STR("\r"));
    *ret_plain = buf_str(&out);
    return 1;
}
