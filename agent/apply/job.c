#include "apply/job.h"
#include "apply/assessment.h"
#include "apply/compiling.h"
#include "apply/fallback.h"
#include "apply/last_run.h"
#include "apply/missing_data.h"
#include "apply/narrate.h"
#include "apply/record.h"
#include "apply/run_settings.h"
#include "apply/shortfall.h"
#include "apply/subscribers.h"
#include "apply/verdict.h"
#include "apply/walk.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/span.h"
#include "catalog/site_doubts.h"
#include "sys/inputs.h"
#include "sys/interrupt.h"
#include "sys/writer.h"

#include <errno.h>
#include <string.h>

#define ONLY_REMOVALS "the agent's state cannot be written, so this run can only remove files"

/* A job while it runs. */
typedef struct Running {
    Job *job;
    const Error *objection; /* Why the settings do not let it start; or NULL. */
    const PuppetConf *conf; /* The job's, as far as they bind this user; NULL if none governs the run. */
    Str puppet_summary;     /* What Puppet left for monitoring, if it made the run. */
    int64_t compile_ms;
    State *state;      /* Or NULL. */
    bool only_removes; /* It is to free the disk that the state is on. */
    bool must_be_real; /* It has only compiled, and found steps that `noop` does not hold back. */
    Agenda *agenda;
    Outcome outcome; /* Its `run` is set if it is being recorded. */
    RunEnd end;
} Running;

static bool is_starlingx(const Job *job)
{
    return job->starlingx || io_exists(job->config->paths.platform_conf);
}

static bool mismatch_warns(const Job *job)
{
    const VerifyConfig *verify = &job->config->verify;
    bool warns = verify->on_mismatch ? strcmp(verify->on_mismatch, "warn") == 0 : job->is_apply_script;
    return warns || job->has_stand_ins;
}

/* `catalog` is as for run_settings_check_tags. */
static int check_whole(Run *run, const Job *job, const Catalog *catalog)
{
    bool must_be_whole = job->is_apply_script || request_is_binding(&job->request);
    return must_be_whole && job->conf ? run_settings_check_tags(run, job->conf, &job->request, catalog) : 0;
}

int job_compile(Run *run, const Job *job, Site **ret_site, Catalog **ret_catalog)
{
    Site *site;
    TRY(compiling_open_site(run, job->config, &job->request, &site));
    TRY(compiling_compile(run, &job->request, site, (CompileInput){.keeps_deferred = job->keeps_deferred},
                          ret_catalog));
    *ret_site = site;
    return 0;
}

/* StarlingX searches logs for warnings, and Puppet has none for these. */
static void tell_doubts(Run *run, const Job *job, const Site *site, const SiteOptions *given)
{
    YamlDoubtList doubts = site_doubts_find(run, site, given);
    if (doubts.count > 0)
        site_doubts_log(run, &doubts, given,
                        job->is_apply_script || is_starlingx(job) ? LOG_AT_NOTICE : LOG_AT_WARNING);
}

static int prepare(Run *run, const Job *job, State *state, CompileInput input, Agenda **ret_agenda)
{
    SPAN_OF_PHASE(PHASE_COMPILE);
    Host *host = NEW(run, Host);
    int64_t start = clock_monotonic_ms();
    /* Not in the job's own request: who compiles that again is to see the file as it is by then. */
    Request opened = job->request;
    opened.site.conf = job->conf;
    log_progress(run, STR("Compiling"));
    TRY(request_open_site(run, job->config, &opened));
    inputs_start(run);
    TRY(compiling_open_site(run, job->config, &opened, &host->site));
    if (opened.purpose == PURPOSE_CONVERGE && !opened.classes.count &&
        !request_manifest_on(run, &opened, host->site))
        return error_set(run, NO_POS,
                         "'converge' names \"main\", and there is no manifest: set paths.entry_manifest, or "
                         "name classes");
    if (!job->is_quiet)
        puppet_conf_warn(run, &host->site->conf);
    int is_unmounted = missing_data_check_mounted(run, &job->request, host->site);
    TRY(is_unmounted);
    const char *empty_folder;
    TRY(missing_data_check(run, state, &job->request, host->site, &empty_folder));
    int compiled = compiling_compile(run, &job->request, host->site, input, &host->catalog);
    if (!job->is_quiet)
        tell_doubts(run, job, host->site, &opened.site);
    int lacks_data =
        empty_folder ? missing_data_judge(run, &job->request, host->site, empty_folder, compiled < 0) : 0;
    TRY(lacks_data);
    TRY(compiled);
    TRY(check_whole(run, job, host->catalog));
    if (job->request.site.noop)
        run_settings_hold_steps_back(run, host->catalog);
    host->state = state;
    host->is_real_run = !job->request.dry_run && !job->request.site.noop;
    host->is_rehearsal = job->unrecorded;
    host->starlingx = is_starlingx(job);
    host->show_diffs = job->show_diffs;
    host->mismatch_warns = mismatch_warns(job);
    host->tags = request_tag_filter(&job->request);
    TRY(agenda_make(run, host, NULL, ret_agenda));
    (*ret_agenda)->lacks_data = lacks_data || is_unmounted;
    log_write(run, job->is_quiet || job->omits_timing ? LOG_AT_INFO : LOG_AT_NOTICE,
              "Compiled catalog for %s in environment %s in %.2f seconds",
              job->request.site.host ?: job->config->host.name, host->site->environment,
              (double)(clock_monotonic_ms() - start) / 1000);
    return 0;
}

/* No signal stops this compile, since a rollback needs it for the refreshes that it owes. */
int job_prepare(Run *run, const Job *job, State *state, Agenda **ret_agenda)
{
    return prepare(run, job, state, (CompileInput){0}, ret_agenda);
}

static int converge(Run *run, Turn *turn, const void *context)
{
    const Running *running = context;
    TRY(turn_plan(run, turn));
    if (running->job->aftermath)
        TRY(aftermath_prepare_turn(run, running->job->aftermath, turn));
    /* The writer refuses the rest. */
    if (running->only_removes && !resource_type(turn->step.resource)->stages_writes &&
        (turn->step.changes.count || turn_is_notified(turn)))
        return error_set(run, NO_POS, ONLY_REMOVALS);
    if (running->only_removes && turn->step.changes.count &&
        subscribers_of(run, &(Subscribers){0}, graph_span(&running->agenda->graph, turn->step.resource).start)
            .count)
        return error_set(run, NO_POS, ONLY_REMOVALS " that nothing subscribes to");
    return turn_act(run, turn);
}

static int end_trail(Run *run, Running *running, Agenda *agenda, Trail *trail)
{
    const Job *job = running->job;
    Outcome *outcome = &running->outcome;
    writer_close(agenda->host->writer);
    const Error *error =
        trail_store_claims(run, trail, agenda->host->catalog, outcome) < 0 ? error_take(run) : NULL;
    if (outcome->error && job->after_failure)
        TRY(job->after_failure(run, agenda, trail, outcome));
    run->error = error;
    return error ? -1 : trail_finish(run, trail);
}

/* Only a class that was requested needs it. StarlingX's conductor rewrites the data at any time, and follows
 * that with a request of its own. */
static bool rechecks_inputs(const Running *running)
{
    return running->end.bearings.count > 0 && !is_starlingx(running->job);
}

static int assess(Run *run, Running *running, const Agenda *agenda, const Trail *trail)
{
    const Request *request = &running->job->request;
    RunEnd *end = &running->end;
    end->summary.inputs = inputs_digest(run);
    TRY(assessment_of_run(run, running->state, request, agenda, &running->outcome,
                          tracker_disturbances(trail->tracker), end));
    shortfall_find(run, request, agenda, rechecks_inputs(running), &running->outcome);
    if (end->bearings.count)
        end->input_list = inputs_pack(run);
    return 0;
}

static int apply(Run *run, Running *running, Agenda *agenda)
{
    const Request *request = &running->job->request;
    Outcome *outcome = &running->outcome;
    Host *host = agenda->host;
    WalkTerms terms = {.request = request,
                       .take_turn = converge,
                       .context = running,
                       .joins_steps = !request->dry_run && !running->only_removes,
                       .state = running->state,
                       .overseer = running->job->overseer};
    if (!request->dry_run)
        host->writer = writer_new(run, outcome->run ? running->job->config->paths.state : NULL);
    if (running->only_removes)
        writer_allow_only_removals(host->writer, ONLY_REMOVALS);
    if (outcome->run) {
        SPAN_OF_PHASE(PHASE_RECORD);
        TRY(assessment_doubt(run, running->state, outcome->run, request, agenda));
        TRY(trail_begin(run, running->state, outcome->run, recipe_of_run(run, request, agenda),
                        &terms.trail));
        trail_follow(terms.trail, host->writer);
        if (running->job->after_failure)
            journal_keep_large_removals(tracker_journal(terms.trail->tracker));
    }
    int64_t start = clock_monotonic_ms();
    TRY(walk_agenda(run, agenda, terms, outcome));
    verdict_on_classes(run, host->catalog, &agenda->graph, &request->classes, outcome);
    if (terms.trail) {
        SPAN_OF_PHASE(PHASE_RECORD);
        TRY(end_trail(run, running, agenda, terms.trail));
        TRY(assess(run, running, agenda, terms.trail));
    }
    if (!running->job->is_quiet)
        narrate_counts(run, outcome);
    if (!running->job->is_quiet && !running->job->omits_timing)
        narrate_end(run, outcome, request->dry_run, clock_monotonic_ms() - start);
    return 0;
}

static bool leaves_traces(const Job *job)
{
    return !job->request.dry_run || job->is_noop_run;
}

static int hand_to_puppet(Run *run, Running *running)
{
    SPAN_OF_PHASE(PHASE_PUPPET);
    const Job *job = running->job;
    Outcome *outcome = &running->outcome;
    const Error *cause = error_take(run);
    if (outcome->run)
        TRY(assessment_of_fallback(run, running->state, outcome->run, &job->request, &running->end));
    run->error = cause;
    FallbackTerms terms = {.leaves_no_traces = !leaves_traces(job),
                           .takes_no_step =
                               job->request.dry_run && !(job->is_noop_run && job->takes_exempt_steps)};
    int result = fallback_run(run, job->config, &job->request, terms, outcome, &running->puppet_summary);
    running->end.is_assessed = !outcome->by_puppet || (result == 0 && outcome->counts[STEP_CHANGED] == 0);
    running->end.displaces_all = !running->end.is_assessed;
    if (outcome->run && !running->end.is_assessed) {
        cause = error_take(run);
        TRY(assessment_doubt_classes(run, running->state, outcome->run, &outcome->puppet_classes));
        run->error = cause;
    }
    if (result == 0 && outcome->counts[STEP_LEFT_OUT])
        result = check_whole(run, job, NULL);
    if (result == 0 && outcome->run)
        shortfall_find(run, &job->request, NULL, rechecks_inputs(running), outcome);
    return result;
}

static int call_command(Run *run, const Running *running, const char *setting)
{
    const Job *job = running->job;
    SPAN(.kind = SPAN_WORK, .name = str_from(setting), .runs_commands = true);
    int result = run_settings_call(run, running->conf, setting, !leaves_traces(job));
    if (result < 0 && job->ret_command_failed)
        *job->ret_command_failed = true;
    return result;
}

/* Whether a run under `noop` has steps to apply all the same. It warns of those that it may not. */
static bool must_be_real(Run *run, const Job *job, const Catalog *catalog)
{
    if (!job->is_noop_run)
        return false;
    ResourceList exempt = run_settings_exempt_steps(run, catalog);
    if (job->takes_exempt_steps)
        return exempt.count > 0;
    FOR_EACH (step, &exempt)
        log_warning_at(run, (*step)->pos, "%s has noop => false, and is not applied either",
                       resource_label(run, *step));
    return false;
}

/* As in Puppet, the second command runs whatever became of the first. */
static int apply_between_commands(Run *run, Running *running)
{
    const Catalog *catalog = running->agenda->host->catalog;
    if ((running->must_be_real = must_be_real(run, running->job, catalog)))
        return 0;
    if (puppet_conf_is_on(running->conf->values, "write_catalog_summary") && leaves_traces(running->job) &&
        !running->job->unrecorded)
        last_run_save_catalog(run, running->conf, catalog);
    if (call_command(run, running, "prerun_command") < 0 || apply(run, running, running->agenda) < 0)
        shortfall_fail_all(run, &running->outcome);
    return call_command(run, running, "postrun_command");
}

int job_follow_settings(Run *run, Job *job)
{
    if (!job->conf)
        TRY(run_settings_load(run, job->config, &job->request, &job->conf));
    if (!job->conf)
        return 0;
    job->show_diffs |= puppet_conf_is_on(job->conf->values, "show_diff");
    return run_settings_follow(run, job->conf, &job->request);
}

static int compile_and_apply(Run *run, Running *running)
{
    if ((run->error = running->objection))
        return -1;
    int64_t start = clock_monotonic_ms();
    int prepared = prepare(run, running->job, running->state, (CompileInput){.is_interruptible = true},
                           &running->agenda);
    running->compile_ms = clock_monotonic_ms() - start;
    const Overseer *overseer = running->job->overseer;
    if (prepared == 0 && overseer && overseer->sees_agenda)
        TRY(overseer->sees_agenda(run, running->agenda, overseer->context));
    if (prepared == 0)
        return running->conf ? apply_between_commands(run, running) : apply(run, running, running->agenda);
    running->agenda = NULL;
    bool may_fall_back = run->error->unsupported && running->job->config->puppet_fallback &&
                         !running->only_removes && !(overseer && overseer->sees_turn);
    return may_fall_back ? hand_to_puppet(run, running) : -1;
}

/* Such a run has no journal, and is recorded afterwards if it has made room for that. */
static int run_to_free_space(Run *run, Running *running, Record *record)
{
    log_warning(run, "%s; " ONLY_REMOVALS ", and cannot be rolled back",
                error_message(run, error_take(run)).ptr);
    running->only_removes = true;
    interrupt_catch();
    if (compile_and_apply(run, running) < 0)
        shortfall_fail_all(run, &running->outcome);

    RunEnd end = {.displaces_all = true};
    record_summarise(run, &running->outcome, &end);
    end.counts_for_alarm = false;
    if (record_begin(run, running->job->config, &running->job->request, record) < 0 ||
        assessment_doubt_removed(run, record->state, record->number) < 0 ||
        record_finish(run, record, &end) < 0)
        log_warning(run, "this run is not in the history: %s", error_message(run, error_take(run)).ptr);
    else
        running->outcome.run = record->number;
    return 0;
}

static int run_recorded(Run *run, Running *running)
{
    Job *job = running->job;
    AUTO_RECORD Record record = RECORD_NONE;
    if (record_begin(run, job->config, &job->request, &record) < 0) {
        bool is_full = run->error->errnum == ENOSPC || run->error->errnum == EDQUOT;
        return is_full && !request_is_binding(&job->request) ? run_to_free_space(run, running, &record) : -1;
    }
    running->state = record.state;
    running->outcome.run = record.number;
    running->objection = running->objection ?: record.site_error;
    interrupt_catch();
    if (compile_and_apply(run, running) < 0 ||
        (!running->outcome.error && job->last_check && job->last_check(run, job->context) < 0))
        shortfall_fail_all(run, &running->outcome);
    record_summarise(run, &running->outcome, &running->end);
    return record_finish(run, &record, &running->end);
}

static int run_unrecorded(Run *run, Running *running)
{
    Job *job = running->job;
    TRY(request_open_site(run, job->config, &job->request));
    /* A dry run shows the refreshes that earlier runs left owed. */
    if (job->request.dry_run && !job->unrecorded &&
        state_open_existing(run, job->config, STATE_TO_READ, &running->state) < 0)
        log_warning(run, "owed refreshes are not shown: %s", error_line(run, error_take(run)).ptr);
    if (!job->request.dry_run)
        interrupt_catch();
    return compile_and_apply(run, running);
}

/* In the usual place, monitoring must find neither a trial nor a run of classes alone. */
static bool saves_summary(const Job *job)
{
    return !job->unrecorded && (run_settings_is_given(&job->request, "lastrunfile") ||
                                (leaves_traces(job) && request_source(&job->request, job->config)));
}

/* If puppet.conf cannot be read, the last success must still not stay in the summary's usual place. */
static const PuppetConf *conf_without_file(Run *run, const Job *job)
{
    Request request = job->request;
    const PuppetConf *conf;
    run_settings_give(run, &request, "config", value_text(""));
    if (run_settings_load(run, job->config, &request, &conf) == 0)
        return run_settings_for_user(run, &request, conf);
    error_take(run);
    return NULL;
}

static void sum_up(Run *run, Running *running)
{
    const Job *job = running->job;
    if (!running->conf && running->objection)
        running->conf = conf_without_file(run, job);
    if (!running->conf)
        return;
    /* Puppet has printed its own. That does not know of a failure which only the agent found. */
    const Outcome *outcome = &running->outcome;
    if (running->puppet_summary.len && (!outcome->error || outcome->counts[STEP_FAILED])) {
        if (saves_summary(job))
            last_run_save_summary(run, running->conf, running->puppet_summary);
        return;
    }
    bool is_saved = saves_summary(job);
    bool is_printed = job->ret_summary && puppet_conf_is_on(running->conf->values, "summarize");
    if (!is_saved && !is_printed)
        return;
    LastRun last = {.conf = running->conf,
                    .outcome = outcome,
                    .host = running->agenda ? running->agenda->host : NULL,
                    .compile_ms = running->compile_ms};
    const Hash *summary = last_run_summary(run, &last);
    if (is_saved)
        last_run_save_summary(run, running->conf, last_run_summary_yaml(run, summary));
    if (is_printed)
        *job->ret_summary = summary;
}

/* What changes the host needs the lock and a record, and those come before the compile. */
static int start_anew_for_real(Run *run, Running *running)
{
    Job *job = running->job;
    log_notice(run, "Starting anew as a real run, of only the steps with noop => false");
    job->request.dry_run = job->is_noop_run = false;
    job->request.site.noop = true;
    job->request.site.tree = NULL;
    *running = (Running){.job = job, .conf = running->conf};
    return run_recorded(run, running);
}

Outcome job_run(Run *run, const Job *job)
{
    Job settled = *job;
    Running running = {.job = &settled};
    int64_t start = clock_monotonic_ms();
    bool recorded = !job->request.dry_run && !job->unrecorded;
    /* The tags are needed to record the start, and the failure must be recorded like any other. */
    if (job_follow_settings(run, &settled) < 0)
        running.objection = error_take(run);
    running.conf = run_settings_for_user(run, &settled.request, settled.conf);
    if ((recorded ? run_recorded : run_unrecorded)(run, &running) < 0 ||
        (running.must_be_real && start_anew_for_real(run, &running) < 0))
        shortfall_fail_all(run, &running.outcome);
    log_progress(run, STR(""));
    running.outcome.site = request_site_digest(&settled.request);
    running.outcome.duration_ms = clock_monotonic_ms() - start;
    sum_up(run, &running);
    return running.outcome;
}
