/* What the providers of packages share. */
#include "types/package/provider.h"

#include "base/io.h"
#include "lang/format.h"
#include "types/generate.h"
#include "types/params.h"

#define CACHE_NAME STR("package")

DECLARE_REGISTRY(package_providers);

static const PackageProvider *default_provider(void)
{
    static const PackageProvider *provider;
    if (!provider && !io_exists("/etc/debian_version"))
        provider = io_exists("/usr/bin/dnf")   ? &dnf_provider
                   : io_exists("/usr/bin/yum") ? &yum_provider
                                               : NULL;
    return provider = provider ?: &apt_provider;
}

const PackageProvider *package_provider(Run *run, const Resource *resource)
{
    for (const void *const *entry = package_providers_first; entry < package_providers_end; entry++) {
        const PackageProvider *provider = *entry;
        if (param_is(run, resource, "provider", provider->name))
            return provider;
    }
    return default_provider();
}

const char *package_provider_names(Run *run)
{
    StrList names = {0};
    for (const void *const *entry = package_providers_first; entry < package_providers_end; entry++)
        vec_push(run, &names, str_from(((const PackageProvider *)*entry)->name));
    str_list_sort(&names);
    return str_join(run, &names, STR(" ")).ptr;
}

Map *package_cache(Run *run, const Step *step)
{
    return host_table(run, step->host, CACHE_NAME);
}

void package_forget(Run *run, const Step *step)
{
    map_set(run, &step->host->caches, CACHE_NAME, NULL);
}

int package_add_options(Run *run, const Resource *resource, const char *name, TextList *argv)
{
    const Array *options = value_flatten(run, value_unwrap(resource_get(resource, name)));
    FOR_EACH (option, options) {
        Str key, value;
        if (option->kind != VALUE_HASH) {
            TRY(format_text(run, value_unwrap(*option), &value));
            vec_push(run, argv, str_c(run, value));
            continue;
        }
        FOR_EACH (entry, option->hash) {
            TRY(format_text(run, entry->key, &key));
            TRY(format_text(run, value_unwrap(entry->value), &value));
            vec_push(run, argv, text_format(run, "%.*s=%.*s", STR_ARG(key), STR_ARG(value)));
        }
    }
    return 0;
}
