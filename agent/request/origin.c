#include "request/origin.h"
#include "base/buf.h"
#include "base/io.h"
#include "base/path.h"
#include "catalog/puppet_settings.h"
#include "catalog/site_choice.h"
#include "facts/facts.h"
#include "sys/content.h"

#include <string.h>

#define NO_PATH "(none)"
#define OPTIONS_START " (with "
#define OPTIONS_JOINT ", "
#define OPTIONS_END ")"
#define SITE_MARK "site"

/* In the order in which they are stored and told. The options follow the path. */
static const struct {
    size_t offset;
    const char *label;
} fields[] = {
    {offsetof(Origin, path)},
    {offsetof(Origin, host), "host "},
    {offsetof(Origin, personality), "personality "},
    {offsetof(Origin, facts_file), "the facts of "},
    {offsetof(Origin, modules), "the modules of "},
    {offsetof(Origin, fact_overrides), "the facts overridden: "},
    {offsetof(Origin, puppet_version), "Puppet "},
    {offsetof(Origin, settings), "the settings "},
    {offsetof(Origin, labels), "the labels "},
};

#define FIRST_OPTION 1
/* The last field is stored only if it is set, so that an origin without labels has one packed form in all
 * versions. */
#define ALWAYS_STORED (COUNT_OF(fields) - 1)

static const char **field(Origin *origin, size_t index)
{
    return (const char **)((char *)origin + fields[index].offset);
}

static Str module_path_text(Run *run, const TextList *folders)
{
    StrList real = {0};
    FOR_EACH (folder, folders)
        vec_push(run, &real, str_from(path_absolute(run, *folder)));
    return str_join(run, &real, STR(":"));
}

static const char *data_path(Run *run, const Config *config, const SiteOptions *site)
{
    const char *path = site->hiera_config ?: site->hieradata ?: config->paths.hieradata;
    if (site->hiera_config && str_is(path_name(str_from(path)), "hiera.yaml"))
        path = str_c(run, path_parent(str_from(path)));
    return path;
}

/* A value may be a secret. */
static const char *overrides_text(Run *run)
{
    StrList overrides = facts_overrides(run), names = {0};
    if (overrides.count == 0)
        return NULL;
    str_list_sort(&overrides);
    FOR_EACH (override, &overrides)
        vec_push(run, &names, str_slice(*override, 0, str_find(*override, STR("="))));
    Digest digest = digest_of_text(str_join(run, &overrides, (Str){"", 1}));
    return text_format(run, "%s %.16s", str_join(run, &names, STR(" ")).ptr, digest_text(run, &digest));
}

static const char *settings_text(Run *run, const Hash *given)
{
    StrList chosen = {0};
    FOR_EACH (entry, given) {
        const PuppetSetting *setting = puppet_setting_find(entry->key.string);
        if (setting && setting->flags & PUPPET_SETTING_CHOOSES_DATA && entry->value.kind == VALUE_STRING)
            vec_push(run, &chosen, str_format(run, "%s=%.*s", setting->name, STR_ARG(entry->value.string)));
    }
    str_list_sort(&chosen);
    return chosen.count ? str_join(run, &chosen, STR(" ")).ptr : NULL;
}

Origin origin_of(Run *run, const Config *config, const SiteOptions *site)
{
    const char *chosen = site_choice_path(run, config, site), *path = chosen ?: data_path(run, config, site);
    Origin origin = {.path = path && path[0] != '/' ? path_absolute(run, path) : path,
                     .is_site = chosen != NULL,
                     .facts_file = site->facts_file,
                     .fact_overrides = overrides_text(run),
                     .settings = site->settings ? settings_text(run, site->settings) : NULL};
    const StrList *personalities = &config->host.personalities;
    if (site->host && strcmp(site->host, config->host.name) != 0)
        origin.host = site->host;
    if (site->personality && !(personalities->count && str_is(personalities->items[0], site->personality)))
        origin.personality = site->personality;
    StrList labels = {0};
    FOR_EACH (label, &config->host.labels)
        vec_push(run, &labels, *label);
    str_list_sort(&labels);
    if (site->labels && !str_is(str_join(run, &labels, STR(",")), site->labels))
        origin.labels = site->labels;
    Str modules = module_path_text(run, &site->module_path);
    if (modules.len && !str_equal(modules, module_path_text(run, &config->paths.modules)))
        origin.modules = modules.ptr;
    if (site->dialect && site->dialect != config->dialect)
        origin.puppet_version = site->dialect->name;
    return origin;
}

SiteOptions origin_site_options(Run *run, Origin origin)
{
    SiteOptions options = {.host = origin.host,
                           .personality = origin.personality,
                           .labels = origin.labels,
                           .facts_file = origin.facts_file};
    if (origin.is_site)
        options.site = origin.path;
    else if (origin.path && io_is_directory(origin.path))
        options.hieradata = origin.path;
    else
        options.hiera_config = origin.path;
    StrList folders = str_split(run, str_from(origin.modules), STR(":"));
    FOR_EACH (folder, &folders)
        vec_push(run, &options.module_path, str_c(run, *folder));
    return options;
}

static bool is_same_text(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

bool origin_is_same(Run *run, Origin one, Origin other)
{
    if (one.is_site != other.is_site)
        return false;
    for (size_t i = FIRST_OPTION; i < COUNT_OF(fields); i++)
        if (!is_same_text(*field(&one, i), *field(&other, i)))
            return false;
    return is_same_text(one.path, other.path) ||
           (one.path && other.path &&
            is_same_text(path_absolute(run, one.path), path_absolute(run, other.path)));
}

const char *origin_text(Run *run, Origin origin)
{
    StrList options = {0};
    for (size_t i = FIRST_OPTION; i < COUNT_OF(fields); i++)
        if (*field(&origin, i))
            vec_push(run, &options, str_format(run, "%s%s", fields[i].label, *field(&origin, i)));
    const char *path = origin.path ?: NO_PATH;
    if (options.count == 0)
        return path;
    return text_format(run, "%s" OPTIONS_START "%s" OPTIONS_END, path,
                       str_join(run, &options, STR(OPTIONS_JOINT)).ptr);
}

/* Each field ends with a NUL. One that is set starts with '=', since it may be empty. A site's
 * mark follows them. */
Str origin_pack(Run *run, Origin origin)
{
    Buf packed = {.run = run};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (*field(&origin, i))
            buf_printf(&packed, "=%s", *field(&origin, i));
        if (*field(&origin, i) || i < ALWAYS_STORED)
            buf_add_char(&packed, 0);
    }
    if (origin.is_site)
        buf_add_text(&packed, SITE_MARK);
    return buf_str(&packed);
}

Origin origin_unpack(Run *run, Str packed)
{
    Origin origin = {0};
    Str value, rest;
    for (size_t i = 0; i < COUNT_OF(fields) && str_cut(packed, (Str){"", 1}, &value, &rest); i++) {
        if (value.len)
            *field(&origin, i) = str_c(run, str_skip(value, 1));
        packed = rest;
    }
    origin.is_site = str_is(packed, SITE_MARK);
    return origin;
}

/* The options come off the end one by one, until the one that opens the brackets. */
static bool read_options(Run *run, Str *text, Origin *origin)
{
    for (size_t i = COUNT_OF(fields); i-- > FIRST_OPTION;) {
        Str first = str_format(run, OPTIONS_START "%s", fields[i].label);
        Str later = str_format(run, OPTIONS_JOINT "%s", fields[i].label);
        bool is_first = str_contains(*text, first);
        Str value;
        if (str_cut(*text, is_first ? first : later, text, &value))
            *field(origin, i) = str_c(run, value);
        if (is_first)
            return true;
    }
    return false;
}

Origin origin_from_format_1(Run *run, Str text)
{
    Origin origin = {0};
    Str path = str_slice(text, 0, text.len - strlen(OPTIONS_END));
    if (!str_ends_with(text, STR(OPTIONS_END)) || !read_options(run, &path, &origin)) {
        origin = (Origin){0};
        path = text;
    }
    origin.path = str_is(path, NO_PATH) ? NULL : str_c(run, path);
    return origin;
}
