/* The small files of settings: hiera.yaml, puppet.conf, platform.conf, external facts and os-release; and
 * the answer of an external node classifier. */
#include "catalog/classifier.h"
#include "catalog/puppet_conf.h"
#include "config/config.h"
#include "facts/core.h"
#include "hiera/hierarchy.h"
#include "scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    const char *path = scratch_write(&run, "settings", text);
    for (int in_module = 0; in_module < 2; in_module++)
        if (hierarchy_read(&run, path,
                           &(HierarchyOwner){.is_site = !in_module,
                                             .module = in_module ? STR("m") : STR(""),
                                             .codedir = "/code"},
                           &(Hierarchy){0}) < 0)
            error_render(&run, error_take(&run));

    PuppetConf conf;
    if (puppet_conf_parse(&run, &(PuppetConfTerms){0}, text, &conf) == 0) {
        puppet_conf_name_host(&run, &conf, STR("host"));
        puppet_conf_check_for_manifest(&run, &conf);
        puppet_conf_check_supported(&run, &conf);
    }
    if (classifier_parse(&run, &(Source){.path = "answer", .text = text}, &(Classification){0}) < 0)
        error_render(&run, error_take(&run));

    /* A personality names a file of hieradata. */
    HostConfig host = {0};
    config_fill_identity(&run, path, &host);
    FOR_EACH (name, &host.personalities)
        if (str_contains(*name, STR("/")) || str_has_nul(*name))
            abort();

    facts_add_lines(&run, &(Hash){0}, text);
    fact_number(fact_field(text, "VERSION_ID", '='));
    return 0;
}
