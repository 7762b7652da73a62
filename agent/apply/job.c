#include "apply/job.h"
#include "apply/fallback.h"
#include "apply/interrupt.h"
#include "apply/narrate.h"

#include "apply/record.h"
#include "apply/verdict.h"
#include "apply/walk.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "sys/writer.h"
#include "types/registry.h"

int job_compile(Run *run, const Job *job, ErrorList *errors, Site **ret_site, Catalog **ret_catalog)
{
    SiteOptions options = request_site_options(run, &job->request, job->config);
    Site *site;
    TRY(site_open(run, job->config, &options, &site));
    TRY(hiera_load_secrets(run, site->hiera, facts_top_scope(site->facts)));

    /* The classes are named here too, so that a manifest that ignores `classes` cannot pass for them. */
    CompileInput input = {.manifest = request_manifest(&job->request, job->config),
                          .code = job->request.code,
                          .classes = job->request.classes,
                          .keeps_deferred = job->keeps_deferred,
                          .errors = errors};
    types_offer(run, &input);
    TRY(compile_catalog(run, site, &input, ret_catalog));
    *ret_site = site;
    return 0;
}

int job_prepare(Run *run, const Job *job, Agenda **ret_agenda)
{
    Host *host = NEW(run, Host);
    log_progress(run, STR("Compiling"));
    TRY(job_compile(run, job, NULL, &host->site, &host->catalog));
    host->starlingx = job->starlingx || io_exists(job->config->paths.platform_conf);
    host->show_diffs = job->show_diffs;
    return agenda_make(run, host, NULL, ret_agenda);
}

static int converge(Run *run, Turn *turn, UNUSED const void *context)
{
    TRY(turn_plan(run, turn));
    return turn_act(run, turn);
}

static int end_trail(Run *run, const Job *job, Agenda *agenda, Trail *trail, Outcome *outcome)
{
    writer_close(agenda->host->writer);
    const Error *error =
        trail_store_claims(run, trail, agenda->host->catalog, outcome) < 0 ? error_take(run) : NULL;
    if (outcome->error && job->after_failure)
        TRY(job->after_failure(run, agenda, trail, outcome));
    run->error = error;
    return error ? -1 : trail_finish(run, trail);
}

static int apply(Run *run, const Job *job, State *state, Agenda *agenda, Outcome *outcome)
{
    const Request *request = &job->request;
    Host *host = agenda->host;
    WalkTerms terms = {.request = request, .take_turn = converge, .state = state};
    if (!request->dry_run)
        host->writer = writer_new(run, outcome->run ? job->config->paths.state : NULL);
    if (outcome->run) {
        TRY(trail_begin(run, state, outcome->run, recipe_of_run(run, request, host), &terms.trail));
        trail_follow(terms.trail, host->writer);
    }
    int64_t start = clock_monotonic_ms();
    TRY(walk_agenda(run, agenda, terms, outcome));
    verdict_on_classes(run, host->catalog, &agenda->graph, &request->classes, outcome);
    if (terms.trail)
        TRY(end_trail(run, job, agenda, terms.trail, outcome));
    narrate_summary(run, outcome, request->dry_run, clock_monotonic_ms() - start);
    return 0;
}

static int compile_and_apply(Run *run, const Job *job, State *state, Outcome *outcome)
{
    int64_t start = clock_monotonic_ms();
    Agenda *agenda;
    if (job_prepare(run, job, &agenda) < 0) {
        if (run->error->unsupported && job->config->puppet_fallback)
            return fallback_run(run, job->config, &job->request, outcome);
        return -1;
    }
    log_notice(run, "Compiled catalog for %s in environment %s in %.2f seconds",
               job->request.site.host ?: job->config->host.name, agenda->host->site->environment,
               (double)(clock_monotonic_ms() - start) / 1000);
    return apply(run, job, state, agenda, outcome);
}

/* Takes the run's error, which no one step or class answers for, and so all do. */
static void fail_whole_run(Run *run, Outcome *outcome)
{
    const Error *error = error_take(run);
    log_error(run, error);
    if (!outcome->error)
        outcome->error = error;
    FOR_EACH (class, &outcome->classes) {
        class->succeeded = false;
        if (!class->error)
            class->error = error;
    }
}

/* Its classes stay owed, so the request must not be answered as applied. */
static int check_nothing_held_back(Run *run, const Outcome *outcome)
{
    FOR_EACH (step, &outcome->steps)
        if (step->status == STEP_WOULD_CHANGE && !outcome->error)
            return error_set(run, step->step.resource->pos, "%s: not applied, because of noop",
                             step->step.path);
    return 0;
}

static int run_recorded(Run *run, const Job *job, Outcome *outcome)
{
    AUTO_RECORD Record record = RECORD_NONE;
    TRY(record_begin(run, job->config, &job->request, &record));
    outcome->run = record.number;
    interrupt_catch();
    if (compile_and_apply(run, job, record.state, outcome) < 0 ||
        (job->request.number && check_nothing_held_back(run, outcome) < 0))
        fail_whole_run(run, outcome);
    RunEnd end = record_summarise(run, outcome);
    return record_finish(run, &record, &end);
}

static int run_unrecorded(Run *run, const Job *job, Outcome *outcome)
{
    /* A dry run shows the refreshes that earlier runs left owed. */
    State *state = NULL;
    if (job->request.dry_run && !job->unrecorded &&
        state_open_existing(run, job->config, STATE_TO_READ, &state) < 0)
        log_warning(run, "owed refreshes are not shown: %s", error_line(run, error_take(run)).ptr);
    if (!job->request.dry_run)
        interrupt_catch();
    return compile_and_apply(run, job, state, outcome);
}

Outcome job_run(Run *run, const Job *job)
{
    Outcome outcome = {0};
    int64_t start = clock_monotonic_ms();
    bool recorded = !job->request.dry_run && !job->unrecorded;
    if ((recorded ? run_recorded : run_unrecorded)(run, job, &outcome) < 0)
        fail_whole_run(run, &outcome);
    log_progress(run, STR(""));
    outcome.duration_ms = clock_monotonic_ms() - start;
    return outcome;
}
