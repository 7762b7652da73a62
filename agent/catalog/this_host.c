#include "catalog/this_host.h"

#include "config/config.h"

static Value describe_labels(Run *run, const StrList *labels)
{
    Hash *described = NEW(run, Hash);
    FOR_EACH (label, labels) {
        Str key, value;
        str_cut(*label, STR("="), &key, &value);
        if (!hash_get(described, value_string(key)))
            hash_set(run, described, value_string(key), value_string(value));
    }
    return value_hash(described);
}

const Hash *this_host_describe(Run *run, const Config *config, const SiteOptions *options)
{
    const HostConfig *host = &config->host;
    Str personality = options->personality || host->personalities.count == 0 ? str_from(options->personality)
                                                                             : host->personalities.items[0];
    StrList labels = options->labels ? str_split(run, str_from(options->labels), STR(",")) : host->labels;
    Hash *described = NEW(run, Hash);

    hash_set_text(run, described, "name", value_text(options->host ?: host->name));
    hash_set_text(run, described, "personality", personality.len ? value_string(personality) : UNDEF);
    hash_set_text(run, described, "labels", describe_labels(run, &labels));
    return described;
}
