#include "apply/plan/survey.h"
#include "base/buf.h"
#include "base/path.h"
#include "catalog/bundle.h"
#include "lang/value_json.h"
#include "request/names.h"
#include "site/tree.h"
#include "state/files/claim.h"
#include "sys/inputs.h"

static Str subject_of(Run *run, const Resource *resource)
{
    return str_from(resource_label(run, resource));
}

static void set_digest(Plan *plan, PlanPart part, Str subject, Str aspect, Str text)
{
    Digest digest = digest_of_text(text);
    plan_set(plan, part, subject, aspect, digest_bytes(&digest));
}

/* What is read. */

void survey_request(Run *run, Plan *plan, const Request *request)
{
    StrList classes = {0};
    FOR_EACH (class, &request->classes)
        vec_push(run, &classes, name_of_class(run, *class));
    plan_set(plan, PLAN_REQUEST, SUBJECT_REQUEST, ASPECT_CLASSES, str_join(run, &classes, STR(", ")));
}

void survey_inputs(Run *run, Plan *plan, const SiteTree *tree)
{
    plan_set(plan, PLAN_REQUEST, SUBJECT_REQUEST, ASPECT_SITE, str_from(tree ? tree->listing.digest : NULL));
    if (tree)
        plan_set(plan, PLAN_REQUEST, SUBJECT_REQUEST, ASPECT_LISTING, tree->listing.text);

    NotedInputs inputs = inputs_list(run);
    Str top = str_from(tree && inputs.count ? inputs_site_name(run, path_absolute(run, tree->folder)) : NULL);
    FOR_EACH (input, &inputs)
        if (!tree || !path_is_within(str_from(input->path), top))
            plan_set(plan, PLAN_INPUTS, str_from(input->path), str_format(run, "%c", input->kind),
                     input->digest);
}

/* What is asked for. */

/* A pack is unpacked in another folder each time, and a step may name a file of the site. */
static void survey_value(Plan *plan, PlanPart part, const Host *host, Str subject, Str name, Value value)
{
    AUTO_RUN Run scratch = {0};
    json_auto_t *json = NULL;
    /* What cannot be written out cannot be compared, and so is like nothing. */
    Str text = value_to_json(&scratch, bundle_unfold(&scratch, value), JSON_STYLE_RICH, &json) < 0
                   ? str_from(name_make_config_uuid(&scratch))
                   : json_to_str(&scratch, json, JSON_COMPACT);
    if (host->site->folder)
        text = str_replace(&scratch, text, str_from(host->site->folder), STR("\n"));
    set_digest(plan, part, subject, name, text);
}

static void survey_resource(Run *run, Plan *plan, const Host *host, const Resource *resource)
{
    Str subject = subject_of(run, resource);
    if (plan_subject(plan, PLAN_DECLARED, subject))
        return;
    plan_set(plan, PLAN_DECLARED, subject, STR("sandbox"), resource->sandbox);
    FOR_EACH (attribute, &resource->attributes)
        survey_value(plan, PLAN_DECLARED, host, subject, attribute->name, attribute->value);
    FOR_EACH (attribute, &resource->postponed)
        survey_value(plan, PLAN_DECLARED, host, subject, attribute->name, attribute->value);
    if (resource->condition.value.kind != VALUE_UNDEF)
        survey_value(plan, PLAN_DECLARED, host, subject, resource->condition.name, resource->condition.value);
}

void survey_catalog(Run *run, Plan *plan, const Host *host)
{
    FOR_EACH (resource, &host->catalog->resources)
        if ((*resource)->kind == RESOURCE_PLAIN)
            survey_resource(run, plan, host, *resource);
}

/* What would change. */

Str survey_aspect(Run *run, const char *property, const char *path)
{
    return path ? str_format(run, "%s\n%s", property, path) : str_from(property);
}

const char *survey_aspect_text(Run *run, Str aspect)
{
    Str property, path;
    if (!str_cut(aspect, STR("\n"), &property, &path))
        return text_format(run, "'%.*s'", STR_ARG(property));
    return text_format(run, "'%.*s' of '%.*s'", STR_ARG(property), STR_ARG(path));
}

const char *survey_path(const Step *step, const Change *change)
{
    return change->path ?: step->claims.count ? step->claims.items[0]->path : NULL;
}

/* The same attributes can lead to other content, by a source or a filter, and to another version of a package
 * that is to be the latest. A claim has the digest of content even where a change hides its checksum. */
static void survey_results(Run *run, Plan *plan, Str subject, const Step *step)
{
    Map claims = {0};
    FOR_EACH (claim, &step->claims)
        if (!digest_equal(&(*claim)->digest, &(Digest){0}))
            map_set(run, &claims, str_from((*claim)->path), *claim);
    FOR_EACH (change, &step->changes) {
        Str property = str_from(change->property);
        const Claim *claim = map_get(&claims, str_from(survey_path(step, change)));
        if (claim && (change->kind == CHANGE_CREATE_CONTENT || str_is(property, "content")))
            plan_set(plan, PLAN_RESULTS, subject, survey_aspect(run, "content", change->path),
                     digest_bytes(&claim->digest));
        else if (change->kind == CHANGE_UPDATE && str_is(property, "ensure"))
            plan_set(plan, PLAN_RESULTS, subject, survey_aspect(run, "ensure", change->path),
                     change->after.text);
    }
}

/* A step may change one property several times. */
static void survey_change(Run *run, Plan *plan, Str subject, const Change *change)
{
    AUTO_RUN Run scratch = {0};
    Str aspect = survey_aspect(run, change->property, change->path);
    const Str *earlier = plan_get(plan, PLAN_CHANGES, subject, aspect);
    const Str parts[] = {earlier ? *earlier : STR(""), change->before.text, change->after.text, change->diff,
                         digest_bytes(&change->old_password)};
    Buf all = {.run = &scratch};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buf_printf(&all, "%zu:", parts[i].len);
        buf_add(&all, parts[i]);
    }
    set_digest(plan, PLAN_CHANGES, subject, aspect, buf_str(&all));
}

void survey_step(Run *run, Plan *plan, const Step *step)
{
    const Resource *resource = step->resource;
    Str subject = subject_of(run, resource);
    survey_resource(run, plan, step->host, resource);
    FOR_EACH (attribute, &resource->postponed)
        if (!resource->waits)
            survey_value(plan, PLAN_DEFERRED, step->host, subject, attribute->name,
                         resource_get(resource, str_c(run, attribute->name)));
    FOR_EACH (change, &step->changes)
        survey_change(run, plan, subject, change);
    if (step->changes.count)
        survey_results(run, plan, subject, step);
}

/* What is found. */

/* The paths whose content the step would replace, edit or remove. The content of a file that only gets
 * another owner or mode, such as a log, is free to change. */
static Map paths_rewritten(Run *run, const Step *step)
{
    Map paths = {0};
    FOR_EACH (change, &step->changes) {
        Str property = str_from(change->property);
        if (str_is(property, "owner") || str_is(property, "group") || str_is(property, "mode"))
            continue;
        if (survey_path(step, change))
            map_set(run, &paths, str_from(survey_path(step, change)), NULL);
    }
    return paths;
}

static void survey_file(Plan *plan, const Claim *claim, bool with_content)
{
    AUTO_RUN Run scratch = {0};
    Str path = str_from(claim->path);
    Claim wanted = {
        .path = claim->path, .path_flags = claim->path_flags, .aspects = with_content ? CLAIM_CONTENT : 0};
    Claim found;
    if (plan_get(plan, PLAN_FILES, path, with_content ? STR("content") : ASPECT_KIND))
        return;
    if (claim_observe(&scratch, &wanted, &found) < 0) {
        plan_set(plan, PLAN_FILES, path, ASPECT_KIND, STR("unreadable"));
        return;
    }
    plan_set(plan, PLAN_FILES, path, ASPECT_KIND, str_from(file_kind_name(found.kind)));
    if (found.kind == FILE_ABSENT)
        return;
    plan_set(plan, PLAN_FILES, path, STR("owner"), str_format(&scratch, "%u", found.meta.uid));
    plan_set(plan, PLAN_FILES, path, STR("group"), str_format(&scratch, "%u", found.meta.gid));
    plan_set(plan, PLAN_FILES, path, STR("mode"), str_format(&scratch, "%o", found.meta.mode));
    if (with_content)
        plan_set(plan, PLAN_FILES, path, STR("content"), digest_bytes(&found.digest));
}

bool survey_found_file(const Plan *plan, const char *path)
{
    const Str *kind = plan_get(plan, PLAN_FILES, str_from(path), ASPECT_KIND);
    return kind && !str_is(*kind, file_kind_name(FILE_ABSENT));
}

void survey_outcome(Run *run, Plan *plan, const Outcome *outcome)
{
    FOR_EACH (each, &outcome->steps) {
        const Step *step = &each->step;
        Str subject = subject_of(run, step->resource);
        survey_step(run, plan, step);
        if (each->refreshed || step->refresh_was_idle)
            plan_set(plan, step->refresh_was_idle ? PLAN_RESULTS : PLAN_CHANGES, subject, ASPECT_REFRESH,
                     STR(""));
        if (each->status == STEP_LEFT_OUT)
            plan_set(plan, PLAN_CHANGES, subject, ASPECT_LEFT_OUT, STR(""));
        Map rewritten = paths_rewritten(run, step);
        FOR_EACH (claim, &step->claims)
            survey_file(plan, *claim, map_has(&rewritten, str_from((*claim)->path)));
        /* Nothing claims what is purged. */
        FOR_EACH (path, &rewritten)
            survey_file(plan, &(Claim){.path = path->key.ptr}, true);
    }
}
