#include "apply/run_settings.h"
#include "base/log.h"
#include "sys/shell.h"
#include "types/params.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define NOT_WHOLE "this run must be whole, but the tags in %s leave out %s"

void run_settings_give(Run *run, Request *request, const char *name, Value value)
{
    Hash *given = request->site.settings ? hash_copy(run, request->site.settings) : NEW(run, Hash);
    hash_set_text(run, given, name, value);
    request->site.settings = given;
}

bool run_settings_is_given(const Request *request, const char *name)
{
    return request->site.settings && hash_get_text(request->site.settings, name);
}

static bool is_users_own(const Request *request, const PuppetConf *conf, const char *name)
{
    bool is_own_file = run_settings_is_given(request, "confdir") || run_settings_is_given(request, "config");
    return is_own_file ? puppet_conf_is_chosen(conf, name) : run_settings_is_given(request, name);
}

/* The commands and files of the host's puppet.conf are root's. Puppet does not read it for anyone else. */
static void drop_what_is_roots(Run *run, const Request *request, PuppetConf *conf)
{
    static const char *const names[] = {"logdest", "postrun_command", "prerun_command",
                                        "write_catalog_summary"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!is_users_own(request, conf, names[i]))
            hash_set_text(run, conf->values, names[i], UNDEF);

    bool has_own_folder =
        dialect_has(run, DIALECT_SUMMARY_OF_VERSION_7)
            ? is_users_own(request, conf, "publicdir")
            : is_users_own(request, conf, "statedir") || is_users_own(request, conf, "vardir");
    if (!has_own_folder && !is_users_own(request, conf, "lastrunfile"))
        hash_set_text(run, conf->values, "lastrunfile", UNDEF);
}

const PuppetConf *run_settings_for_user(Run *run, const Request *request, const PuppetConf *conf)
{
    if (!conf || geteuid() == 0)
        return conf;
    PuppetConf *own = NEW(run, PuppetConf);
    *own = puppet_conf_reuse(run, conf);
    drop_what_is_roots(run, request, own);
    return own;
}

int run_settings_load(Run *run, const Config *config, const Request *request, const PuppetConf **ret_conf)
{
    SiteOptions options = request->site;
    options.only_classes = !request_source(request, config);
    PuppetConf *conf = NULL;
    if (!options.only_classes || (options.settings && options.settings->count)) {
        conf = NEW(run, PuppetConf);
        TRY(site_load_conf(run, config, &options, conf));
    }
    *ret_conf = conf;
    return 0;
}

static void fill_tags(Run *run, const PuppetConf *conf, const char *setting, StrList *tags)
{
    StrList fields = str_split(run, str_from(puppet_conf_text(run, conf->values, setting)), STR(","));
    if (tags->count)
        return;
    FOR_EACH (field, &fields)
        if (str_trim(*field).len)
            vec_push(run, tags, str_copy(run, str_trim(*field)));
}

int run_settings_follow(Run *run, const PuppetConf *conf, Request *request)
{
    const char *path = puppet_conf_text(run, conf->values, "path");
    if (puppet_conf_is_on(conf->values, "noop") && !request->dry_run)
        return error_set(run, NO_POS, "%s sets noop, so nothing was applied", conf->path);
    if (path && strcmp(path, "none") != 0 &&
        setenv("PATH", text_format(run, "%s:/usr/sbin:/sbin", path), true) < 0)
        return error_errno(run, errno, "cannot set the PATH");
    fill_tags(run, conf, "tags", &request->tags);
    fill_tags(run, conf, "skip_tags", &request->skip_tags);
    return 0;
}

int run_settings_check_tags(Run *run, const PuppetConf *conf, const Request *request, const Catalog *catalog)
{
    TagFilter filter = {0};
    if (!run_settings_is_given(request, "tags"))
        fill_tags(run, conf, "tags", &filter.only);
    if (!run_settings_is_given(request, "skip_tags"))
        fill_tags(run, conf, "skip_tags", &filter.skipped);
    if (filter.only.count + filter.skipped.count == 0)
        return 0;
    if (!catalog)
        return error_set(run, NO_POS, NOT_WHOLE, conf->path, "a step of Puppet's run");
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->schema && tags_leave_out(run, &filter, *resource))
            return error_set(run, (*resource)->pos, NOT_WHOLE, conf->path, resource_label(run, *resource));
    return 0;
}

static bool is_exempt(const Resource *resource)
{
    return !param_boolean(resource, "noop", true);
}

ResourceList run_settings_exempt_steps(Run *run, const Catalog *catalog)
{
    ResourceList steps = {0};
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->schema && is_exempt(*resource))
            vec_push(run, &steps, *resource);
    return steps;
}

void run_settings_hold_steps_back(Run *run, Catalog *catalog)
{
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->schema && !is_exempt(*resource))
            resource_set(run, *resource, STR("noop"), value_boolean(true), (*resource)->pos);
}

int run_settings_call(Run *run, const PuppetConf *conf, const char *setting, bool is_dry)
{
    const char *text = puppet_conf_text(run, conf->values, setting);
    Command command = {.progress = setting};
    if (!text)
        return 0;
    if (is_dry) {
        log_notice(run, "Would run the %s: %s", setting, text);
        return 0;
    }
    if (shell_prepare(run, (Shell){0}, str_from(text), &command) < 0 || spawn_check(run, &command, NULL) < 0)
        return error_wrap(run, NO_POS, "the %s failed", setting);
    return 0;
}
