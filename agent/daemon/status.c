/* What the daemon is doing and waiting for, for `agent status` and for systemd. */
#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "daemon/parts.h"
#include "daemon/report.h"
#include "state/lock.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void supervisor_set_waiting(Supervisor *supervisor, const char *subject, const char *detail)
{
    Wait *slot = NULL;
    for (Wait *wait = supervisor->waits; wait < supervisor->waits + WAITS_MAX; wait++)
        if (wait->subject ? strcmp(wait->subject, subject) == 0 : !slot)
            slot = wait;
    if (!slot)
        return;
    if (!slot->subject)
        slot->since_ms = clock_wall_ms();
    slot->subject = detail ? subject : NULL;
    snprintf(slot->detail, sizeof slot->detail, "%s", detail ? detail : "");
}

const char *supervisor_describe_waits(Run *run, const Supervisor *supervisor)
{
    StrList waits = {0};
    for (const Wait *wait = supervisor->waits; wait < supervisor->waits + WAITS_MAX; wait++)
        if (wait->subject)
            vec_push(run, &waits, str_format(run, "waiting for %s: %s", wait->subject, wait->detail));
    return waits.count ? str_join(run, &waits, STR("; ")).ptr : NULL;
}

static void add_wait(Run *run, json_t *status, const char *subject, int64_t since_ms, const char *detail)
{
    json_array_append_new(json_object_get(status, "waiting"),
                          json_pack("{s:s, s:s, s:o}", "for", subject, "since", clock_text(run, since_ms),
                                    "detail", json_from_str(run, log_clean(run, str_from(detail)))));
}

void supervisor_recover(Run *run, Supervisor *supervisor)
{
    /* The runner knows better why its own worker died. */
    if (!supervisor->runner.request)
        report_prepare(run, supervisor->state);
}

int status_report(Run *run, Supervisor *supervisor, json_t **ret_status)
{
    const Runner *runner = &supervisor->runner;
    supervisor_recover(run, supervisor);
    json_t *status;
    TRY(report_status(run, supervisor->state, &status));
    json_object_set_new(status, "daemon",
                        json_pack("{s:i, s:s, s:s, s:b}", "pid", getpid(), "version", AGENT_VERSION, "since",
                                  clock_text(run, supervisor->started_ms), "stopping", supervisor->stopping));

    for (const Wait *wait = supervisor->waits; wait < supervisor->waits + WAITS_MAX; wait++)
        if (wait->subject)
            add_wait(run, status, wait->subject, wait->since_ms, wait->detail);
    pid_t holder = runner->worker.pid ? lock_holder(run, supervisor->config, LOCK_RUN) : 0;
    if (holder && holder != runner->worker.pid)
        add_wait(run, status, "run lock", runner->started_ms, text_format(run, "process %d has it", holder));
    *ret_status = status;
    return 0;
}

void status_announce(Run *run, Supervisor *supervisor)
{
    if (supervisor->systemd.notify_fd < 0)
        return;
    Buf line = {.run = run};
    buf_add_text(&line, "STATUS=");
    if (supervisor->runner.worker.pid && !supervisor->runner.awaits_data)
        buf_printf(&line, "Applying request %" PRId64, supervisor->runner.request);
    else
        buf_add_text(&line, "Ready for requests");
    if (supervisor->stopping)
        buf_add_text(&line, "; stopping");
    for (const Wait *wait = supervisor->waits; wait < supervisor->waits + WAITS_MAX; wait++)
        if (wait->subject)
            buf_printf(&line, "; waiting for %s since %s: %s", wait->subject, clock_text(run, wait->since_ms),
                       log_clean(run, str_from(wait->detail)).ptr);

    uint64_t hash = str_hash(buf_str(&line));
    if (hash != supervisor->status_line_hash)
        systemd_notify(&supervisor->systemd, buf_str(&line));
    supervisor->status_line_hash = hash;
}
