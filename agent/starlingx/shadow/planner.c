#include "starlingx/shadow/planner.h"
#include "apply/walk.h"
#include "base/clock.h"
#include "base/dialect.h"
#include "base/io.h"
#include "base/log.h"
#include "base/secrets.h"
#include "catalog/render.h"
#include "facts/facts.h"
#include "starlingx/script.h"
#include "starlingx/shadow/plans.h"
#include "starlingx/shadow/read_only.h"
#include "state/files/claim.h"
#include "types/params.h"

#include <sys/stat.h>
#include <unistd.h>

#define MILLISECONDS_PER_SECOND 1000

typedef struct Planner {
    const Config *config;
    const ScriptCall *call;
    const Review *review; /* Or NULL. */
    int fd;
} Planner;

/* Takes over the reference. With a line missing, the rest would mislead. */
static void tell(Run *run, const Planner *planner, json_t *message)
{
    Str line = str_concat(run, json_to_str(run, message, JSON_COMPACT), STR("\n"));
    json_decref(message);
    if (io_write_all(run, planner->fd, line) < 0)
        _exit(1);
}

static void tell_secrets(Run *run, const Planner *planner)
{
    StrList secrets = secrets_list(run);
    tell(run, planner, json_pack("{s:o}", "secrets", json_from_str_list(run, &secrets)));
}

static json_t *error_json(Run *run, const Error *error)
{
    return json_from_free_text(run, error_line(run, error));
}

static int give_up(Run *run, const Planner *planner, const char *key)
{
    tell(run, planner, json_pack("{s:o}", key, error_json(run, error_take(run))));
    return -1;
}

/* The job is that of a real run, and not of a dry one, in which `$clientnoop` would be true. */
static Job start_job(Run *run, const Planner *planner)
{
    run->log = NEW(run, Log);
    return script_job(run, planner->config, planner->call);
}

static int tell_catalog(const Planner *planner, const char *key)
{
    AUTO_RUN Run run = {0};
    Job job = start_job(&run, planner);
    job.keeps_deferred = true;
    Site *site;
    Catalog *catalog;
    json_t *json;
    if (job_compile(&run, &job, &site, &catalog) < 0)
        return give_up(&run, planner, "refusal");
    /* The observer writes one form for every Puppet. */
    run.dialect = dialect_default();
    if (render_json(&run, site, catalog, &json) < 0)
        return give_up(&run, planner, "trouble");
    tell_secrets(&run, planner);
    tell(&run, planner, json_pack("{s:o}", key, json));
    return 0;
}

/* A second compile, in a later second, shows which values are new each time. */
static int tell_catalogs(const Planner *planner)
{
    TRY(tell_catalog(planner, "catalog"));
    usleep((useconds_t)(MILLISECONDS_PER_SECOND - clock_wall_ms() % MILLISECONDS_PER_SECOND) * 1000);
    return tell_catalog(planner, "second_catalog");
}

/* It changes whenever the file, or what it links to, does. NULL if there is no such file. */
static const char *file_stamp(Run *run, const char *path)
{
    struct stat own, target;
    if (lstat(path, &own) < 0 || stat(path, &target) < 0)
        return NULL;
    return text_format(run, "%ju %jd.%ld %ju %jd.%ld", (uintmax_t)own.st_ino, (intmax_t)own.st_ctim.tv_sec,
                       own.st_ctim.tv_nsec, (uintmax_t)target.st_ino, (intmax_t)target.st_ctim.tv_sec,
                       target.st_ctim.tv_nsec);
}

static json_t *new_step(Run *run, json_t *steps, const char *label)
{
    json_t *step = json_pack("{s:o, s:[]}", "resource", json_from_str(run, str_from(label)), "properties");
    json_array_append_new(steps, step);
    return step;
}

static void add_file(Run *run, const Step *step, json_t *json)
{
    if (!resource_type(step->resource)->stages_writes || step->claims.count != 1)
        return;
    const Claim *claim = step->claims.items[0];
    json_object_set_new(json, "paths",
                        json_pack("[o, o]", json_from_str(run, str_from(claim->path)),
                                  json_from_str(run, str_from(claim->real_path ?: claim->path))));
    if (resource_attribute(step->resource, "source"))
        return;
    json_object_set_new(json, "reads_only_paths", json_true());
    json_object_set_new(json, "stamp", json_string(file_stamp(run, claim->path)));
}

/* Puppet has a step of its own for each file that `recurse` or `tidy` finds. */
static void add_changes(Run *run, const Step *step, json_t *own, json_t *steps)
{
    Map by_path = {0};
    FOR_EACH (change, &step->changes) {
        json_t *json = change->path ? map_get(&by_path, str_from(change->path)) : own;
        if (!json) {
            json = new_step(run, steps, text_format(run, "File[%s]", change->path));
            map_set(run, &by_path, str_from(change->path), json);
        }
        json_array_append_new(json_object_get(json, "properties"),
                              json_from_str(run, str_from(change->property)));
    }
}

/* A step that cannot be planned may only lack what an earlier one would make. So it holds back no other. */
static bool tell_step(Run *run, const Planner *planner, Turn *turn)
{
    const Step *step = &turn->step;
    int changed = turn_plan(run, turn) < 0 ? -1 : turn_act(run, turn);
    json_t *steps = json_array(), *own = new_step(run, steps, resource_label(run, step->resource));
    if (changed < 0) {
        json_object_set_new(own, "error", error_json(run, error_take(run)));
    } else {
        bool refreshed = turn->refreshed && !param_boolean(step->resource, "noop", false);
        json_object_set_new(own, "refreshed", json_boolean(refreshed));
        if (resource_type(step->resource)->refreshes_itself)
            json_object_set_new(own, "refreshes_itself", json_true());
        add_changes(run, step, own, steps);
        add_file(run, step, own);
    }
    tell(run, planner, json_pack("{s:o}", "steps", steps));
    return changed > 0;
}

/* In a review, what Puppet did to a step decides whether that refreshes others. */
static int plan_turn(Run *run, Turn *turn, const void *context)
{
    const Planner *planner = context;
    const Review *review = planner->review;
    Str label = str_from(resource_label(run, turn->step.resource));
    bool acts = (!review || map_has(&review->wanted, label)) && tell_step(run, planner, turn);
    if (review)
        acts = shadow_step_acts(map_get(&review->puppet_steps, label));
    return acts && !param_boolean(turn->step.resource, "noop", false);
}

/* Those that never came to plan_turn. */
static json_t *unplanned_steps(Run *run, const Outcome *outcome)
{
    json_t *steps = json_array();
    FOR_EACH (each, &outcome->steps) {
        if (each->status != STEP_FAILED && each->status != STEP_SKIPPED)
            continue;
        json_t *step = new_step(run, steps, resource_label(run, each->step.resource));
        if (each->status == STEP_FAILED)
            json_object_set_new(step, "error", error_json(run, each->error));
        else
            json_object_set_new(step, "skipped", json_true());
    }
    return steps;
}

/* Not those that a step has generated, such as a concat's file: they are in no compiled catalog, and would be
 * taken for titles that are new at each compile. */
static void tell_declared(Run *run, const Planner *planner, const Catalog *catalog)
{
    StrList labels = {0};
    FOR_EACH (resource, &catalog->resources)
        if ((*resource)->declaration)
            vec_push(run, &labels, str_from(resource_label(run, *resource)));
    tell(run, planner, json_pack("{s:o}", "declared", json_from_str_list(run, &labels)));
}

static int tell_plan(const Planner *planner)
{
    AUTO_RUN Run run = {0};
    int64_t start = clock_monotonic_ms();
    Job job = start_job(&run, planner);
    Agenda *agenda;
    if (staging_check(&run, planner->call) < 0 || job_follow_settings(&run, &job) < 0 ||
        job_prepare(&run, &job, NULL, &agenda) < 0)
        return give_up(&run, planner, "refusal");
    tell_secrets(&run, planner);
    tell_declared(&run, planner, agenda->host->catalog);

    Outcome outcome = {0};
    job.request.dry_run = true;
    WalkTerms terms = {.request = &job.request, .take_turn = plan_turn, .context = planner};
    if (walk_agenda(&run, agenda, terms, &outcome) < 0)
        return give_up(&run, planner, "refusal");
    tell(&run, planner,
         json_pack("{s:o, s:I, s:I}", "steps", unplanned_steps(&run, &outcome), "errors",
                   (json_int_t)run.log->errors, "duration_ms", (json_int_t)(clock_monotonic_ms() - start)));
    return 0;
}

void planner_work(const Config *config, const ScriptCall *call, const Review *review, int fd)
{
    AUTO_RUN Run run = {0};
    const Planner planner = {.config = config, .call = call, .review = review, .fd = fd};
    facts_pin_surroundings(&run);
    if (read_only_enter(&run) < 0) {
        error_wrap(&run, NO_POS, "the agent could not be kept from changing the host, so it ran nothing");
        give_up(&run, &planner, "trouble");
        return;
    }
    if (review || tell_catalogs(&planner) == 0)
        tell_plan(&planner);
}

void planner_mark_untouched(Run *run, json_t *planned)
{
    json_t *step;
    size_t index;
    json_array_foreach (json_object_get(planned, "steps"), index, step) {
        Str stamp = json_str(json_object_get(step, "stamp"));
        Str path = json_str(json_array_get(json_object_get(step, "paths"), 0));
        if (stamp.len && str_is(stamp, file_stamp(run, str_c(run, path))))
            json_object_set_new(step, "untouched", json_true());
    }
}
