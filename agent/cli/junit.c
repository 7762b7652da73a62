#include "cli/junit.h"
#include "base/io.h"
#include "base/log.h"
#include "base/utf8.h"
#include "types/preview.h"

#include <errno.h>
#include <fcntl.h>

const Option junit_options[] = {
    {"junit", .value = "FILE", .help = "Also write a JUnit report, for CI."},
    {0},
};

static Str describe_changes(Run *run, const Step *step)
{
    Buf text = {.run = run};
    FOR_EACH (change, &step->changes) {
        buf_printf(&text, "%s%s%s: %s\n", change->path ? change->path : "", change->path ? ": " : "",
                   change->property, change_sentence(run, change, !step->noop));
        buf_add(&text, preview_shown_diff(run, step, change));
    }
    return buf_str(&text);
}

static JunitCase case_of_step(Run *run, const StepOutcome *step, bool fail_on_change)
{
    const Resource *class = resource_class(step->step.resource);
    JunitCase entry = {
        .group = class ? str_lower(run, class->title) : STR(""),
        .name = str_from(resource_label(run, step->step.resource)),
        .duration_ms = step->duration_ms,
    };
    if (step->status == STEP_FAILED) {
        entry.failure = error_render(run, step->error);
    } else if (step->status == STEP_SKIPPED) {
        entry.skipped = error_line(run, step->error);
    } else if (step->status == STEP_LEFT_OUT) {
        entry.skipped = str_format(run, "left out by %s", step->step.left_out_by);
    } else if (step->status != STEP_UNCHANGED) {
        entry.output = describe_changes(run, &step->step);
        if (fail_on_change)
            entry.failure = str_concat(run, STR("it is not in place\n"), entry.output);
    }
    return entry;
}

void junit_add_outcome(Run *run, JunitCases *cases, const Outcome *outcome, bool fail_on_change)
{
    bool shown = false;
    FOR_EACH (step, &outcome->steps) {
        vec_push(run, cases, case_of_step(run, step, fail_on_change));
        shown |= step->status == STEP_FAILED;
    }
    if (outcome->error && !shown)
        vec_push(run, cases,
                 (JunitCase){STR("agent"), STR("run"), .failure = error_render(run, outcome->error)});
}

/* XML 1.0 has no way to write most control characters. */
static const char *escape(Run *run, Str text)
{
    Buf out = {.run = run};
    text = log_mask(run, text);
    for (uint32_t code; text.len;) {
        text = str_skip(text, utf8_decode(text, &code));
        if (code == '&' || code == '<' || code == '>' || code == '"' || code == '\r')
            buf_printf(&out, "&#%u;", code);
        else if ((code < ' ' && code != '\n' && code != '\t') || code == 0xFFFE || code == 0xFFFF)
            utf8_encode(&out, UTF8_INVALID);
        else
            utf8_encode(&out, code);
    }
    return buf_str(&out).ptr;
}

static void add_case(Buf *xml, const JunitCase *entry)
{
    Run *run = xml->run;
    buf_printf(xml, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">\n", escape(run, entry->group),
               escape(run, entry->name), (double)entry->duration_ms / 1000);
    Str rest = log_mask(run, entry->failure), summary;
    if (str_next_line(&rest, &summary))
        buf_printf(xml, "      <failure message=\"%s\">%s</failure>\n", escape(run, summary),
                   escape(run, entry->failure));
    else if (entry->skipped.len)
        buf_printf(xml, "      <skipped message=\"%s\"/>\n", escape(run, entry->skipped));
    if (entry->output.len)
        buf_printf(xml, "      <system-out>%s</system-out>\n", escape(run, entry->output));
    buf_add_text(xml, "    </testcase>\n");
}

Str junit_render(Run *run, const Args *args, const JunitCases *cases)
{
    size_t failures = 0, skipped = 0;
    FOR_EACH (entry, cases) {
        failures += entry->failure.len > 0;
        skipped += entry->failure.len == 0 && entry->skipped.len > 0;
    }
    const char *totals =
        text_format(run, "name=\"agent %s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\"",
                    args->command->name, cases->count, failures, skipped);
    Buf xml = {.run = run};
    buf_printf(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n  <testsuite %s>\n",
               totals, totals);
    FOR_EACH (entry, cases)
        add_case(&xml, entry);
    buf_add_text(&xml, "  </testsuite>\n</testsuites>\n");
    return buf_str(&xml);
}

int junit_save(Run *run, const Args *args, Str xml)
{
    const char *path = args_text(args, "junit");
    if (!path)
        return 0;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno(run, errno, "cannot write the report '%s'", path);
    if (io_write_all(run, fd, xml) < 0)
        return error_wrap(run, NO_POS, "cannot write the report '%s'", path);
    return 0;
}

int junit_write(Run *run, const Args *args, const JunitCases *cases)
{
    return args_flag(args, "junit") ? junit_save(run, args, junit_render(run, args, cases)) : 0;
}
