#include "request/request.h"
#include "catalog/compile.h"
#include "config/config.h"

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

SiteOptions request_site_options(Run *run, const Request *request, const Config *config)
{
    SiteOptions options = request->site;
    options.noop = request->dry_run;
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
