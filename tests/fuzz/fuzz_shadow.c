/* The input is a stored record of shadow mode, and also a run's evidence: the lines that Puppet sends when it
 * has compiled and applied, and then the planner's. Any record must be one that can be stored and read again.
 */
#include "starlingx/shadow/evidence.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_storing(Run *run, const ShadowRecord *record)
{
    json_auto_t *json = shadow_record_to_json(run, record);
    Str text = json_to_str(run, json, JSON_COMPACT);
    ShadowRecord again;
    if (text.len >= RECORD_SIZE_MAX || shadow_record_parse(run, text, &again) < 0 ||
        again.differences.count != record->differences.count ||
        shadow_verdict(&again) != shadow_verdict(record))
        abort();
}

static json_t *next_message(Str *lines)
{
    Str line;
    return str_next_line(lines, &line) ? json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, NULL) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    ShadowRecord stored, judged = {0};
    if (shadow_record_parse(&run, text, &stored) == 0)
        check_storing(&run, &stored);
    else
        error_take(&run);

    json_auto_t *compiled = next_message(&text);
    json_auto_t *applied = next_message(&text);
    json_auto_t *planned = evidence_read_plan(&run, text);
    evidence_judge(&run,
                   &(Evidence){.compiled = compiled,
                               .applied = applied,
                               .agent = planned,
                               .agent_end = "ended",
                               .review = applied},
                   &judged);
    check_storing(&run, &judged);
    return 0;
}
