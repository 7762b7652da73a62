#include "cli/fleet/log.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/fleet/wave.h"
#include "wire/field.h"

#include <inttypes.h>

/* How long the host may take over each part, while the broker is there. */
#define PART_PATIENCE_MS 15000
/* A host that seems silent is asked all the same: its clock may only be behind. */
#define SILENT_PATIENCE_MS 3000

typedef struct Reading {
    const Member *member;
    const char *request, *envelope; /* An answer names one of them. */
    Result last;                    /* The last answer that counts; it has no state before the first. */
    Buf text;
    bool has_gap;
    int64_t heard_ms;
} Reading;

static bool is_part(const Result *result)
{
    return str_is(str_from(result->state), RESULT_LOG);
}

static bool has_ended(const Reading *reading)
{
    const Result *last = &reading->last;
    return reading->has_gap || (last->state && (!is_part(last) || last->part >= last->parts));
}

/* A host that loses its link sends a part again. */
static void take_report(UNUSED Run *run, UNUSED const Member *member, const Report *report, void *data)
{
    Reading *reading = data;
    const Result *result = &report->result;
    Str subject = str_from(result->request);
    if ((!str_is(subject, reading->request) && !str_is(subject, reading->envelope)) || has_ended(reading))
        return;
    if (is_part(result) && result->part <= reading->last.part)
        return;
    reading->has_gap = is_part(result) && (result->part != reading->last.part + 1 || !result->opened.ptr);
    buf_add(&reading->text, result->opened);
    reading->last = *result;
    reading->heard_ms = clock_monotonic_ms();
}

static int find_host(Run *run, const View *view, const char *name, const Member **ret_member)
{
    Members members = roster_members(run, &view->roster);
    const Member *found = roster_find(&view->roster, str_from(name));
    FOR_EACH (member, &members)
        if (!found && target_names_host(str_from(name), &(*member)->identity.host))
            found = *member;
    if (!found)
        return error_set(run, NO_POS, "the fleet has no such host");
    if (found->doubt)
        return error_set(run, NO_POS, "%s", found->doubt);
    if (found->identity.level < FLEET_LEVEL)
        return error_set(run, NO_POS, "its agent is of a release that sends no log; run 'agent log' there");
    *ret_member = found;
    return 0;
}

static int ask(Run *run, View *view, int64_t number, Reading *reading)
{
    const Identity *identity = &reading->member->identity;
    json_auto_t *addressees = json_pack("{s:s}", identity->host.name, identity->instance);
    int64_t now = clock_wall_ms();
    FleetRequest sent = {.id = wire_random_id(run),
                         .issued_ms = now,
                         .expires_ms = now + WAVE_CLOCK_GRACE_MS,
                         .action = ACTION_LOG,
                         .addressees = addressees,
                         .run = number};
    reading->request = sent.id;
    return view_publish(view, stream_of_requests(run, view->roster.fleet), fleet_request_kind(&sent),
                        fleet_request_to_json(run, &sent), &reading->envelope);
}

static int await_answer(Run *run, View *view, Reading *reading)
{
    const Member *member = reading->member;
    while (!has_ended(reading)) {
        if (!view_is_current(view)) {
            TRY(view_catch_up(view));
            reading->heard_ms = clock_monotonic_ms();
            continue;
        }
        bool seems_down = !reading->last.state && view_is_silent(member);
        if (clock_monotonic_ms() - reading->heard_ms > (seems_down ? SILENT_PATIENCE_MS : PART_PATIENCE_MS))
            return error_set(run, NO_POS, "%s; last contact %s%s%s",
                             reading->last.state ? "it has stopped in the middle"
                                                 : "it does not answer, and may be down",
                             view_contact_text(run, member), member->report.trouble ? "; " : "",
                             member->report.trouble ?: "");
        TRY(view_turn(view));
    }
    if (reading->has_gap)
        return error_set(run, NO_POS, "a part of it was lost on the way; ask again");
    if (str_is(str_from(reading->last.state), RESULT_REFUSED))
        return error_set(run, NO_POS, "the host refused: %s", reading->last.reason ?: "");
    return is_part(&reading->last)
               ? 0
               : error_set(run, NO_POS, "%s", reading->last.reason ?: reading->last.state);
}

static int fetch(Run *run, View *view, const char *host, int64_t number, Reading *reading)
{
    TRY(find_host(run, view, host, &reading->member));
    view_watch(view, reading->member);
    TRY(view_catch_up(view));
    TRY(ask(run, view, number, reading));
    view->reported = take_report;
    view->data = reading;
    log_progress(run, str_format(run, "Waiting for %s", host));
    return await_answer(run, view, reading);
}

/* The host has escaped control characters already, but this terminal must not depend on that. */
static int print_text(Run *run, Str text)
{
    Buf out = {.run = run};
    for (Str line; str_next_line(&text, &line);) {
        buf_add(&out, log_clean(run, line));
        buf_add_char(&out, '\n');
    }
    return cli_print(run, "%s", buf_str(&out).ptr);
}

int fleet_log(Run *run, const Args *args, const char *host, int64_t number)
{
    View *view;
    Reading *reading = NEW(run, Reading);
    reading->text.run = run;
    TRY(view_open(run, args, true, &view));
    int status = fetch(run, view, host, number, reading);
    log_progress(run, STR(""));
    if (status < 0)
        return error_wrap(run, NO_POS, "cannot read the log of %s", host);

    const Result *last = &reading->last;
    if (args_flag(args, "json")) {
        json_auto_t *result = json_pack("{s:s, s:I, s:s?, s:o}", "host", reading->member->identity.host.name,
                                        "run", (json_int_t)last->run, "incomplete", last->reason, "log",
                                        json_from_str(run, buf_str(&reading->text)));
        return json_print(run, result);
    }
    TRY(print_text(run, buf_str(&reading->text)));
    if (last->reason)
        log_warning(run, "this is not all the log of run %" PRId64 ": %s", last->run, last->reason);
    return EXIT_OK;
}
