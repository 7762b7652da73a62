#include "catalog/puppet_conf.h"

#include "base/dialect.h"
#include "base/io.h"
#include "base/log.h"
#include "base/suggest.h"
#include "catalog/puppet_settings.h"
#include "lang/format.h"
#include "sys/inputs.h"
#include "sys/trust.h"

#include <errno.h>

#define STRAY_LINE "%s:%zu: this line is no [section], `name = value` or comment"

/* Honoured settings of which only some values are. */
static const struct {
    const char *name, *values[2];
} partly_honoured[] = {
    {"data_binding_terminus", {"hiera"}},
    {"node_terminus", {"plain", "exec"}},
};

static const Hash no_settings;

static void set_defaults(Run *run, const PuppetLayout *layout, Hash *written)
{
    for (const PuppetSetting *each = puppet_settings; each < puppet_settings + puppet_settings_count;
         each++) {
        const char *text = puppet_setting_default(run, each);
        hash_set_text(run, written, each->name, text ? value_text(text) : UNDEF);
    }
    puppet_layout_set_defaults(run, layout, written);
}

static void lay_over(Run *run, const Hash *given, Hash *written)
{
    FOR_EACH (entry, given ?: &no_settings)
        hash_set(run, written, entry->key,
                 entry->value.kind == VALUE_STRING
                     ? entry->value
                     : value_text(value_is_true(entry->value) ? "true" : "false"));
}

static void take_from_file(Run *run, const PuppetConfTerms *terms, Str text, Hash *written, PuppetConf *conf)
{
    PuppetFile file = puppet_file_parse(run, text, terms->section ?: "user");

    conf->strays = file.strays;
    conf->modes = file.modes;
    FOR_EACH (entry, &file.written) {
        const PuppetSetting *setting = puppet_setting_find(entry->key.string);
        if (terms->only_classes && setting &&
            (setting->flags & PUPPET_SETTING_FOR_MANIFESTS || setting->use == PUPPET_SETTING_REFUSED)) {
            if (!str_is(entry->value.string, puppet_setting_default(run, setting)))
                vec_push(run, &conf->unbinding, entry->key.string);
            continue;
        }
        hash_set(run, written, entry->key, entry->value);
        hash_set(run, &conf->chosen, entry->key, value_text(conf->path));
    }
}

static int read_value(Run *run, const PuppetConfTerms *terms, const Hash *written, PuppetConf *conf,
                      const PuppetSetting *setting, HashEntry *entry)
{
    if (entry->value.kind != VALUE_STRING || str_is(entry->key.string, "code"))
        return 0;
    TRY(puppet_file_expand(run, written, entry->value.string, &entry->value.string));
    if (!setting || puppet_setting_read(run, setting, entry->value.string, &entry->value) == 0)
        return 0;
    if (setting->use != PUPPET_SETTING_HONOURED) {
        /* No run hangs on it, so it stays text. */
        error_take(run);
        return 0;
    }
    if (hash_get(terms->given ?: &no_settings, entry->key))
        return -1;
    /* A host that runs no manifest may have no use for Puppet, and its file must stop nothing else. */
    error_take(run);
    hash_set(run, &conf->bad_values, entry->key, entry->value);
    const char *usual = puppet_setting_default(run, setting);
    entry->value = UNDEF;
    return usual ? puppet_setting_read(run, setting, str_from(usual), &entry->value) : 0;
}

/* `written` has the defaults, and so starts with the settings of the table, in its order. */
static int settle(Run *run, const PuppetConfTerms *terms, Str text, Hash *written, PuppetConf *conf)
{
    take_from_file(run, terms, text, written, conf);
    lay_over(run, terms->given, written);
    FOR_EACH (entry, terms->given ?: &no_settings)
        hash_set(run, &conf->chosen, entry->key,
                 value_string(str_format(run, "--%.*s", STR_ARG(entry->key.string))));

    conf->values = hash_copy(run, written);
    FOR_EACH (entry, conf->values) {
        size_t row = (size_t)(entry - conf->values->items);
        const PuppetSetting *setting = row < puppet_settings_count ? &puppet_settings[row] : NULL;
        if (read_value(run, terms, written, conf, setting, entry) < 0) {
            const Value *place = hash_get(&conf->chosen, entry->key);
            return error_wrap(run, NO_POS, "%s", place ? place->string.ptr : conf->path);
        }
    }
    FOR_EACH (entry, &conf->chosen) {
        const PuppetSetting *setting = puppet_setting_find(entry->key.string);
        Value value = *hash_get(conf->values, entry->key);
        if (setting && setting->flags & PUPPET_SETTING_IS_SECRET && !str_is(value.string, setting->usual))
            value_sensitive(run, value);
    }
    if (!puppet_conf_text(run, conf->values, "environment"))
        return error_set(run, NO_POS, "%s: environment must be a name",
                         hash_get_text(&conf->chosen, "environment")->string.ptr);
    return 0;
}

int puppet_conf_parse(Run *run, const PuppetConfTerms *terms, Str text, PuppetConf *ret_conf)
{
    PuppetConf conf = {.path = "puppet.conf", .has_file = true};
    Hash written = {0};

    set_defaults(run, &conf.layout, &written);
    TRY(settle(run, terms, text, &written, &conf));
    *ret_conf = conf;
    return 0;
}

int puppet_conf_load(Run *run, const PuppetConfTerms *terms, PuppetConf *ret_conf)
{
    const Hash *given = terms->given ?: &no_settings;
    PuppetConf conf = {.layout = puppet_layout_find(run, puppet_conf_text(run, given, "confdir"))};
    Hash written = {0};
    Str path, *text = NEW(run, Str);

    set_defaults(run, &conf.layout, &written);
    lay_over(run, given, &written);
    TRY(puppet_file_expand(run, &written, STR("$config"), &path));
    conf.path = path.ptr;
    conf.has_file = io_exists(conf.path);
    if (conf.has_file && trust_read_file(run, conf.path, PUPPET_FILE_SIZE_MAX, text) == 0) {
        conf.text = text;
    } else if (conf.has_file) {
        if (run->error->errnum != EACCES)
            return -1;
        log_warning(run, "%s; using Puppet's default settings", error_message(run, error_take(run)).ptr);
    }
    hash_set_text(run, &written, "config", value_string(path));
    TRY(settle(run, terms, *text, &written, &conf));
    *ret_conf = conf;
    return 0;
}

PuppetConf puppet_conf_reuse(Run *run, const PuppetConf *conf)
{
    PuppetConf copy = *conf;

    copy.values = hash_copy(run, conf->values);
    if (conf->text)
        inputs_note_text(run, conf->path, conf->text);
    return copy;
}

void puppet_conf_name_host(Run *run, PuppetConf *conf, Str certname)
{
    FOR_EACH (entry, conf->values) {
        if (entry->value.kind != VALUE_STRING || !str_contains(entry->value.string, STR("$")) ||
            str_is(entry->key.string, "code"))
            continue;
        Str text = str_replace(run, entry->value.string, STR("${certname}"), STR("$certname"));
        entry->value.string = str_replace(run, text, STR("$certname"), certname);
    }
    hash_set_text(run, conf->values, "certname", value_string(certname));
}

bool puppet_conf_is_chosen(const PuppetConf *conf, const char *name)
{
    return hash_get_text(&conf->chosen, name) != NULL;
}

static Str text_of(Run *run, const PuppetConf *conf, Value name)
{
    Str text = {0};

    if (format_text(run, *hash_get(conf->values, name), &text) < 0)
        error_take(run);
    return text;
}

static bool has_default(Run *run, const PuppetConf *conf, const PuppetSetting *setting)
{
    Str text = text_of(run, conf, value_text(setting->name)), usual = {0};

    if (puppet_file_expand(run, conf->values, str_from(puppet_setting_default(run, setting)), &usual) < 0)
        error_take(run);
    return str_equal(text, usual);
}

static void warn_of_unknown(Run *run, const PuppetConf *conf, Str name)
{
    Suggestion nearest = {.typed = name};

    for (size_t i = 0; i < puppet_settings_count; i++)
        suggest_consider(&nearest, str_from(puppet_settings[i].name));
    log_warning(run, "%s: '%.*s' is not one of Puppet's settings%s", conf->path, STR_ARG(name),
                suggest_text(run, &nearest));
}

/* For one of `bad_values`. */
static int complain(Run *run, const PuppetConf *conf, const HashEntry *bad)
{
    puppet_setting_read(run, puppet_setting_find(bad->key.string), bad->value.string, &(Value){0});
    return error_wrap(run, NO_POS, "%s", conf->path);
}

void puppet_conf_warn(Run *run, const PuppetConf *conf)
{
    if (conf->layout.unread)
        log_warning(run, "'%s' is not read, since this host's site is in %s", conf->layout.unread,
                    conf->layout.is_upstream ? "/etc/puppetlabs" : "/etc/puppet");
    if (conf->strays.line)
        log_warning(run, STRAY_LINE ", so it is not read", conf->path, conf->strays.line);
    if (conf->strays.section.len)
        log_warning(run, "%s: [%.*s] is not one of Puppet's sections, so its settings are not read",
                    conf->path, STR_ARG(conf->strays.section));
    if (conf->unbinding.count)
        log_warning(run, "%s: these settings hold only when a manifest is run: %s", conf->path,
                    str_join(run, &conf->unbinding, STR(", ")).ptr);
    FOR_EACH (bad, &conf->bad_values) {
        complain(run, conf, bad);
        log_warning(run, "%s; using the default", error_message(run, error_take(run)).ptr);
    }
    FOR_EACH (entry, &conf->chosen) {
        const PuppetSetting *setting = puppet_setting_find(entry->key.string);
        if (!setting)
            warn_of_unknown(run, conf, entry->key.string);
        else if (setting->use == PUPPET_SETTING_WARNED_OF && !has_default(run, conf, setting) &&
                 !str_is(text_of(run, conf, entry->key), "none"))
            log_warning(run, "%s: the setting '%s' has no effect here", entry->value.string.ptr,
                        setting->name);
    }
}

static bool is_supported(Run *run, const PuppetConf *conf, const PuppetSetting *setting)
{
    if (!puppet_setting_exists(run, setting))
        return true;
    for (size_t i = 0; i < COUNT_OF(partly_honoured); i++) {
        const char *const *values = partly_honoured[i].values;
        if (strcmp(partly_honoured[i].name, setting->name) == 0) {
            Str text = text_of(run, conf, value_text(setting->name));
            return str_is(text, values[0]) || (values[1] && str_is(text, values[1]));
        }
    }
    return setting->use != PUPPET_SETTING_REFUSED || has_default(run, conf, setting);
}

int puppet_conf_check_for_manifest(Run *run, const PuppetConf *conf)
{
    FOR_EACH (bad, &conf->bad_values)
        if (puppet_setting_is_checked(run, puppet_setting_find(bad->key.string)))
            return complain(run, conf, bad);
    /* Without such a terminus `puppet apply` has no cache, and applies what it has compiled. */
    if (puppet_conf_is_on(conf->values, "use_cached_catalog") &&
        puppet_conf_text(run, conf->values, "catalog_cache_terminus"))
        return error_set(run, NO_POS,
                         "%s: use_cached_catalog holds this host to a cached catalog, so nothing was applied",
                         hash_get_text(&conf->chosen, "use_cached_catalog")->string.ptr);
    if (conf->strays.lost.len)
        return error_set(run, NO_POS, STRAY_LINE ", so the setting '%.*s' would be lost", conf->path,
                         conf->strays.lost_line, STR_ARG(conf->strays.lost));
    if (conf->layout.unread_guard)
        return error_set(run, NO_POS,
                         "both /etc/puppet and /etc/puppetlabs hold a site, and the second sets '%s'; remove "
                         "one, or choose with --confdir",
                         conf->layout.unread_guard);
    return 0;
}

int puppet_conf_check_supported(Run *run, const PuppetConf *conf)
{
    FOR_EACH (entry, &conf->chosen) {
        const PuppetSetting *setting = puppet_setting_find(entry->key.string);
        if (setting && !is_supported(run, conf, setting))
            return error_unsupported(run, NO_POS, "%s: the setting '%s = %s' is not supported",
                                     entry->value.string.ptr, setting->name,
                                     str_c(run, text_of(run, conf, entry->key)));
    }
    return 0;
}

int puppet_conf_read_environment(Run *run, const Hash *settings, const char *file, Hash *ret_written)
{
    Str text;

    TRY(trust_read_file(run, file, PUPPET_FILE_SIZE_MAX, &text));
    Hash written = puppet_file_parse(run, text, "main").written;
    FOR_EACH (entry, &written)
        if (puppet_file_expand(run, settings, entry->value.string, &entry->value.string) < 0)
            return error_wrap(run, NO_POS, "%s", file);
    *ret_written = written;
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

Strictness puppet_conf_strictness(const Hash *settings)
{
    Str level = hash_get_text(settings, "strict")->string;
    return str_is(level, "off") ? STRICT_OFF : str_is(level, "error") ? STRICT_ERROR : STRICT_WARNING;
}
