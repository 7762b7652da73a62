/* Text in another form: base64, escaped for a shell, a URL or a pattern, and a password's hash. */
#include "base/base64.h"
#include "base/utf8.h"
#include "catalog/stdlib/tables.h"
#include "lang/convert.h"
#include "lang/format.h"
#include "lang/regex.h"
#include "sys/shared_library.h"

#include <ctype.h>

#define SHELL_SAFE "_-.,:+/@"
#define URI_SAFE "-_.!~*'();/?:@&=+$,[]"

static int call_base64(Run *run, const Call *call, Value *ret_value)
{
    Str given = call_text(call, 1), method = call_text(call, 2), result;
    if (str_is(call_text(call, 0), "encode")) {
        result = base64_text(run, given,
                             str_is(method, "strict")    ? BASE64_STRICT
                             : str_is(method, "urlsafe") ? BASE64_URL_SAFE
                                                         : BASE64_LINES);
    } else {
        const char *format = str_is(method, "strict") ? "%B" : str_is(method, "urlsafe") ? "%u" : "%b";
        Value bytes;
        TRY(convert_new(run, datatype_builtin(STR("Binary")),
                        value_pair(run, value_string(given), value_text(format)).array, &bytes));
        result = bytes.string;
    }
    stdlib_keep_secret(run, given, result);
    return give(ret_value, value_string(result));
}

static bool is_safe(char byte, const char *marks)
{
    return isalnum((unsigned char)byte) || (byte && strchr(marks, byte));
}

static int add_shell_word(Buf *out, Value value)
{
    Buf word = {.run = out->run};
    TRY(format_ruby_text(&word, value));
    Str rest = buf_str(&word);
    if (str_has_nul(rest))
        return error_set(out->run, NO_POS, "a shell's word cannot hold a NUL byte");
    buf_add_text(out, rest.len ? "" : "''");
    for (size_t size; rest.len; rest = str_skip(rest, size)) {
        size = utf8_decode(rest, &(uint32_t){0});
        if (rest.ptr[0] == '\n') {
            buf_add_text(out, "'\n'");
            continue;
        }
        buf_add_text(out, is_safe(rest.ptr[0], SHELL_SAFE) ? "" : "\\");
        buf_add(out, str_slice(rest, 0, size));
    }
    return 0;
}

static int give_shell_words(Run *run, const Array *words, Value *ret_value)
{
    Buf out = {.run = run};
    FOR_EACH (word, words) {
        buf_add_text(&out, word > words->items ? " " : "");
        TRY(add_shell_word(&out, *word));
    }
    return give(ret_value, value_string(buf_str(&out)));
}

static int call_shell_escape(Run *run, const Call *call, Value *ret_value)
{
    return give_shell_words(run, &call->arguments, ret_value);
}

static int call_shell_join(Run *run, const Call *call, Value *ret_value)
{
    return give_shell_words(run, call_argument(call, 0).array, ret_value);
}

static int call_uriescape(Run *run, const Call *call, Value *ret_value)
{
    Str text = call_text(call, 0);
    Buf out = {.run = run};
    for (size_t i = 0; i < text.len; i++)
        if (is_safe(text.ptr[i], URI_SAFE))
            buf_add_char(&out, text.ptr[i]);
        else
            buf_printf(&out, "%%%02X", (unsigned char)text.ptr[i]);
    stdlib_keep_secret(run, text, buf_str(&out));
    return give(ret_value, value_string(buf_str(&out)));
}

static int call_regexpescape(Run *run, const Call *call, Value *ret_value)
{
    return give(ret_value, value_string(regex_escape(run, call_text(call, 0))));
}

static char *(*crypt_password)(const char *password, const char *setting);
static const LibraryFunction crypt_functions[] = {{"crypt", (void *)&crypt_password}};
static SharedLibrary libcrypt = {
    .title = "libcrypt",
    .file = "libcrypt.so.1",
    .package = "libcrypt1",
    .functions = crypt_functions,
    .n_functions = COUNT_OF(crypt_functions),
};

static int call_pw_hash(Run *run, const Call *call, Value *ret_value)
{
    Value password = value_unwrap(call_argument(call, 0));
    Str method = str_lower(run, call_text(call, 1)), salt = value_unwrap(call_argument(call, 2)).string;
    if (password.kind == VALUE_UNDEF || password.string.len == 0)
        return give(ret_value, UNDEF);
    if (str_has_nul(password.string))
        return error_set(run, NO_POS, "a password cannot hold a NUL byte");
    if (!str_is(method, "bcrypt") && str_contains(salt, STR("$")))
        return error_set(run, NO_POS, "a salt for %.*s may have only letters, digits, '.' and '/'",
                         STR_ARG(method));
    TRY(shared_library_load(run, &libcrypt));
    const char *id = str_is(method, "sha-512") ? "6" : str_is(method, "sha-256") ? "5" : "2b";
    const char *hash =
        crypt_password(str_c(run, password.string), text_format(run, "$%s$%.*s", id, STR_ARG(salt)));
    if (!hash || hash[0] != '$')
        return error_set(run, NO_POS, "the system's crypt() refuses this password or salt for %.*s",
                         STR_ARG(method));
    return give(ret_value, value_string(str_copy(run, str_from(hash))));
}

#define SALT "Pattern[/\\A([0-9]{2}\\$)?[a-zA-Z0-9.\\/]+\\z/]"

const Function stdlib_encoding_functions[] = {
    {"base64",
     "Enum[encode, decode] $action, String $text, Enum['default', strict, urlsafe] $method = 'default'",
     call_base64},
    {"shell_escape", "Optional[ScalarData] $word", call_shell_escape},
    {"shell_join", "Array[Optional[ScalarData]] $words", call_shell_join},
    {"uriescape", "String $text", call_uriescape},
    {"regexpescape", "String $text", call_regexpescape},
    {"pw_hash",
     "Optional[Variant[String, Sensitive[String]]] $password, Pattern[/\\A(?i:sha-512|sha-256|bcrypt)\\z/] "
     "$method, " SALT " $salt",
     call_pw_hash},
    {0},
};
