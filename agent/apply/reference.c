#include "apply/reference.h"
#include "apply/compiling.h"
#include "base/log.h"
#include "catalog/this_host.h"
#include "state/requests/owed_classes.h"

const Request *reference_request(Run *run, const Demand *demand, const char *config_uuid)
{
    if (demand->source && demand->source[0] != '/')
        return NULL;
    Request *request = NEW(run, Request);
    *request = (Request){.classes = owed_is_main_name(demand->name) ? (StrList){0} : demand->asked,
                         .manifest = demand->source,
                         .config_uuid = config_uuid,
                         .site = origin_site_options(run, demand->origin)};
    return request;
}

const Shapes *reference_compile(Run *run, const Agenda *agenda, const Request *request)
{
    const Site *own = agenda->host->site;
    Request borrowing = *request;
    borrowing.site.facts_lender = own->facts;
    borrowing.site.borrows_all_facts =
        str_is(str_from(own->options.facts_file), request->site.facts_file ?: "") &&
        str_is(str_from(own->options.host), request->site.host ?: own->config->host.name) &&
        value_identical(value_hash(this_host_describe(run, own->config, &own->options)),
                        value_hash(this_host_describe(run, own->config, &request->site)));

    Log *log = run->log;
    run->log = NEW(run, Log);
    Site *site;
    Catalog *catalog;
    Shapes *shapes = NULL;
    if (compiling_open_site(run, own->config, &borrowing, &site) == 0 &&
        compiling_compile(run, &borrowing, site, (CompileInput){0}, &catalog) == 0 && !run->log->site_error) {
        shapes = NEW(run, Shapes);
        *shapes = shapes_of(run, catalog);
    }
    error_take(run);
    run->log = log;
    return shapes;
}

bool reference_agrees(Run *run, const Shapes *reference, const Shapes *shapes, Str name)
{
    if (!reference || !shapes_has(reference, name))
        return false;
    FOR_EACH (class, shapes_closure(run, reference, name))
        if (!str_is(str_from(shapes_digest(run, shapes, *class)),
                    shapes_digest(run, reference, *class) ?: ""))
            return false;
    return shapes_closure(run, shapes, name)->count == shapes_closure(run, reference, name)->count;
}
