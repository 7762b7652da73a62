#include "catalog/puppet_conf.h"

#include "base/buf.h"
#include "base/dialect.h"
#include "base/io.h"
#include "base/log.h"
#include "base/utf8.h"
#include "lang/format.h"
#include "sys/ini.h"
#include "sys/trust.h"

#include <ctype.h>
#include <errno.h>

#define PUPPET_CONF_PATH "/etc/puppet/puppet.conf"
#define PUPPET_CONF_SIZE_MAX MIB
/* How deep settings may refer to each other. */
#define REFERENCE_DEPTH_MAX 16
/* Of the text that one setting reads through its references, however often. */
#define EXPANSION_SIZE_MAX (64 * KIB)

static const struct {
    const char *name, *value;
} defaults[] = {
    {"basemodulepath", "$codedir/modules:/usr/share/puppet/modules"},
    {"ca_server", "$server"},
    {"certdir", "$ssldir/certs"},
    {"codedir", "/etc/puppet/code"},
    {"confdir", "/etc/puppet"},
    {"config", PUPPET_CONF_PATH},
    {"environment", "production"},
    {"environmentpath", "$codedir/environments"},
    {"libdir", "$vardir/lib"},
    {"localcacert", "$certdir/ca.pem"},
    {"logdir", "/var/log/puppet"},
    {"modulepath", ""},
    {"noop", "false"},
    {"privatekeydir", "$ssldir/private_keys"},
    {"rundir", "/run/puppet"},
    {"server", "puppet"},
    {"ssldir", "/var/lib/puppet/ssl"},
    {"statedir", "$vardir/state"},
    {"storeconfigs", "false"},
    {"vardir", "/var/cache/puppet"},
};

/* NULL where there is no such setting. */
static const struct {
    const char *name;
    Behaviour behaviour;
    const char *with, *without;
} dialect_defaults[] = {
    {"include_legacy_facts", DIALECT_HIDES_LEGACY_FACTS, "false", "true"},
    {"preprocess_deferred", DIALECT_LAZY_DEFERRED, "false", "true"},
    {"strict", DIALECT_STRICT_BY_DEFAULT, "error", "warning"},
    {"strict_variables", DIALECT_STRICT_BY_DEFAULT, "true", "false"},
    {"vendormoduledir", DIALECT_VENDOR_MODULES, "/usr/share/puppet/vendor_modules", NULL},
};

static const char *const switches[] = {"include_legacy_facts", "preprocess_deferred", "strict_variables"};

/* Without its quotes, and without the owner and mode that may follow a path in braces. */
static Str plain_value(Str value)
{
    if (str_ends_with(value, STR("}")) &&
        str_contains(str_skip(value, str_find_last(value, STR("{"))), STR("=")))
        value = str_trim(str_slice(value, 0, str_find_last(value, STR("{"))));
    if (value.len >= 2 && (value.ptr[0] == '"' || value.ptr[0] == '\'') &&
        value.ptr[value.len - 1] == value.ptr[0])
        return str_slice(value, 1, value.len - 1);
    return value;
}

static void add_written(Run *run, Str text, Hash *written)
{
    static const char *const sections[] = {"", "main", "user"};
    IniSyntax syntax = ini_syntax(INI_PLAIN);
    IniSettingList settings = ini_settings(run, &syntax, utf8_skip_bom(text));
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        FOR_EACH (setting, &settings)
            if (str_is(setting->section, sections[i]))
                hash_set(run, written, value_string(setting->key), value_string(plain_value(setting->value)));
}

/* A reference to a setting that is not known here is left as it is. */
static int expand(Run *run, const Hash *written, Str text, int depth, size_t *size, Buf *out)
{
    Str before, rest;

    if (depth == REFERENCE_DEPTH_MAX)
        return error_set(run, NO_POS, "%s: a setting refers to itself, in '%.*s'", PUPPET_CONF_PATH,
                         STR_ARG(text));
    if ((*size += text.len) > EXPANSION_SIZE_MAX)
        return error_set(run, NO_POS, "%s: a setting and those that it refers to pass the limit of %zu KiB",
                         PUPPET_CONF_PATH, EXPANSION_SIZE_MAX / KIB);
    while (str_cut(text, STR("$"), &before, &rest)) {
        size_t start = str_starts_with(rest, STR("{")), end = start;
        while (end < rest.len && (isalnum((unsigned char)rest.ptr[end]) || rest.ptr[end] == '_'))
            end++;

        const Value *other = hash_get(written, value_string(str_slice(rest, start, end)));
        if (other && other->kind != VALUE_STRING)
            other = NULL;
        buf_add(out, before);
        if (other)
            TRY(expand(run, written, other->string, depth + 1, size, out));
        else
            buf_add_char(out, '$');
        text = other ? str_skip(rest, end + start) : rest;
    }
    buf_add(out, text);
    return 0;
}

int puppet_conf_parse(Run *run, Str file, Hash **ret_settings)
{
    Hash written = {0}, *settings = NEW(run, Hash);

    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        hash_set_text(run, &written, defaults[i].name, value_text(defaults[i].value));
    for (size_t i = 0; i < COUNT_OF(dialect_defaults); i++) {
        const char *value = dialect_has(run, dialect_defaults[i].behaviour) ? dialect_defaults[i].with
                                                                            : dialect_defaults[i].without;
        if (value)
            hash_set_text(run, &written, dialect_defaults[i].name, value_text(value));
    }
    add_written(run, file, &written);

    FOR_EACH (entry, &written) {
        Buf out = {.run = run};
        TRY(expand(run, &written, entry->value.string, 0, &(size_t){0}, &out));
        Str text = buf_str(&out);
        bool is_true = str_equal_fold(text, STR("true")),
             is_boolean = is_true || str_equal_fold(text, STR("false"));
        hash_set(run, settings, entry->key, is_boolean ? value_boolean(is_true) : value_string(text));
    }
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (hash_get_text(settings, switches[i])->kind != VALUE_BOOLEAN)
            return error_set(run, NO_POS, "%s: %s must be true or false", PUPPET_CONF_PATH, switches[i]);
    if (puppet_conf_strictness(run, settings, &(Strictness){0}) < 0)
        return error_wrap(run, NO_POS, PUPPET_CONF_PATH);
    if (!puppet_conf_text(run, settings, "environment"))
        return error_set(run, NO_POS, "%s: environment must be a name", PUPPET_CONF_PATH);
    *ret_settings = settings;
    return 0;
}

bool puppet_conf_exists(void)
{
    return io_exists(PUPPET_CONF_PATH);
}

int puppet_conf_load(Run *run, Hash **ret_settings)
{
    Str text = {0};

    if (puppet_conf_exists() && trust_read_file(run, PUPPET_CONF_PATH, PUPPET_CONF_SIZE_MAX, &text) < 0) {
        if (run->error->errnum != EACCES)
            return -1;
        log_warning(run, "%s; using Puppet's default settings", error_message(run, error_take(run)).ptr);
    }
    return puppet_conf_parse(run, text, ret_settings);
}

int puppet_conf_environment_path(Run *run, const Hash *settings, const char *file, const char **ret_path)
{
    Hash written = {0};
    Buf path = {.run = run};
    Str text;

    TRY(trust_read_file(run, file, PUPPET_CONF_SIZE_MAX, &text));
    add_written(run, text, &written);
    TRY(expand(run, settings, str_from(puppet_conf_text(run, &written, "modulepath")), 0, &(size_t){0},
               &path));
    *ret_path = path.len > 0 ? buf_str(&path).ptr : NULL;
    return 0;
}

const char *puppet_conf_text(Run *run, const Hash *settings, const char *name)
{
    const Value *value = hash_get_text(settings, name);
    return value && value->kind == VALUE_STRING && value->string.len > 0 ? str_c(run, value->string) : NULL;
}

bool puppet_conf_is_on(const Hash *settings, const char *name)
{
    return value_is_true(*hash_get_text(settings, name));
}

int puppet_conf_strictness(Run *run, const Hash *settings, Strictness *ret_strictness)
{
    static const char *const names[] = {
        [STRICT_WARNING] = "warning", [STRICT_OFF] = "off", [STRICT_ERROR] = "error"};

    for (Strictness each = 0; each < COUNT_OF(names); each++) {
        if (str_is(str_from(puppet_conf_text(run, settings, "strict")), names[each])) {
            *ret_strictness = each;
            return 0;
        }
    }
    return error_set(run, NO_POS, "strict must be off, warning or error");
}

int puppet_conf_check_supported(Run *run, const Hash *settings)
{
    static const struct {
        const char *name, *usual;
    } fixed[] = {{"data_binding_terminus", "hiera"},
                 {"node_terminus", "plain"},
                 {"noop", "false"},
                 {"skip_tags", ""},
                 {"tags", ""}};

    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        const Value *value = hash_get_text(settings, fixed[i].name);
        Str text = str_from(fixed[i].usual);

        if (value)
            TRY(format_text(run, *value, &text));
        if (!str_is(text, fixed[i].usual))
            return error_unsupported(run, NO_POS, "%s: the setting '%s = %.*s' is not supported",
                                     PUPPET_CONF_PATH, fixed[i].name, STR_ARG(text));
    }
    return 0;
}
