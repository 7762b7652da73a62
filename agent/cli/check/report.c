#include "cli/check/report.h"

#include "base/buf.h"
#include "base/json.h"
#include "base/log.h"
#include "base/secrets.h"
#include "cli/junit.h"

typedef enum Verdict {
    VERDICT_OK,
    VERDICT_SKIPPED,
    VERDICT_UNSUPPORTED,
    VERDICT_FAILED,
    VERDICT_COUNT
} Verdict;

static const char *const verdict_names[] = {"ok", "skipped", "unsupported", "failed"};

bool finding_list_has(const FindingList *findings, const Finding *finding)
{
    FOR_EACH (each, findings)
        if (*each == finding)
            return true;
    return false;
}

Subject *report_begin(Report *report, Str name, bool is_class)
{
    Subject *subject = NEW(report->run, Subject);
    *subject = (Subject){str_copy(report->run, name), is_class};
    vec_push(report->run, &report->subjects, subject);
    log_progress(report->run, str_concat(report->run, STR("Checking "), name));
    return subject;
}

static Str keep(Report *report, Run *finder, Str text)
{
    return str_copy(report->run, secrets_mask(finder, text));
}

/* A fault in a value is met when its key is checked, and again, with more words, by each class that reads it.
 */
static Finding *find_known(Report *report, Run *finder, const Error *error)
{
    for (; error && error_pos(error).source; error = error->cause) {
        Finding *finding = map_get(&report->findings, secrets_mask(finder, error_line(finder, error)));
        if (finding)
            return finding;
    }
    return NULL;
}

Finding *report_note(Report *report, Run *finder, const Error *error, bool is_error)
{
    Str line = secrets_mask(finder, error_line(finder, error));
    Finding *finding = map_get(&report->findings, line) ?: find_known(report, finder, error->cause);
    if (finding)
        return finding;
    SourcePos pos = error_pos(error);
    finding = NEW(report->run, Finding);
    *finding = (Finding){.is_error = is_error,
                         .unsupported = error->unsupported,
                         .file = str_copy(report->run, str_from(pos.source ? pos.source->path : NULL)),
                         .line = pos.line,
                         .column = pos.column,
                         .message = keep(report, finder, error_message(finder, error)),
                         .full = keep(report, finder, is_error ? error_render(finder, error) : line)};
    map_set(report->run, &report->findings, str_copy(report->run, line), finding);
    return finding;
}

static void say_for_whom(Run *run, Finding *finding, Str whom)
{
    Str remark = str_format(run, " (for %.*s)", STR_ARG(whom));
    size_t line_end = MIN_OF(str_find(finding->full, STR("\n")), finding->full.len);
    finding->message = str_concat(run, finding->message, remark);
    finding->full = str_concat(run, str_concat(run, str_slice(finding->full, 0, line_end), remark),
                               str_skip(finding->full, line_end));
}

void report_finding(Report *report, Subject *subject, Finding *finding, StrList hosts, Str whom)
{
    Run *run = report->run;
    if (!finding->is_reported) {
        finding->is_reported = true;
        FOR_EACH (host, &hosts)
            vec_push(run, &finding->hosts, str_copy(run, *host));
        if (whom.len)
            say_for_whom(run, finding, whom);
        vec_push(run, &report->reported, finding);
        if (!args_flag(report->args, "json"))
            log_text(run, finding->is_error ? LOG_AT_ERROR : LOG_AT_WARNING, finding->full);
    }
    if (!finding_list_has(&subject->findings, finding))
        vec_push(run, &subject->findings, finding);
}

void report_error(Report *report, Subject *subject, Run *finder, const Error *error)
{
    report_finding(report, subject, report_note(report, finder, error, true), (StrList){0}, STR(""));
}

void report_warning(Report *report, Subject *subject, Run *finder, SourcePos pos, Str message)
{
    Error warning = {.pos = pos, .message = str_c(finder, message)};
    report_finding(report, subject, report_note(report, finder, &warning, false), (StrList){0}, STR(""));
}

/* What follows a refusal may only be its consequence, so a refusal decides. */
static Verdict verdict_on(const Subject *subject, const Finding **ret_cause)
{
    const Finding *cause = NULL;
    FOR_EACH (finding, &subject->findings)
        if ((*finding)->is_error && (!cause || ((*finding)->unsupported && !cause->unsupported)))
            cause = *finding;
    *ret_cause = cause;
    if (cause)
        return cause->unsupported ? VERDICT_UNSUPPORTED : VERDICT_FAILED;
    return subject->skipped.len > 0 ? VERDICT_SKIPPED : VERDICT_OK;
}

int report_end(Report *report, const Subject *subject)
{
    Run *run = report->run;
    const Finding *cause;
    Verdict verdict = verdict_on(subject, &cause);
    log_progress(run, STR(""));
    if (args_flag(report->args, "json"))
        return 0;
    Str reason = verdict == VERDICT_UNSUPPORTED ? cause->message : subject->skipped;
    if (verdict == VERDICT_OK && subject->whole.len)
        reason = str_concat(run, STR("only as a part of "), subject->whole);
    return cli_print(run, "%-11s %s%s%s\n", verdict_names[verdict], str_c(run, log_clean(run, subject->name)),
                     reason.len > 0 ? ": " : "", str_c(run, log_clean(run, reason)));
}

static json_t *finding_json(Run *run, const Finding *finding)
{
    json_t *json = json_pack("{s:o, s:b}", "message", json_from_free_text(run, finding->message),
                             "unsupported", finding->unsupported);
    json_object_set_new(json, "file",
                        finding->file.len > 0 ? json_from_str(run, finding->file) : json_null());
    json_object_set_new(json, "line", finding->line ? json_integer(finding->line) : json_null());
    json_object_set_new(json, "column", finding->column ? json_integer(finding->column) : json_null());
    if (finding->hosts.count > 0)
        json_object_set_new(json, "for", json_from_str_list(run, &finding->hosts));
    return json;
}

static json_t *class_json(Run *run, const Subject *subject)
{
    const Finding *cause;
    Verdict verdict = verdict_on(subject, &cause);
    json_t *reason = verdict == VERDICT_OK
                         ? json_null()
                         : json_from_free_text(run, cause ? cause->message : subject->skipped);
    return json_pack("{s:o, s:s, s:o}", "name", json_from_str(run, subject->name), "status",
                     verdict_names[verdict], "reason", reason);
}

static int print_json(const Report *report, bool passed)
{
    Run *run = report->run;
    json_t *classes = json_array(), *errors = json_array(), *warnings = json_array();
    json_auto_t *json = json_pack("{s:b, s:o, s:o, s:o}", "ok", passed, "classes", classes, "errors", errors,
                                  "warnings", warnings);
    FOR_EACH (subject, &report->subjects)
        if ((*subject)->is_class)
            json_array_append_new(classes, class_json(run, *subject));
    FOR_EACH (finding, &report->reported)
        json_array_append_new((*finding)->is_error ? errors : warnings, finding_json(run, *finding));
    return json_print(run, json);
}

static int print_summary(const Report *report, size_t errors)
{
    size_t counts[VERDICT_COUNT] = {0}, warnings = report->reported.count - errors;
    FOR_EACH (subject, &report->subjects)
        counts[verdict_on(*subject, &(const Finding *){0})] += (*subject)->is_class;
    if (args_flag(report->args, "all"))
        TRY(cli_print(
            report->run,
            "Classes: %zu run natively, %zu need something unsupported, %zu would fail, %zu skipped\n",
            counts[VERDICT_OK], counts[VERDICT_UNSUPPORTED], counts[VERDICT_FAILED],
            counts[VERDICT_SKIPPED]));
    return cli_print(report->run, "%zu error%s, %zu warning%s\n", errors, errors == 1 ? "" : "s", warnings,
                     warnings == 1 ? "" : "s");
}

static JunitCase junit_case(Run *run, const Subject *subject)
{
    Buf errors = {.run = run}, warnings = {.run = run};
    FOR_EACH (finding, &subject->findings) {
        Buf *out = (*finding)->is_error ? &errors : &warnings;
        buf_add(out, (*finding)->full);
        buf_add_char(out, '\n');
    }
    return (JunitCase){STR("check"), subject->name, buf_str(&errors), subject->skipped, buf_str(&warnings)};
}

int report_finish(Report *report)
{
    size_t errors = 0;
    FOR_EACH (finding, &report->reported)
        errors += (*finding)->is_error;
    log_progress(report->run, STR(""));
    TRY(args_flag(report->args, "json") ? print_json(report, errors == 0) : print_summary(report, errors));

    JunitCases cases = {0};
    FOR_EACH (subject, &report->subjects)
        vec_push(report->run, &cases, junit_case(report->run, *subject));
    TRY(junit_write(report->run, report->args, &cases));
    return errors == 0 ? EXIT_OK : EXIT_FAILED;
}
