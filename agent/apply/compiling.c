#include "apply/compiling.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "types/registry.h"

int compiling_open_site(Run *run, const Config *config, const Request *request, Site **ret_site)
{
    SiteOptions options = request_site_options(run, request, config);
    Site *site;
    TRY(site_open(run, config, &options, &site));
    TRY(hiera_load_secrets(run, site->hiera, facts_top_scope(site->facts)));
    *ret_site = site;
    return 0;
}

int compiling_compile(Run *run, const Request *request, Site *site, CompileInput input, Catalog **ret_catalog)
{
    input.manifest = site_pin_file(run, request_manifest_on(run, request, site));
    input.code = request->code;
    /* The classes are named here too, so that a manifest that ignores `classes` cannot pass for them. */
    input.classes = request->classes;
    types_offer(run, &input);
    int result = compile_catalog(run, site, &input, ret_catalog);
    const Error *failure = result < 0 ? error_take(run) : NULL;
    /* An unknown fact that was taken for undef is the likely cause of a failure too. */
    TRY(facts_check_missed(run, site->facts));
    run->error = failure;
    return result;
}
