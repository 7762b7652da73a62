#include "cli/fleet/plan_print.h"
#include "base/buf.h"
#include "base/log.h"

#define WIDTH 80
#define MARGIN "    "

/* Hosts that have one plan. */
typedef struct Group {
    StrList names;
    Str text;
} Group;

const char *plan_text_of(Run *run, const Rollout *rollout, const RolloutHost *host)
{
    const Result *result = &host->result;
    return rollout->sent.request.dry_run && result->opened.len ? str_c(run, result->opened) : result->plan;
}

static Prospect prospect_of(const RolloutHost *host)
{
    return result_is(&host->result, RESULT_PLANNED) ? host->result.prospect : PROSPECT_UNKNOWN;
}

const char *plan_verdict_of(const RolloutHost *host)
{
    static const char *const verdicts[] = {
        [PROSPECT_UNKNOWN] = NULL, [PROSPECT_NO_CHANGE] = "no change", [PROSPECT_CHANGE] = "would change"};
    return verdicts[prospect_of(host)];
}

static Str indented(Run *run, Str plan)
{
    Buf text = {.run = run};
    for (Str line; str_next_line(&plan, &line);)
        buf_printf(&text, MARGIN "%s\n", log_clean(run, line).ptr);
    return buf_str(&text);
}

static const char *heading_of(Run *run, const StrList *names)
{
    Buf heading = {.run = run};
    buf_add_text(&heading, "Plan of");
    size_t line_start = 0;
    FOR_EACH (name, names) {
        if (heading.len - line_start + name->len + 2 > WIDTH) {
            line_start = heading.len + 1;
            buf_add_text(&heading, "\n ");
        }
        buf_printf(&heading, " %s%c", name->ptr, name + 1 == names->items + names->count ? ':' : ',');
    }
    return buf_str(&heading).ptr;
}

int plan_print_all(Run *run, const Rollout *rollout)
{
    Map groups = {0};
    FOR_EACH (host, &rollout->hosts) {
        Str plan = str_from(plan_text_of(run, rollout, host));
        if (!plan.len)
            continue;
        /* Plans that were cut may differ in what is left out. */
        Str text = indented(run, plan), key = plan.len > REPORT_PLAN_SIZE_MAX ? str_from(host->name) : text;
        Group *group = map_get(&groups, key) ?: NEW(run, Group);
        group->text = text;
        vec_push(run, &group->names, log_clean(run, str_from(host->name)));
        map_set(run, &groups, key, group);
    }
    FOR_EACH (entry, &groups) {
        const Group *group = entry->value;
        TRY(cli_print(run, "\n%s\n%.*s", heading_of(run, &group->names), STR_ARG(group->text)));
    }
    return 0;
}

const char *plan_tally(Run *run, const Rollout *rollout)
{
    static const char *const words[] = {[PROSPECT_UNKNOWN] = "cannot tell",
                                        [PROSPECT_NO_CHANGE] = "would not",
                                        [PROSPECT_CHANGE] = "would change"};
    size_t counts[COUNT_OF(words)] = {0};
    FOR_EACH (host, &rollout->hosts)
        counts[prospect_of(host)] += result_is(&host->result, RESULT_PLANNED);
    if (!counts[PROSPECT_CHANGE] && !counts[PROSPECT_NO_CHANGE])
        return "";
    Buf tally = {.run = run};
    for (size_t i = COUNT_OF(words); i-- > 0;)
        if (counts[i] || i == PROSPECT_CHANGE)
            buf_printf(&tally, "%s %zu %s", tally.len ? "," : ":", counts[i], words[i]);
    return buf_str(&tally).ptr;
}
