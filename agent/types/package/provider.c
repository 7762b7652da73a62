/* What the providers of packages share. */
#include "types/package/provider.h"

#include "lang/format.h"
#include "types/generate.h"

#define CACHE_NAME STR("package")

Map *package_cache(Run *run, const Step *step)
{
    return host_table(run, step->host, CACHE_NAME);
}

int package_run(Run *run, const Step *step, const Command *command)
{
    int result = spawn_check(run, command, NULL);
    map_set(run, &step->host->caches, CACHE_NAME, NULL);
    return result;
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
