/* `agent fanout --class`: a rollout, a dry run, or a standing request. */
#include "base/log.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/wave.h"
#include "cli/fleet/waves.h"
#include "request/names.h"

static int read_work(Run *run, const Args *args, Rollout *rollout)
{
    FleetRequest *sent = &rollout->sent;
    if (fanout_read_classes(run, args, "class", &sent->request.classes) != EXIT_OK)
        return EXIT_USAGE;
    sent->request.config_uuid = args_text(args, "config-uuid") ?: name_make_config_uuid(run);
    if (!name_is_identifier(str_from(sent->request.config_uuid)))
        return args_refuse(run, args, "--config-uuid takes letters, digits and hyphens, such as a UUID");
    sent->standing = args_text(args, "standing");
    if (sent->standing && !fleet_name_is_valid(str_from(sent->standing), STANDING_NAME_SIZE_MAX))
        return args_refuse(run, args, "--standing takes a name of up to %d letters, digits, '.', '-' and '_'",
                           STANDING_NAME_SIZE_MAX);
    sent->request.reboot_required = args_flag(args, "reboot-required");
    sent->request.dry_run = args_flag(args, "dry-run");
    sent->gated = rollout->health.count > 0;
    sent->undoable = args_flag(args, "rollback-on-failure");
    return EXIT_OK;
}

/* --dry-run may be added to any rollout's command, so what only a real one does is set aside. */
static void make_dry(Run *run, Rollout *rollout)
{
    FleetRequest *sent = &rollout->sent;
    if (rollout->health.count)
        log_notice(run, "A dry run checks no health");
    rollout->health = (StrList){0};
    sent->standing = NULL;
    sent->force = sent->gated = sent->undoable = false;
    rollout->lifetime_ms = wave_short_lifetime(rollout);
}

static void announce(Run *run, const Rollout *rollout)
{
    const FleetRequest *sent = &rollout->sent;
    size_t count = rollout->hosts.count;
    log_notice(run, "%s %s as config %s on %zu host%s (%s)", sent->request.dry_run ? "Planning" : "Applying",
               str_join(run, &sent->request.classes, STR(", ")).ptr, sent->request.config_uuid, count,
               count == 1 ? "" : "s", target_text(run, &sent->target));
}

int fanout_apply(Run *run, const Args *args)
{
    Rollout *rollout = NEW(run, Rollout);
    FleetRequest *sent = &rollout->sent;
    if (fanout_read_rollout(run, args, ACTION_APPLY, rollout) != EXIT_OK ||
        read_work(run, args, rollout) != EXIT_OK)
        return EXIT_USAGE;
    TRY(view_open(run, args, true, &rollout->view));
    view_watch_requests(rollout->view);
    TRY(rollout_prepare(run, rollout));

    if (sent->request.dry_run)
        make_dry(run, rollout);
    if (!sent->standing)
        TRY(fanout_check_hosts(run, rollout));
    if (!rollout->hosts.count)
        TRY(view_check_key(rollout->view));
    TRY(fanout_check_right(run, rollout));

    if (rollout->hosts.count)
        announce(run, rollout);
    TRY(waves_carry_out(run, rollout));
    if (!rollout->hosts.count)
        log_warning(run, "the standing request %s is in force, but matches no host yet (%s)", sent->standing,
                    target_text(run, &sent->target));
    return rollout_print(run, rollout, args_flag(args, "json"));
}
