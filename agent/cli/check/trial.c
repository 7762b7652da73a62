#include "cli/check/trial.h"

#include "apply/agenda.h"
#include "apply/compiling.h"
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "catalog/eval/compiler.h"
#include "cli/check/data.h"
#include "cli/check/left_out.h"
#include "cli/check/types.h"
#include "config/config.h"
#include "facts/facts.h"

typedef struct Trying {
    Run *keeper;
    Report *report;
    const Definition *optional;
    Str tried_type; /* As in CompileInput. */
    Trial trial;
} Trying;

static void take_warning(Run *run, void *context, SourcePos pos, Str message)
{
    Trying *trying = context;
    Error warning = {.pos = pos, .message = str_c(run, message)};
    vec_push(trying->keeper, &trying->trial.findings, report_note(trying->report, run, &warning, false));
}

static Str key_of(Run *run, const Definition *class, const Parameter *parameter)
{
    return str_format(run, "%.*s::%.*s", STR_ARG(class->name), STR_ARG(parameter->name));
}

static Str missing_data(Run *run, Site *site, const Definition *class)
{
    FOR_EACH (parameter, &class->parameters) {
        HieraQuery query = {.key = key_of(run, class, parameter), .variables = facts_top_scope(site->facts)};
        int found = parameter->default_value ? 1 : hiera_lookup(run, site->hiera, &query, &(HieraAnswer){0});
        if (found < 0)
            error_take(run);
        if (found == 0)
            return str_format(run, "it needs a value for '%s'", query.key.ptr);
    }
    return STR("");
}

static int compile_and_prepare(Run *run, Trying *trying, const Job *job, Host *host, ErrorList *errors)
{
    if (trying->optional) {
        TRY(site_open(run, job->config, &job->request.site, &host->site));
        trying->trial.skipped = str_copy(trying->keeper, missing_data(run, host->site, trying->optional));
        if (trying->trial.skipped.len)
            return 0;
    }
    Request request = job->request;
    request.site.is_checked = true;
    TRY(compiling_open_site(run, job->config, &request, &host->site));
    TRY(compiling_compile(run, &job->request, host->site,
                          (CompileInput){.errors = errors, .tried_type = trying->tried_type},
                          &host->catalog));
    host->starlingx = io_exists(job->config->paths.platform_conf);
    TRY(check_data_parameters(run, host->site, host->catalog, errors));
    check_types_note_used(trying->report, host->catalog);
    check_left_out_steps(run, host->catalog, errors);
    return agenda_make(run, host, errors, &(Agenda *){0});
}

static void note_dependencies(Run *run, Trying *trying, const Host *host)
{
    Run *keeper = trying->keeper;
    Trial *trial = &trying->trial;
    Map defaulted = {0};
    for (size_t i = 0; host->catalog && i < host->catalog->resources.count; i++) {
        const Resource *resource = host->catalog->resources.items[i];
        const Blueprint *blueprint = resource->declaration ? resource->declaration->blueprint : NULL;
        if (resource->kind != RESOURCE_CLASS || !blueprint || !blueprint->definition)
            continue;
        vec_push(keeper, &trial->depends_on, str_copy(keeper, blueprint->name));
        FOR_EACH (parameter, &blueprint->definition->parameters)
            if (parameter->default_value)
                map_set(run, &defaulted, key_of(run, blueprint->definition, parameter), NULL);
    }
    FOR_EACH (asked, hiera_asked_keys(host->site->hiera)) {
        Str root = str_copy(keeper, str_slice(asked->key, 0, str_find(asked->key, STR("."))));
        vec_push(keeper, &trial->depends_on, root);
        if (!asked->value && !map_has(&defaulted, asked->key))
            vec_push(keeper, &trial->missed, root);
    }
    trial->names_host = host->site->names_host;
}

/* Each has a run of its own, so that a module path of any size takes the memory of one class. */
static Trial try_job(Trying trying, const Job *job)
{
    Log log = {.take_warning = take_warning, .context = &trying};
    AUTO_RUN Run run = {.log = &log};
    ErrorList errors = {0};
    Host *host = NEW(&run, Host);
    /* It may have been given another host's value. */
    if (job->request.site.request_data)
        secrets_inherit(&run, trying.report->run);
    if (compile_and_prepare(&run, &trying, job, host, &errors) < 0)
        vec_push(&run, &errors, error_take(&run));
    FOR_EACH (error, &errors)
        vec_push(trying.keeper, &trying.trial.findings, report_note(trying.report, &run, *error, true));
    if (host->site)
        note_dependencies(&run, &trying, host);
    return trying.trial;
}

Trial trial_run(Run *keeper, Report *report, const Job *job, const Definition *optional)
{
    return try_job((Trying){.keeper = keeper, .report = report, .optional = optional}, job);
}

Trial trial_run_type(Run *keeper, Report *report, const Job *job, Str type)
{
    return try_job((Trying){.keeper = keeper, .report = report, .tried_type = type}, job);
}
