#include "request/request.h"
#include "base/path.h"
#include "catalog/compile.h"
#include "config/config.h"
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

SiteOptions request_site_options(Run *run, const Request *request, const Config *config)
{
    SiteOptions options = request->site;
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
