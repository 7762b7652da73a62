#include "cli/fleet/plan_file.h"
#include "apply/plan/document.h"
#include "apply/plan/moves.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/fleet/plan_print.h"
#include "wire/field.h"
#include "wire/sealed.h"

/* The flags of the dry run that hold for the real one too. */
static const char *const lasting_flags[] = {"allow-plain-secrets", "no-class-check", "reboot-required"};

/* Or NULL. */
static const SiteListing *site_of(const Rollout *rollout)
{
    return rollout->ship.digest ? &rollout->ship.tree.listing : NULL;
}

/* Writing. */

/* The listing has a digest of each file, which could give a short secret away. */
static int site_to_json(Run *run, const Args *args, const View *view, const SiteListing *site,
                        json_t **ret_json)
{
    const char *listing, *path = path_join(run, path_absolute(run, "."), args_text(args, "site"));
    TRY(sealed_make(run, key_to_text(run, &view->key->public_key), site->text, &listing));
    *ret_json = json_pack("{s:o, s:s, s:s}", "path", json_from_str(run, str_from(path)), "digest",
                          site->digest, "sealed_listing", listing);
    return 0;
}

static void warn_of_left_out(Run *run, const StrList *names)
{
    if (names->count)
        log_warning(run, "the plan leaves out the hosts that made none: %s",
                    str_join(run, names, STR(", ")).ptr);
}

int fleet_plan_write(Run *run, const Args *args, const Rollout *rollout)
{
    const SiteListing *site = site_of(rollout);
    const FleetRequest *sent = &rollout->sent;
    json_t *hosts = wire_keep(run, json_object()), *site_json = NULL;
    StrList left_out = {0}, flags = {0};
    for (size_t i = 0; i < COUNT_OF(lasting_flags); i++)
        if (args_flag(args, lasting_flags[i]))
            vec_push(run, &flags, str_from(lasting_flags[i]));
    FOR_EACH (host, &rollout->hosts) {
        if (rollout_host_succeeded(rollout, host))
            json_object_set_new(hosts, host->member->identity.host.name,
                                json_pack("{s:b, s:o}", "would_change",
                                          host->result.prospect == PROSPECT_CHANGE, "plan",
                                          json_from_str(run, str_from(plan_text_of(run, rollout, host)))));
        else
            vec_push(run, &left_out, str_from(host->name));
    }
    if (!json_object_size(hosts)) {
        log_warning(run, "no plan was saved, since no host made one");
        return 0;
    }
    if (site)
        TRY(site_to_json(run, args, rollout->view, site, &site_json));

    json_t *plan = plan_document_new(run, PLAN_OF_FLEET);
    json_object_update_new(plan,
                           json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:O, s:o?}", "fleet",
                                     rollout->view->roster.fleet, "made_at", clock_text(run, clock_wall_ms()),
                                     "request", sent->id, "config_uuid", sent->request.config_uuid, "classes",
                                     json_from_str_list(run, &sent->request.classes), "personalities",
                                     json_from_str_list(run, &sent->target.personalities), "flags",
                                     json_from_str_list(run, &flags), "left_out",
                                     json_from_str_list(run, &left_out), "hosts", hosts, "site", site_json));
    TRY(plan_document_write(run, args_text(args, "save-plan"), plan));
    warn_of_left_out(run, &left_out);
    log_notice(run, "Saved the plan. To apply it: agent fanout --plan %s", args_text(args, "save-plan"));
    return 0;
}

/* Reading. */

/* Unless the option was given. */
static void give(Run *run, Args *args, const char *option, const StrList *values)
{
    TextList *texts = NEW(run, TextList);
    FOR_EACH (value, values)
        vec_push(run, texts, str_c(run, *value));
    if (!args_flag(args, option))
        map_set(run, &args->options, str_from(option), texts);
}

static void give_text(Run *run, Args *args, const char *option, const char *text)
{
    Str value = str_from(text);
    give(run, args, option, &(StrList){.items = &value, .count = 1});
}

/* The option may be given only as it was. */
static int give_again(Run *run, Args *args, const char *option, const json_t *plan, const char *field)
{
    StrList planned, given = args_names(run, args, option);
    TRY(field_strings(run, plan, field, &planned));
    if (args_flag(args, option) &&
        !str_equal(str_join(run, &given, STR(",")), str_join(run, &planned, STR(","))))
        return error_set(run, NO_POS, "it was made with another --%s; leave that option out", option);
    if (planned.count)
        give(run, args, option, &planned);
    return 0;
}

static StrList hosts_of(Run *run, const json_t *plan)
{
    StrList names = {0};
    const char *name;
    json_t *host;
    json_object_foreach (json_object_get(plan, "hosts"), name, host)
        vec_push(run, &names, str_from(name));
    return names;
}

static int fill_args(Run *run, const json_t *plan, Args *args)
{
    const json_t *site = json_object_get(plan, "site");
    StrList hosts = hosts_of(run, plan), left_out, flags;
    TRY(field_strings(run, plan, "flags", &flags));
    TRY(field_strings(run, plan, "left_out", &left_out));
    if (!hosts.count || !*field_text(plan, "request"))
        return error_set(run, NO_POS, "it is damaged");
    TRY(give_again(run, args, "class", plan, "classes"));
    TRY(give_again(run, args, "personality", plan, "personalities"));
    give_text(run, args, "config-uuid", field_text(plan, "config_uuid"));
    give(run, args, "host", &hosts);
    for (size_t i = 0; i < COUNT_OF(lasting_flags); i++)
        if (str_list_has(&flags, str_from(lasting_flags[i])))
            give(run, args, lasting_flags[i], &(StrList){0});
    if (json_is_object(site))
        give_text(run, args, "site", field_text(site, "path"));
    warn_of_left_out(run, &left_out);
    return 0;
}

int fleet_plan_read(Run *run, const Args **args, const json_t **ret_plan)
{
    const char *path = args_text(*args, "plan");
    Args *filled = NEW(run, Args);
    json_t *plan;
    *filled = (Args){.command = (*args)->command, .argv = (*args)->argv};
    FOR_EACH (option, &(*args)->options)
        map_set(run, &filled->options, option->key, option->value);
    if (plan_document_read(run, path, PLAN_OF_FLEET, &plan) < 0 || fill_args(run, plan, filled) < 0)
        return error_wrap(run, NO_POS, "cannot use the plan '%s'", path);
    *args = filled;
    *ret_plan = plan;
    return 0;
}

/* Binding. */

/* Only the key that made the plan can tell which files have changed. */
static StrList site_moves(Run *run, const View *view, const json_t *planned, const SiteListing *site)
{
    const char *digest = field_text(planned, "digest");
    StrList moves = {0};
    SiteListing before;
    Str text;
    if (str_is(str_from(site ? site->digest : NULL), digest))
        return moves;
    if (site && sealed_open(run, view->key, str_from(field_text(planned, "sealed_listing")), &text)) {
        if (site_listing_parse(run, text, digest, &before) == 0)
            return moves_of_site(run, &before, site);
        error_take(run);
    }
    vec_push(run, &moves, *digest ? STR("the site has changed") : STR("it was made with no --site"));
    return moves;
}

int fleet_plan_bind(Run *run, const Args *args, const json_t *plan, Rollout *rollout)
{
    const View *view = rollout->view;
    if (!str_is(str_from(view->roster.fleet), field_text(plan, "fleet")))
        return error_set(run, NO_POS, "the plan is for the fleet '%s', and this is '%s'",
                         field_text(plan, "fleet"), view->roster.fleet);
    FOR_EACH (host, &rollout->hosts)
        if (!json_object_get(json_object_get(plan, "hosts"), host->name))
            return error_set(run, NO_POS, "the plan does not cover the host %s", host->name);

    StrList moves = site_moves(run, view, json_object_get(plan, "site"), site_of(rollout));
    StrList named = args_names(run, args, "host");
    FOR_EACH (name, &named) {
        const Member *member = roster_find(&rollout->view->roster, *name);
        if (member && !args_flag(args, "selector") && !map_has(&rollout->by_name, *name))
            vec_push(run, &moves, str_format(run, "%s no longer has the personality", name->ptr));
    }
    if (moves.count)
        return moves_refuse(run, &moves);
    rollout->sent.plan = field_text(plan, "request");
    return 0;
}
