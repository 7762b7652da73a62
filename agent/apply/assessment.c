/* A demand answers for its class and all that the class brings in. A run bears on it if it has one of those
 * in its catalog, or has broken a claim of one.
 *
 * A run that is the demand's request word for word has the requested steps by definition. Any other is
 * compared by the shapes of its classes: first with what is in place, and if that does not decide, with what
 * the request would compile to now. So no list is needed of the ways in which a manifest can alter a
 * class. */
#include "apply/assessment.h"
#include "apply/reference.h"
#include "base/io.h"
#include "catalog/shared.h"
#include "request/names.h"
#include "state/requests/owed_classes.h"

#include <string.h>

/* What became of the steps of one class. */
typedef struct Activity {
    bool changed, wrote_files, partial;
    const Error *failure;
} Activity;

typedef struct Assessment {
    Run *run;
    State *state;
    const Request *request;
    const Agenda *agenda;
    Origin origin;
    const char *source; /* From request_source_key. */
    Str main_name;      /* Under which demands know this run's class "main". */
    StrList asked;
    Map activities;
    const Shapes *again; /* The run's own request, compiled once more. */
    bool is_compiled_again;
    Map references; /* From what a request names to its Shapes, or NULL. */
} Assessment;

/* One demand, while it is assessed. */
typedef struct Matter {
    const Demand *demand;
    Bearing bearing;
    bool is_in_catalog;
    bool is_literal;    /* The run asks for the class as its request did. */
    bool is_comparable; /* It reads the request's data, or a copy that may be of that. */
    /* It has another manifest or other data. Else what the request's manifest brings along is the run's own
     * too. */
    bool bypasses_entry;
} Matter;

static bool is_same_text(const char *one, const char *other)
{
    return strcmp(one ?: "", other ?: "") == 0;
}

static Assessment new_assessment(Run *run, State *state, const Request *request, const Agenda *agenda)
{
    const Config *config = state_config(state);
    const char *source = request_source(request, config);
    return (Assessment){.run = run,
                        .state = state,
                        .request = request,
                        .agenda = agenda,
                        .origin = origin_of(run, config, &request->site),
                        .source = request_source_key(run, request, config),
                        .main_name = owed_main_name(run, config, source),
                        .asked = owed_names(run, config, &request->classes, source)};
}

/* From the catalog's name for a class to the one that demands have, and back. Another manifest's has none. */
static Str demand_name(const Assessment *assessment, Str class)
{
    return str_is(class, NAME_OF_MAIN_CLASS) ? assessment->main_name : class;
}

static Str catalog_name(const Assessment *assessment, const Demand *demand, Str name)
{
    if (!owed_is_main_name(name))
        return name;
    bool is_own =
        str_equal(name, assessment->main_name) && (!assessment->request->code || demand->asked.count == 0 ||
                                                   is_same_text(demand->source, assessment->source));
    return is_own ? STR(NAME_OF_MAIN_CLASS) : STR("");
}

int assessment_doubt(Run *run, State *state, int64_t run_number, const Request *request, const Agenda *agenda)
{
    Assessment assessment = new_assessment(run, state, request, agenda);
    Map classes = {0};
    FOR_EACH (class, &agenda->shapes.classes)
        map_set(run, &classes, demand_name(&assessment, class->key), NULL);
    return settlement_doubt(run, state, run_number, &classes, false);
}

int assessment_doubt_classes(Run *run, State *state, int64_t run_number, const StrList *names)
{
    Map classes = {0};
    FOR_EACH (name, names)
        map_set(run, &classes, *name, NULL);
    return settlement_doubt(run, state, run_number, &classes, false);
}

int assessment_doubt_removed(Run *run, State *state, int64_t run_number)
{
    LedgerClaims claims;
    StrList names = {0};
    TRY(ledger_all_claims(run, state, &claims));
    FOR_EACH (stored, &claims)
        if (!io_exists(stored->claim.real_path) && !claim_holds(run, &stored->claim))
            vec_push(run, &names, tracker_class_of(run, state, stored));
    return assessment_doubt_classes(run, state, run_number, &names);
}

static void note_activity(Assessment *assessment, Str name, const StepOutcome *step)
{
    Run *run = assessment->run;
    if (!map_has(&assessment->activities, name))
        map_set(run, &assessment->activities, name, NEW(run, Activity));
    Activity *activity = map_get(&assessment->activities, name);
    bool has_files = resource_type(step->step.resource)->stages_writes || step->step.claims.count;
    activity->changed |= step->status == STEP_CHANGED || step->status == STEP_FAILED;
    activity->wrote_files |= step->status == STEP_CHANGED && has_files;
    activity->partial |= step->status != STEP_CHANGED;
    if (step->status == STEP_FAILED && !activity->failure)
        activity->failure = step->error;
}

static void gather_activities(Assessment *assessment, const Outcome *outcome)
{
    FOR_EACH (step, &outcome->steps) {
        if (step->status == STEP_UNCHANGED)
            continue;
        Resource *resource = (Resource *)step->step.resource;
        ResourceList declarations = shared_declarations(&resource);
        FOR_EACH (declared, &declarations)
            note_activity(assessment, str_from(shapes_class_name(assessment->run, *declared)), step);
    }
}

static bool is_literal(const Assessment *assessment, const Demand *demand)
{
    const Request *request = assessment->request;
    /* A class that only a rollback has made owed has no request to differ from. */
    if (demand->asked.count == 0 || (request->number && request->number == demand->request))
        return true;
    return !request->is_staged && is_same_text(demand->source, assessment->source) &&
           (owed_is_main_name(demand->name) ||
            owed_was_asked_with(assessment->run, demand, &assessment->asked));
}

static const Shapes *compile_once(Assessment *assessment, const Demand *demand, const Request *request)
{
    Run *run = assessment->run;
    Str key = str_format(run, "%s\n%s\n%s", origin_text(run, demand->origin), demand->source ?: "",
                         str_c(run, str_join(run, &request->classes, STR(" "))));
    if (!map_has(&assessment->references, key))
        map_set(run, &assessment->references, key, reference_compile(run, assessment->agenda, request));
    return map_get(&assessment->references, key);
}

/* What the demand's request would do now; or NULL. */
static const Shapes *reference_for(Assessment *assessment, const Demand *demand)
{
    Run *run = assessment->run;
    /* A staged copy brings its config uuid in its data. */
    const char *uuid = assessment->request->config_uuid;
    if (assessment->request->is_staged && state_get(run, assessment->state, "config_target", &uuid) < 0)
        error_take(run);
    const Request *request = reference_request(run, demand, uuid);
    const Shapes *shapes = request ? compile_once(assessment, demand, request) : NULL;
    if (shapes || !request || request->classes.count < 2)
        return shapes;
    /* Another class of the request may be misspelt, or gone. */
    Request alone = *request;
    alone.classes = (StrList){0};
    vec_push(run, &alone.classes, demand->name);
    return compile_once(assessment, demand, &alone);
}

static void deviate(Matter *matter, const char *how)
{
    matter->bearing.deviation = matter->bearing.deviation ?: how;
}

/* Steps that hold the time or a random value differ from one compile to the next, and cannot be compared.
 * Such a class is taken on trust from a run that names it and brings no code of its own. */
static bool is_taken_on_trust(Assessment *assessment, const Demand *demand)
{
    Run *run = assessment->run;
    if (assessment->request->is_staged || !is_same_text(demand->source, assessment->source) ||
        !str_list_has(&assessment->asked, demand->name))
        return false;
    if (!assessment->is_compiled_again)
        assessment->again = reference_compile(run, assessment->agenda, assessment->request);
    assessment->is_compiled_again = true;
    return assessment->again &&
           !reference_agrees(run, assessment->again, &assessment->agenda->shapes, demand->name);
}

static bool is_as_requested(Assessment *assessment, const Matter *matter, Str class, const char *shape)
{
    if (!matter->is_comparable || (matter->is_in_catalog && matter->is_literal))
        return matter->is_comparable;
    /* A request may take a class over, whatever it does with it. */
    const Shapes *reference =
        request_is_binding(assessment->request) ? NULL : reference_for(assessment, matter->demand);
    return reference && (is_same_text(shape, shapes_digest(assessment->run, reference, class)) ||
                         is_taken_on_trust(assessment, matter->demand));
}

/* One of the classes that the demand answers for. */
static void assess_class(Assessment *assessment, Matter *matter, Str name, const char *placed_shape)
{
    Run *run = assessment->run;
    Bearing *bearing = &matter->bearing;
    Str class = catalog_name(assessment, matter->demand, name);
    const Activity *activity = map_get(&assessment->activities, class);
    if (!shapes_has(&assessment->agenda->shapes, class) || (!activity && !matter->is_in_catalog))
        return;
    const char *shape = shapes_digest(run, &assessment->agenda->shapes, class);
    bool differs = !matter->is_comparable || !is_same_text(shape, placed_shape);
    bearing->is_displaced |= differs && matter->is_in_catalog;
    if (!activity || !activity->changed)
        return;

    bool is_rewritten = differs || activity->wrote_files;
    bearing->is_rewritten |= is_rewritten;
    bearing->is_displaced |= is_rewritten;
    if (activity->failure)
        deviate(matter, text_format(run, "failed in %.*s: %s", STR_ARG(name),
                                    error_line(run, activity->failure).ptr));
    else if (is_rewritten && activity->partial)
        deviate(matter, text_format(run, "applied only a part of %.*s", STR_ARG(name)));
    else if (!matter->is_comparable)
        deviate(matter, text_format(run, "applied %.*s from the data %s", STR_ARG(name),
                                    origin_text(run, assessment->origin)));
    else if (differs && !is_as_requested(assessment, matter, class, shape))
        deviate(matter,
                text_format(run, "applied %.*s with other parameters than were requested", STR_ARG(name)));
}

static void take_shapes(Assessment *assessment, Matter *matter, Str class)
{
    Run *run = assessment->run;
    const Shapes *shapes = &assessment->agenda->shapes;
    Map *taken = &matter->bearing.shapes;
    /* The entry manifest answers for itself, and not for the classes that each request has it include. */
    if (str_is(class, NAME_OF_MAIN_CLASS) && assessment->request->classes.count) {
        map_set(run, taken, assessment->main_name, shapes_digest(run, shapes, class));
        return;
    }
    FOR_EACH (name, shapes_closure(run, shapes, class))
        if (shapes_has(shapes, *name))
            map_set(run, taken, demand_name(assessment, *name), shapes_digest(run, shapes, *name));
}

/* What a manifest brings along beside the classes that the run names. */
static Map take_entry_shapes(const Assessment *assessment)
{
    Run *run = assessment->run;
    const Shapes *shapes = &assessment->agenda->shapes;
    Map named = {0}, taken = {0};
    if (!request_source(assessment->request, state_config(assessment->state)) ||
        assessment->request->classes.count == 0)
        return taken;
    FOR_EACH (asked, &assessment->asked)
        FOR_EACH (name, shapes_closure(run, shapes, *asked))
            map_set(run, &named, *name, NULL);
    FOR_EACH (class, &shapes->classes)
        if (!map_has(&named, class->key))
            map_set(run, &taken, demand_name(assessment, class->key), shapes_digest(run, shapes, class->key));
    return taken;
}

static void compare_with_request(Assessment *assessment, Matter *matter, Str class)
{
    const Demand *demand = matter->demand;
    Bearing *bearing = &matter->bearing;
    if (assessment->agenda->lacks_data) {
        bearing->variance = "found no data file";
        return;
    }
    if (matter->is_literal)
        return;
    /* One that is not owed needs no settling, and so no compile. */
    if (demand->state == DEMAND_OWED && matter->is_comparable &&
        (reference_agrees(assessment->run, reference_for(assessment, demand), &assessment->agenda->shapes,
                          class) ||
         is_taken_on_trust(assessment, demand)))
        bearing->has_same_content = true;
    else
        bearing->variance = "did not give it the steps and parameters that its request does";
}

static bool answers_for(const Matter *matter, Str name)
{
    return str_equal(name, matter->demand->name) || map_has(&matter->demand->shapes, name) ||
           map_has(&matter->bearing.shapes, name) ||
           (matter->bypasses_entry && map_has(&matter->demand->entry_shapes, name));
}

static void assess_disturbances(Run *run, Matter *matter, const Disturbances *disturbances, Str main_name)
{
    FOR_EACH (each, disturbances) {
        Str culprit = str_is(each->culprit, NAME_OF_MAIN_CLASS) && main_name.len ? main_name : each->culprit;
        /* The steps of one request may edit each other's files. */
        bool is_own_doing = matter->is_in_catalog && !each->is_restoration &&
                            (matter->is_literal || map_has(&matter->bearing.shapes, culprit));
        if (!answers_for(matter, each->class_name) || is_own_doing)
            continue;
        matter->bearing.is_displaced = matter->bearing.is_rewritten = true;
        matter->bearing.is_purged |= each->is_purge;
        /* To undo what another class did to its file is to give that back. */
        if (each->is_restoration && !str_equal(each->culprit, each->class_name))
            continue;
        deviate(matter, each->is_restoration ? text_format(run, "rolled back its file '%s'", each->path)
                                             : text_format(run, "%s its file '%s', in the class %.*s",
                                                           each->is_purge ? "removed" : "changed", each->path,
                                                           STR_ARG(culprit)));
    }
}

static Matter open_matter(const Assessment *assessment, const Demand *demand)
{
    Matter matter = {.demand = demand,
                     .bearing = {.name = demand->name, .request = demand->request},
                     .is_literal = is_literal(assessment, demand)};
    matter.is_comparable =
        assessment->request->is_staged && demand->asked.count
            ? is_same_text(demand->origin.fact_overrides, assessment->origin.fact_overrides)
            : origin_is_same(assessment->run, demand->origin, assessment->origin);
    if (assessment->agenda && assessment->agenda->lacks_data)
        matter.is_comparable = false;
    matter.bypasses_entry = !assessment->request->is_staged &&
                            (!matter.is_comparable || !is_same_text(demand->source, assessment->source));
    matter.bearing.is_other_code = catalog_name(assessment, demand, demand->name).len == 0;
    return matter;
}

static void add_bearing(Run *run, RunEnd *end, const Matter *matter)
{
    const Bearing *bearing = &matter->bearing;
    if (matter->is_in_catalog || bearing->is_other_code || bearing->is_displaced || bearing->deviation)
        vec_push(run, &end->bearings, *bearing);
}

int assessment_of_run(Run *run, State *state, const Request *request, const Agenda *agenda,
                      const Outcome *outcome, const Disturbances *disturbances, RunEnd *end)
{
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    Assessment assessment = new_assessment(run, state, request, agenda);
    Map entry_shapes = {0};
    if (demands.count) {
        gather_activities(&assessment, outcome);
        entry_shapes = take_entry_shapes(&assessment);
    }
    FOR_EACH (demand, &demands) {
        Matter matter = open_matter(&assessment, demand);
        Str class = catalog_name(&assessment, demand, demand->name);
        matter.is_in_catalog = shapes_has(&agenda->shapes, class);
        if (matter.is_in_catalog) {
            take_shapes(&assessment, &matter, class);
            matter.bearing.entry_shapes = matter.is_literal ? entry_shapes : demand->entry_shapes;
            compare_with_request(&assessment, &matter, class);
        }
        FOR_EACH (shape, &matter.bearing.shapes)
            assess_class(&assessment, &matter, shape->key, map_get(&demand->shapes, shape->key));
        /* What it no longer brings in is not its concern, once it is applied anew. */
        if (!matter.is_in_catalog || matter.bearing.variance)
            FOR_EACH (shape, &demand->shapes)
                if (!map_has(&matter.bearing.shapes, shape->key))
                    assess_class(&assessment, &matter, shape->key, shape->value);
        if (matter.bypasses_entry)
            FOR_EACH (shape, &demand->entry_shapes)
                assess_class(&assessment, &matter, shape->key, shape->value);
        assess_disturbances(run, &matter, disturbances, assessment.main_name);
        add_bearing(run, end, &matter);
    }
    end->is_assessed = true;
    return 0;
}

int assessment_of_rollback(Run *run, State *state, const Disturbances *disturbances, RunEnd *end)
{
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    FOR_EACH (demand, &demands) {
        Matter matter = {.demand = demand, .bearing = {.name = demand->name, .request = demand->request}};
        assess_disturbances(run, &matter, disturbances, STR(""));
        add_bearing(run, end, &matter);
    }
    end->is_assessed = true;
    return 0;
}

int assessment_of_fallback(Run *run, State *state, int64_t run_number, const Request *request, RunEnd *end)
{
    Demands demands;
    TRY(demands_list_with_covered(run, state, &demands));
    Assessment assessment = new_assessment(run, state, request, NULL);
    FOR_EACH (demand, &demands) {
        Matter matter = open_matter(&assessment, demand);
        if (!matter.is_literal)
            matter.bearing.variance = "was made by Puppet, and was not its request";
        vec_push(run, &end->bearings, matter.bearing);
    }
    return assessment_doubt_classes(run, state, run_number, &assessment.asked);
}
