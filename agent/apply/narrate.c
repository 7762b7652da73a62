#include "apply/narrate.h"
#include "base/buf.h"
#include "base/log.h"
#include "types/command.h"
#include "types/preview.h"

const char *step_status_name(StepStatus status)
{
    static const char *const names[] = {
        [STEP_UNCHANGED] = "unchanged", [STEP_CHANGED] = "changed", [STEP_WOULD_CHANGE] = "would_change",
        [STEP_FAILED] = "failed",       [STEP_SKIPPED] = "skipped", [STEP_LEFT_OUT] = "left_out",
    };
    return names[status];
}

void narrate_changes(Run *run, const Step *step)
{
    FOR_EACH (change, &step->changes) {
        const char *subject = step->path;
        if (change->path)
            subject = text_format(run, "%s/File[%s]", subject, change->path);
        if (change->diff.len && step->host->show_diffs)
            log_diff(run, str_format(run, "%s/%s:", subject, change->property),
                     preview_shown_diff(run, step, change));
        log_write(run, step_log_level(run, step), "%s/%s: %s%s", subject, change->property,
                  change_sentence(run, change, !step->noop), step->noop ? " (noop)" : "");
    }
}

void narrate_refresh(Run *run, const Step *step, size_t events, bool really)
{
    log_notice(run, "%s: %s from %zu event%s", step->path,
               really ? "Triggered 'refresh'" : "Would have triggered 'refresh'", events,
               events == 1 ? "" : "s");
}

void narrate_counts(Run *run, const Outcome *outcome)
{
    Buf counts = {.run = run};
    for (size_t status = 0; status < COUNT_OF(outcome->counts); status++) {
        Str name = str_replace(run, str_from(step_status_name((StepStatus)status)), STR("_"), STR(" "));
        if (outcome->counts[status])
            buf_printf(&counts, "%s%zu %s", counts.len ? ", " : "", outcome->counts[status], name.ptr);
    }
    log_notice(run, "Steps: %s", counts.len ? buf_str(&counts).ptr : "none");
}

void narrate_end(Run *run, const Outcome *outcome, bool dry_run, int64_t duration_ms)
{
    double seconds = (double)duration_ms / 1000;
    if (dry_run)
        log_notice(run, "Finished a dry run in %.2f seconds; nothing was changed", seconds);
    else
        log_notice(run, "Applied catalog in %.2f seconds%s", seconds,
                   outcome->error ? ", with failures" : "");
}
