/* `agent why`. */
#include "base/clock.h"
#include "base/path.h"
#include "cli/claims.h"
#include "state/files/drift.h"

#include <string.h>

/* One step that manages the file. */
typedef struct Reason {
    const LedgerClaim *stored;
    LedgerReads reads;
    StrList differences;
} Reason;

typedef struct Answer {
    const char *path;
    VEC(Reason) reasons;
    bool has_change;
    LastChange change;
    RunRecord changer; /* Only its kind, once it has left the history. */
} Answer;

/* The claims on what is at the path, or failing that on what a link there leads to. */
static int find_claims(Run *run, State *state, const char *path, LedgerClaims *ret_claims)
{
    static const unsigned attempts[] = {PATH_TRUST_LINKS, PATH_TRUST_LINKS | PATH_FOLLOW};
    *ret_claims = (LedgerClaims){0};
    for (size_t i = 0; i < COUNT_OF(attempts) && ret_claims->count == 0; i++) {
        FileState found = {.path = path};
        if (writer_inspect(run, NULL, path, attempts[i], &found) < 0)
            error_take(run);
        TRY(ledger_claims_naming(run, state, path, found.path, ret_claims));
    }
    return 0;
}

static int find_answer(Run *run, State *state, Answer *answer)
{
    LedgerClaims claims;
    TRY(find_claims(run, state, answer->path, &claims));
    if (claims.count == 0)
        return error_set(run, NO_POS, "'%s' is not managed by any step that was applied here", answer->path);
    Baseline baseline = {0};
    DriftCheck check = {state_config(state), &baseline};
    TRY(ledger_get_run(run, state, &baseline.run));
    FOR_EACH (stored, &claims) {
        /* A step's claims lie together. */
        if (stored == claims.items || strcmp(stored[-1].step, stored->step) != 0 ||
            strcmp(stored[-1].class_name, stored->class_name) != 0 ||
            strcmp(stored[-1].scope, stored->scope) != 0) {
            Reason reason = {stored};
            TRY(ledger_reads(run, state, stored, &reason.reads));
            vec_push(run, &answer->reasons, reason);
        }
        StrList differences = drift_differences(run, &check, &stored->claim);
        FOR_EACH (difference, &differences)
            vec_push(run, &answer->reasons.items[answer->reasons.count - 1].differences, *difference);
    }
    int found = ledger_last_change(run, state, claims.items[0].claim.real_path, &answer->change);
    answer->has_change = found > 0;
    answer->changer.kind = answer->change.kind;
    return found > 0 ? history_get(run, state, answer->change.run, &answer->changer) : found;
}

static int print_answer_as_json(Run *run, const Answer *answer)
{
    json_t *steps = json_array(), *last = NULL;
    FOR_EACH (reason, &answer->reasons) {
        json_t *step = claims_json(run, reason->stored, &reason->differences), *keys = json_array();
        FOR_EACH (read, &reason->reads)
            json_array_append_new(
                keys, json_pack("{s:o?, s:o?, s:o?}", "key", claims_json_text(run, read->key), "file",
                                claims_json_text(run, read->file), "line", claims_json_number(read->line)));
        json_object_set_new(step, "hieradata", keys);
        json_array_append_new(steps, step);
    }
    const LastChange *change = &answer->change;
    if (answer->has_change)
        last =
            json_pack("{s:I, s:o?, s:o?, s:s, s:s, s:o?}", "run", (json_int_t)change->run, "request",
                      claims_json_number(change->request), "config_uuid",
                      claims_json_text(run, change->config_uuid), "kind", run_kind_name(change->kind), "time",
                      clock_text(run, change->time_ms), "step", claims_json_text(run, change->step));
    json_auto_t *report = json_pack("{s:o?, s:o, s:o?}", "path", claims_json_text(run, answer->path), "steps",
                                    steps, "last_change", last);
    return json_print(run, report);
}

static const char *place_text(Run *run, const char *file, int64_t line)
{
    return line ? text_format(run, "%s:%lld", claims_clean(run, file), (long long)line)
                : claims_clean(run, file);
}

static int print_reason(Run *run, const Reason *reason)
{
    const LedgerClaim *stored = reason->stored;
    TRY(cli_print(run, "  class:   %s\n  step:    %s%s%s\n", claims_clean(run, stored->class_name),
                  claims_clean(run, stored->label), stored->file[0] ? " at " : "",
                  place_text(run, stored->file, stored->line)));
    FOR_EACH (read, &reason->reads)
        TRY(cli_print(run, "  %s    %s%s%s\n", read == reason->reads.items ? "data:" : "     ",
                      claims_clean(run, read->key), read->file[0] ? " at " : "",
                      place_text(run, read->file, read->line)));
    FOR_EACH (difference, &reason->differences)
        TRY(cli_print(run, "  drift:   %s\n", claims_clean(run, str_c(run, *difference))));
    return 0;
}

static const char *starter_text(Run *run, const Answer *answer)
{
    if (answer->change.request)
        return text_format(run, "request %lld", (long long)answer->change.request);
    if (answer->changer.signer)
        return text_format(run, "signed by %s", claims_clean(run, answer->changer.signer));
    if (answer->changer.kind == RUN_KIND_REPAIR)
        return "a repair of drift";
    return answer->changer.kind == RUN_KIND_CONVERGE ? "started by a timer" : "started by hand";
}

static int print_answer(Run *run, const Answer *answer)
{
    TRY(cli_print(run, "%s\n", claims_clean(run, answer->path)));
    FOR_EACH (reason, &answer->reasons)
        TRY(print_reason(run, reason));
    if (!answer->has_change)
        return cli_print(run, "  changed: by no run; it was right already\n");
    const LastChange *change = &answer->change;
    return cli_print(run, "  changed: %s by %srun %lld, %s%s%s\n", clock_text(run, change->time_ms),
                     change->kind == RUN_KIND_ROLLBACK ? "a rollback in " : "", (long long)change->run,
                     starter_text(run, answer), change->config_uuid ? ", config " : "",
                     claims_clean(run, change->config_uuid));
}

static int why_main(Run *run, const Args *args)
{
    State *state;
    TRY(claims_open_ledger(run, args, STATE_TO_READ, &state));
    const char *path = path_join(run, path_absolute(run, "."), args->operands.items[0]);
    Answer answer = {.path = str_c(run, path_normalize(run, str_from(path)))};
    TRY(find_answer(run, state, &answer));
    return args_flag(args, "json") ? print_answer_as_json(run, &answer) : print_answer(run, &answer);
}

static const CliCommand why_command = {
    .name = "why",
    .synopsis = "PATH [OPTION]...",
    .summary = "Show the class, step and hieradata behind a file, and the run that last changed it.",
    .operands_min = 1,
    .operands_max = 1,
    .reports = true,
    .main = why_main,
};
REGISTER(commands, why_command);
