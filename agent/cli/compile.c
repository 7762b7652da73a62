#include "base/io.h"
#include "base/log.h"
#include "catalog/render.h"
#include "catalog/site_doubts.h"
#include "cli/inputs.h"

#include <unistd.h>

static const Option compile_options[] = {
    {"graph", .help = "Print the resources and their relationships for Graphviz, as DOT."},
    {0},
};

static int print_catalog(Run *run, Site *site, const Catalog *catalog)
{
    json_auto_t *json = NULL;

    TRY(render_json(run, site, catalog, &json));
    return json_print(run, json);
}

static int compile_main(Run *run, const Args *args)
{
    Catalog *catalog;
    Site *site;
    Str graph;
    Job job;

    TRY(inputs_find_work(run, &args));
    if (!inputs_name_work(args))
        return args_refuse(run, args, "name what to compile: --class NAME, a manifest, or -e CODE");
    TRY(inputs_job(run, args, &job));
    job.keeps_deferred = true;
    /* Standard output is the catalog's, so what notice() prints goes beside the warnings. */
    FOR_EACH (sink, &run->log->sinks)
        if (sink->fd == STDOUT_FILENO)
            sink->fd = STDERR_FILENO;
    TRY(job_compile(run, &job, &site, &catalog));
    puppet_conf_warn(run, &site->conf);
    site_doubts_warn(run, site, &job.request.site);

    if (!args_flag(args, "graph"))
        return print_catalog(run, site, catalog);
    TRY(render_graph(run, catalog, &graph));
    return io_write_all(run, STDOUT_FILENO, graph);
}

static const CliCommand compile_command = {
    .name = "compile",
    .synopsis = "(--class NAME... | FILE.pp | -e CODE) [OPTION]...",
    .summary = "Print the catalog as Puppet's JSON, secrets included. Nothing is applied.",
    .options = {class_options, site_options, compile_options},
    .operands_max = 1,
    .reports = true,
    .main = compile_main,
};
REGISTER(commands, compile_command);
