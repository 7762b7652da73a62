/* `agent fanout --class`: a rollout, a dry run, or a standing request. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/site_choice.h"
#include "cli/fleet/class_check.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/plan_file.h"
#include "cli/fleet/wave.h"
#include "cli/fleet/waves.h"
#include "request/names.h"

static int read_work(Run *run, const Args *args, Rollout *rollout)
{
    FleetRequest *sent = &rollout->sent;
    bool has_site = args_flag(args, "site");
    if ((args_flag(args, "class") || !has_site) &&
        fanout_read_classes(run, args, "class", &sent->request.classes) != EXIT_OK)
        return EXIT_USAGE;
    if (args_flag(args, "allow-plain-secrets") && !has_site)
        return args_refuse(run, args, "--allow-plain-secrets needs --site");
    if (has_site && (args_list(run, args, "site").count > 1 || !*args_text(args, "site")))
        return args_refuse(run, args, "--site takes one folder or pack");
    sent->request.config_uuid = args_text(args, "config-uuid") ?: name_make_config_uuid(run);
    if (!name_is_identifier(str_from(sent->request.config_uuid)))
        return args_refuse(run, args, "--config-uuid takes letters, digits and hyphens, such as a UUID");
    sent->standing = args_text(args, "standing");
    if (sent->standing && !fleet_name_is_valid(str_from(sent->standing), STANDING_NAME_SIZE_MAX))
        return args_refuse(run, args, "--standing takes a name of up to %d letters, digits, '.', '-' and '_'",
                           STANDING_NAME_SIZE_MAX);
    sent->request.reboot_required = args_flag(args, "reboot-required");
    sent->request.dry_run = args_flag(args, "dry-run");
    sent->keeps_plan = args_flag(args, "save-plan");
    if (sent->keeps_plan && (!sent->request.dry_run || !*args_text(args, "save-plan")))
        return args_refuse(run, args, "--save-plan needs --dry-run, and the name of a file");
    sent->gated = rollout->health.count > 0;
    sent->undoable = args_flag(args, "rollback-on-failure");
    return EXIT_OK;
}

/* Without classes the hosts run the site's own manifests, so it must have some. */
static int prepare_site(Run *run, const Args *args, Rollout *rollout)
{
    const SiteTree *tree = &rollout->ship.tree;
    TRY(ship_prepare(run, args_text(args, "site"), args_flag(args, "allow-plain-secrets"), &rollout->ship));
    TRY(site_choice_check_layout(run, tree->folder, tree->name));
    rollout->sent.site.digest = rollout->ship.digest;
    if (!rollout->sent.request.classes.count && !io_exists(path_join(run, tree->folder, "manifests")) &&
        !io_exists(path_join(run, tree->folder, "environment.conf")))
        return args_refuse(run, args, "name a class with --class: the site has no manifests of its own");
    return EXIT_OK;
}

static int send_site(Run *run, Rollout *rollout)
{
    Members members = {0};
    FOR_EACH (host, &rollout->hosts)
        if (host->member)
            vec_push(run, &members, (Member *)host->member);
    bool is_open_ended = rollout->sent.standing || members.count < rollout->hosts.count;
    return ship_send(rollout->view, &rollout->ship, &members, is_open_ended, &rollout->sent.site);
}

/* --dry-run may be added to any rollout's command, so what only a real one does is set aside. */
static void make_dry(Run *run, Rollout *rollout)
{
    FleetRequest *sent = &rollout->sent;
    if (rollout->health.count)
        log_notice(run, "A dry run checks no health");
    rollout->health = (StrList){0};
    sent->id = text_format(run, "%s" FLEET_REQUEST_SEALED_SUFFIX, sent->id);
    sent->standing = NULL;
    sent->force = sent->gated = sent->undoable = false;
    rollout->lifetime_ms = wave_short_lifetime(rollout);
}

static void announce(Run *run, const Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    size_t count = rollout->hosts.count;
    log_notice(run, "%s %s as config %s on %zu host%s (%s)", sent->request.dry_run ? "Planning" : "Applying",
               sent->request.classes.count ? str_join(run, &sent->request.classes, STR(", ")).ptr
                                           : "the site's manifests",
               sent->request.config_uuid, count, count == 1 ? "" : "s", target_text(run, &sent->target));
    StrList old = {0};
    FOR_EACH (host, &rollout->hosts)
        if (rollout_host_is_too_old(rollout, host))
            vec_push(run, &old, str_from(host->name));
    if (old.count)
        log_warning(run,
                    "the agent on %s is too old for this request, and its refusal will count as a failure",
                    str_join(run, &old, STR(", ")).ptr);
}

int fanout_apply(Run *run, const Args *args)
{
    Rollout *rollout = NEW(run, Rollout);
    FleetRequest *sent = &rollout->sent;
    const json_t *plan = NULL;
    if (args_flag(args, "plan"))
        TRY(fleet_plan_read(run, &args, &plan));
    if (fanout_read_rollout(run, args, ACTION_APPLY, rollout) != EXIT_OK ||
        read_work(run, args, rollout) != EXIT_OK)
        return EXIT_USAGE;
    int status = args_flag(args, "site") ? prepare_site(run, args, rollout) : EXIT_OK;
    if (status != EXIT_OK)
        return status;
    TRY(view_open(run, args, true, &rollout->view));
    if (sent->site.digest)
        view_watch_requests(rollout->view);
    else
        view_watch_new_requests(rollout->view);
    TRY(rollout_prepare(run, rollout));

    if (plan)
        TRY(fleet_plan_bind(run, args, plan, rollout));
    if (sent->site.digest && !args_flag(args, "no-class-check"))
        TRY(class_check_rollout(run, &rollout->ship.tree, rollout));
    if (sent->request.dry_run)
        make_dry(run, rollout);
    if (!sent->standing)
        TRY(fanout_check_hosts(run, rollout));
    if (!rollout->hosts.count)
        TRY(view_check_key(rollout->view));
    TRY(fanout_check_right(run, rollout));

    if (rollout->hosts.count)
        announce(run, rollout);
    if (sent->site.digest)
        TRY(send_site(run, rollout));
    TRY(waves_carry_out(run, rollout));
    if (!rollout->hosts.count)
        log_warning(run, "the standing request %s is in force, but matches no host yet (%s)", sent->standing,
                    target_text(run, &sent->target));
    if (sent->keeps_plan)
        TRY(fleet_plan_write(run, args, rollout));
    return rollout_print(run, rollout, args_flag(args, "json"));
}
