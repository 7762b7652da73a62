/* A type gives way as a whole, so that one run never has two ideas of a file. It does so if:
 *
 * - a manifest's resource has an attribute, a value or a provider that only the module knows;
 * - the module's type sets a default that ours does not, which would act with no word in any manifest;
 * - the module is of a later major release than ours follows, and so may have changed anything.
 *
 * The last two are read from the module's text. To ask Ruby would cost every run its start. */
#include "types/deputy.h"

#include "base/log.h"
#include "lang/compare.h"
#include "types/generate.h"
#include "types/habits.h"
#include "types/module/module_type.h"
#include "types/params.h"

#include <ctype.h>

typedef struct Deputy {
    const char *type, *module;
    const char *first_unknown; /* The module's first major release that the type was not compared with. */
    const char *provider;      /* The one that ours is; or NULL. */
    /* As read_default gives them, of all releases that ours follows, and with `|` between them. */
    const char *defaults;
    /* Types of one family give way together, and their resources work together or share what they have read.
     * NULL if each resource is on its own. */
    const char *family;
    bool validate_only_reads; /* So it can be asked early what it refuses. */
} Deputy;

static const Deputy deputies[] = {
    {.type = "anchor", .module = "stdlib", .first_unknown = "11.0.0", .defaults = ""},
    {.type = "augeas",
     .module = "augeas_core",
     .first_unknown = "3.0.0",
     .provider = "augeas",
     .defaults = "context=|force=false|load_path=|onlyif=|root=/|show_diff=true|type_check=false|returns=0"},
    {.type = "concat_file",
     .module = "concat",
     .first_unknown = "11.0.0",
     .family = "concat",
     .defaults = "ensure=present|backup=puppet|create_empty_file=true|ensure_newline=false|force=false|"
                 "format=plain|order=numeric|replace=true"},
    {.type = "concat_fragment",
     .module = "concat",
     .first_unknown = "11.0.0",
     .family = "concat",
     .defaults = "order=10"},
    {.type = "cron",
     .module = "cron_core",
     .first_unknown = "3.0.0",
     .provider = "crontab",
     .family = "cron",
     .defaults = "target=?|user=?"},
    {.type = "file_line",
     .module = "stdlib",
     .first_unknown = "11.0.0",
     .provider = "ruby",
     .defaults = "ensure=present|append_on_no_match=true|encoding=UTF-8|match_for_absence=false|replace=true|"
                 "replace_all_matches_not_matching_line=false",
     .validate_only_reads = true},
    {.type = "host",
     .module = "host_core",
     .first_unknown = "3.0.0",
     .provider = "parsed",
     .family = "host",
     .defaults = "target=?"},
    {.type = "ini_setting",
     .module = "inifile",
     .first_unknown = "7.0.0",
     .provider = "ruby",
     .defaults = "ensure=present|force_new_section_creation=true|indent_char= |key_val_separator= = |"
                 "refreshonly=false|section=|section_prefix=[|section_suffix=]|show_diff=true",
     .validate_only_reads = true},
    {.type = "mount",
     .module = "mount_core",
     .first_unknown = "3.0.0",
     .provider = "parsed",
     .family = "mount",
     .defaults = "remounts=?|blockdevice=?|dump=?|pass=?|target=?"},
    {.type = "ssh_authorized_key",
     .module = "sshkeys_core",
     .first_unknown = "4.0.0",
     .provider = "parsed",
     .family = "ssh_authorized_key",
     .defaults = "drop_privileges=true|options=absent|target=absent",
     .validate_only_reads = true},
    {.type = "sshkey",
     .module = "sshkeys_core",
     .first_unknown = "4.0.0",
     .provider = "parsed",
     .family = "sshkey",
     .defaults = "target=?"},
};

/* NULL if the type is none. */
static const Deputy *deputy_of(const TypeSchema *schema)
{
    if (!schema || module_type_is((const ResourceType *)schema))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(deputies); i++)
        if (strcmp(deputies[i].type, schema->name) == 0)
            return &deputies[i];
    return NULL;
}

/* What the module's text says. */

static Str leading_word(Str text)
{
    size_t length = 0;
    while (length < text.len && (isalnum((unsigned char)text.ptr[length]) || text.ptr[length] == '_'))
        length++;
    return str_slice(text, 0, length);
}

static Str skip_any(Str text, const char *characters)
{
    while (text.len > 0 && text.ptr[0] && strchr(characters, text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

/* What follows `defaultto`: a literal without its quotes or colon, or "?" for what is computed. */
static Str read_default(Str text)
{
    text = skip_any(text, " \t({:");
    Str literal = leading_word(text), rest = str_skip(text, literal.len);
    if (str_starts_with(text, STR("'")) || str_starts_with(text, STR("\"")))
        str_cut(str_skip(text, 1), str_slice(text, 0, 1), &literal, &rest);
    else if (str_is(literal, "do"))
        return STR("?");
    rest = skip_any(rest, " \t)}");
    return rest.len == 0 || rest.ptr[0] == '#' ? literal : STR("?");
}

/* The first attribute whose default ours does not follow; or empty. */
static Str other_default(Run *run, const Deputy *deputy, Str text)
{
    StrList known = str_split(run, str_from(deputy->defaults), STR("|"));
    Str attribute = {0};
    for (Str line; str_next_line(&text, &line);) {
        line = str_trim(line);
        Str word = leading_word(line), rest = str_skip(line, word.len);
        if (str_is(word, "newparam") || str_is(word, "newproperty"))
            attribute = leading_word(skip_any(rest, " \t(:'\""));
        else if (str_is(word, "ensurable"))
            attribute = STR("ensure");
        else if (str_is(word, "defaultto") &&
                 !str_list_has(&known,
                               str_format(run, "%.*s=%.*s", STR_ARG(attribute), STR_ARG(read_default(rest)))))
            return attribute;
    }
    return (Str){0};
}

/* The reasons to give way. Each is NULL if there is none. */

static const char *module_reason(Run *run, Host *host, const Deputy *deputy, const Module *module)
{
    Str release = module_release(run, host, module);
    if (strcmp(module->name, deputy->module) == 0 && release.len > 0 &&
        compare_versions(release, str_from(deputy->first_unknown)) >= 0)
        return text_format(run, "its release %.*s is newer than the built-in type", STR_ARG(release));
    Str attribute = other_default(run, deputy, module_type_text(run, host, module, deputy->type));
    if (attribute.len > 0)
        return text_format(run, "it has a default of its own for '%.*s'", STR_ARG(attribute));
    return NULL;
}

static bool is_known(const Resource *resource, const Attribute *attribute)
{
    const ParamSpec *spec = schema_param(resource->schema, attribute->name);
    return spec && !(spec->flags & PARAM_YAML_ONLY);
}

static bool takes(Run *run, const Deputy *deputy, const Module *module, const Resource *resource,
                  const Attribute *attribute)
{
    if (!is_known(resource, attribute))
        return false;
    /* No type has a say in these. */
    if (schema_param(&metaparameters, attribute->name))
        return true;
    if (str_is(attribute->name, "provider")) {
        const char *name = param_text(run, resource, "provider", "");
        return strcmp(name, deputy->provider) == 0 ||
               !module_file(run, module,
                            text_format(run, "lib/puppet/provider/%s/%s.rb", deputy->type, name));
    }
    if (params_validate_attribute(run, resource, attribute) == 0)
        return true;
    error_take(run);
    return false;
}

static const char *resource_reason(Run *run, Host *host, const Deputy *deputy, const Module *module,
                                   const Resource *resource)
{
    const Attribute *unknown = NULL;
    FOR_EACH (attribute, &resource->attributes)
        if (!unknown && !takes(run, deputy, module, resource, attribute))
            unknown = attribute;
    FOR_EACH (attribute, &resource->postponed)
        if (!unknown && !is_known(resource, attribute))
            unknown = attribute;
    if (unknown)
        return text_format(run, "the built-in type does not take the '%.*s' of %s", STR_ARG(unknown->name),
                           resource_label(run, resource));
    if (deputy->validate_only_reads && !resource->waits &&
        resource_type(resource)->validate(run, host, resource) < 0 && error_take(run)->unsupported)
        return text_format(run, "the built-in type cannot apply %s", resource_label(run, resource));
    return NULL;
}

/* Deciding. */

/* The first that has the type; or NULL. */
static int find_module(Run *run, Host *host, const Deputy *deputy, const Module **ret_module)
{
    const char *file = text_format(run, "lib/puppet/type/%s.rb", deputy->type);
    ModuleList modules;
    TRY(modules_list(run, host->site->modules, &modules));
    *ret_module = NULL;
    FOR_EACH (module, &modules)
        if (!*ret_module && module_file(run, *module, file))
            *ret_module = *module;
    return 0;
}

static int find_reason(Run *run, Host *host, const Deputy *deputy, const char **ret_reason)
{
    const Module *module;
    TRY(find_module(run, host, deputy, &module));
    const char *reason = module ? module_reason(run, host, deputy, module) : NULL;
    FOR_EACH (resource, &host->catalog->resources)
        if (module && !reason && !(*resource)->from_yaml && deputy_of((*resource)->schema) == deputy)
            reason = resource_reason(run, host, deputy, module, *resource);
    *ret_reason = reason;
    return 0;
}

static bool go_together(const Deputy *a, const Deputy *b)
{
    return a == b || (a->family && b->family && strcmp(a->family, b->family) == 0);
}

/* A YAML step keeps the built-in type, so the module's would not see it. */
static int refuse_steps(Run *run, const Host *host, const Deputy *deputy, const char *reason)
{
    FOR_EACH (each, &host->catalog->resources) {
        const Resource *step = *each;
        const Deputy *own = deputy_of(step->schema);
        bool is_of_family = own ? go_together(own, deputy)
                                : step->schema && step->schema->yaml_only &&
                                      str_starts_with(str_from(step->schema->name), str_from(deputy->family));
        if (step->from_yaml && is_of_family)
            return error_unsupported(
                run, step->pos,
                "%s: a YAML step is not supported beside the module's own %s, which this "
                "run needs since %s",
                resource_label(run, step), deputy->type, reason);
    }
    return 0;
}

/* 1, 0 or -1. A YAML step is no cause to decide, but it follows what was decided for the manifests. */
static int gives_way(Run *run, Host *host, const Deputy *deputy, const Resource *asker)
{
    Map *reasons = host_table(run, host, STR("reasons to give way"));
    Str key = str_from(deputy->family ? deputy->family : deputy->type);
    if (map_has(reasons, key) || asker->from_yaml)
        return map_get(reasons, key) != NULL;
    const char *reason = NULL;
    for (size_t i = 0; i < COUNT_OF(deputies) && !reason; i++)
        if (go_together(&deputies[i], deputy))
            TRY(find_reason(run, host, &deputies[i], &reason));
    if (reason && deputy->family)
        TRY(refuse_steps(run, host, deputy, reason));
    if (reason)
        log_info(run, "Using the module's own %s, since %s", key.ptr, reason);
    map_set(run, reasons, key, (void *)reason);
    return reason != NULL;
}

int deputy_resolve(Run *run, Host *host, const Resource *asker, const ResourceType **type)
{
    const Deputy *deputy = deputy_of(&(*type)->schema);
    int result = deputy ? gives_way(run, host, deputy, asker) : 0;
    if (result <= 0)
        return result;
    int found = module_type_find(run, host->site, str_from(deputy->type), type);
    if (found == 0)
        return error_set(run, NO_POS, "the module that has the other types of %s lacks %s", deputy->family,
                         deputy->type);
    return found < 0 ? -1 : 0;
}

int deputies_give_way(Run *run, Host *host)
{
    FOR_EACH (each, &host->catalog->resources) {
        Resource *resource = *each;
        if (!resource->schema || resource->from_yaml)
            continue;
        const ResourceType *type = resource_type(resource);
        if (deputy_resolve(run, host, resource, &type) < 0)
            return error_place(run, resource->pos);
        resource->schema = &type->schema;
    }
    return 0;
}
