#include "request/request.h"
#include "base/io.h"
#include "base/path.h"
#include "catalog/compile.h"
#include "catalog/site_choice.h"
#include "config/config.h"
#include "site/store.h"
#include "sys/content.h"

/* StarlingX's manifests write this value to /etc/platform/.config_applied. */
#define CONFIG_UUID_KEY "platform::config::params::config_uuid"

const char *request_manifest(const Request *request, const Config *config)
{
    return request->manifest || request->code ? request->manifest : config->paths.entry_manifest;
}

const char *request_source(const Request *request, const Config *config)
{
    return request->code ? COMPILE_CODE_PATH : request_manifest(request, config);
}

const char *request_source_key(Run *run, const Request *request, const Config *config)
{
    if (request->code) {
        Digest digest = digest_of_text(str_from(request->code));
        return digest_text(run, &digest);
    }
    const char *path = request->manifest ? path_absolute(run, request->manifest) : NULL;
    const char *entry = config->paths.entry_manifest;
    return path && entry && str_is(str_from(path), path_absolute(run, entry)) ? NULL : path;
}

bool request_is_binding(const Request *request)
{
    return request->purpose == PURPOSE_APPLY && (request->number || request->config_uuid);
}

TagFilter request_tag_filter(const Request *request)
{
    return (TagFilter){.only = request->tags, .skipped = request->skip_tags};
}

static void name_shipped_site(Run *run, const Config *config, const Request *request, SiteOptions *options)
{
    if (request->shipped_site && !options->tree)
        options->site = site_store_path(run, config, request->shipped_site);
}

int request_open_site(Run *run, const Config *config, Request *request)
{
    name_shipped_site(run, config, request, &request->site);
    return site_choice_open(run, config, &request->site);
}

int request_enter_site(Run *run, const Config *config, Request *request)
{
    TRY(request_open_site(run, config, request));
    if (!request->shipped_site)
        return 0;
    TRY(site_store_switch(run, config, request->shipped_site));
    request->site.site = NULL;
    return 0;
}

const char *request_site_digest(const Request *request)
{
    return request->site.tree ? request->site.tree->listing.digest : NULL;
}

/* An entry manifest in the current site is a part of each site, so a plan for the next one runs the next
 * one's. */
static const char *entry_manifest_on(Run *run, const Site *site)
{
    const char *entry = site->config->paths.entry_manifest;
    Str path = path_normalize(run, str_from(entry));
    Str current = path_normalize(run, str_from(site_store_path(run, site->config, NULL)));
    if (!path_is_within(path, current))
        return entry;
    return str_concat(run, str_from(site->folder), str_skip(path, current.len)).ptr;
}

const char *request_manifest_on(Run *run, const Request *request, const Site *site)
{
    if (!site->folder || request->manifest || request->code)
        return site_choice_unpacked_path(run, site, request_manifest(request, site->config));
    if (site->config->paths.entry_manifest)
        return entry_manifest_on(run, site);
    if (request->classes.count)
        return NULL;
    /* StarlingX's manifests are one for each kind of run, and must not run together. */
    bool has_own =
        site->manifest && io_exists(site->manifest) && !io_exists(site->config->paths.platform_conf);
    return has_own ? site->manifest : NULL;
}

SiteOptions request_site_options(Run *run, const Request *request, const Config *config)
{
    SiteOptions options = request->site;
    name_shipped_site(run, config, request, &options);
    options.noop |= request->dry_run;
    options.is_for_request = true;
    options.only_classes = !request_source(request, config);
    if (!request_manifest(request, config) || (request->classes.count == 0 && !request->config_uuid))
        return options;

    Hash *data = options.request_data ? hash_copy(run, options.request_data) : NEW(run, Hash);
    Array *classes = NEW(run, Array);
    FOR_EACH (name, &request->classes)
        vec_push(run, classes, value_string(*name));
    if (request->classes.count || !request->manifest)
        hash_set_text(run, data, "classes", value_array(classes));
    if (request->config_uuid)
        hash_set_text(run, data, CONFIG_UUID_KEY, value_text(request->config_uuid));
    options.request_data = data;
    return options;
}
