/* `agent fanout --waive`: what `agent alarms --waive` does, on many hosts. */
#include "base/log.h"
#include "cli/fleet/fanout.h"
#include "cli/fleet/waves.h"

#define REASON_SIZE_MAX (4 * KIB)

int fanout_waive(Run *run, const Args *args)
{
    Rollout *rollout = NEW(run, Rollout);
    FleetRequest *sent = &rollout->sent;
    if (fanout_read_rollout(run, args, ACTION_WAIVE, rollout) != EXIT_OK ||
        fanout_read_classes(run, args, "waive", &sent->request.classes) != EXIT_OK)
        return EXIT_USAGE;
    sent->reason = args_text(args, "reason");
    if (!str_trim(str_from(sent->reason)).len)
        return args_refuse(run, args, "--waive CLASS and --reason TEXT go together");
    if (strlen(sent->reason) > REASON_SIZE_MAX)
        return args_refuse(run, args, "--reason takes %zu KiB of text at most", REASON_SIZE_MAX / KIB);
    TRY(view_open(run, args, true, &rollout->view));
    TRY(rollout_prepare(run, rollout));
    TRY(fanout_check_hosts(run, rollout));
    TRY(fanout_check_right(run, rollout));

    log_notice(run, "Waiving %s on %zu host%s (%s)", str_join(run, &sent->request.classes, STR(", ")).ptr,
               rollout->hosts.count, rollout->hosts.count == 1 ? "" : "s", target_text(run, &sent->target));
    TRY(waves_carry_out(run, rollout));
    return rollout_print(run, rollout, args_flag(args, "json"));
}
