/* `agent drift` and `agent why`: what the ledger says of the managed files. */
#include "state/drift.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/inputs.h"
#include "state/lock.h"

#include <string.h>

static const Option drift_options[] = {
    {"forget", .value = "CLASS|PATH",
     .help = "Stop checking a retired class's files, or one file, until it is next applied."},
    {0},
};

/* With no record at all, "no drift" would be a false report of health. */
static int open_ledger(Run *run, const Args *args, State **ret_state)
{
    const Config *config;
    TRY(inputs_config(run, args, &config));
    int found = state_open_existing(run, config, ret_state);
    if (found == 0)
        return error_set(run, NO_POS, "nothing has been applied: '%s' has no record of a run",
                         config->paths.state);
    return found < 0 ? -1 : ledger_open(run, *ret_state);
}

static const char *clean(Run *run, const char *text)
{
    return str_c(run, log_clean(run, str_from(text)));
}

/* NULL for empty text, for json_pack's `o?`. */
static json_t *json_from_text(Run *run, const char *text)
{
    return text && text[0] ? json_from_free_text(run, str_from(text)) : NULL;
}

static json_t *json_from_number(int64_t number)
{
    return number ? json_integer(number) : NULL;
}

static const char *place_text(Run *run, const char *file, int64_t line)
{
    return line ? text_format(run, "%s:%lld", clean(run, file), (long long)line) : clean(run, file);
}

static json_t *json_from_claim(Run *run, const LedgerClaim *stored, const StrList *differences)
{
    return json_pack("{s:o?, s:o?, s:o?, s:o?, s:o?, s:o}", "path", json_from_text(run, stored->claim.path),
                     "class", json_from_text(run, stored->class_name), "step",
                     json_from_text(run, stored->label), "file", json_from_text(run, stored->file), "line",
                     json_from_number(stored->line), "differences", json_from_str_list(run, differences));
}

static int forget(Run *run, State *state, const char *name)
{
    AUTO_RUN_LOCK int lock_fd = -1;
    AUTO_ROLLBACK Transaction transaction = {0};
    TRY(lock_take_run(run, state_config(state), &lock_fd));
    TRY(state_begin(run, state, STATE_DURABLE, &transaction));
    int count = ledger_forget(run, state, name);
    if (count == 0)
        return error_set(run, NO_POS, "'%s' is neither a managed file nor a class that has one", name);
    TRY(count);
    TRY(state_commit(run, &transaction));
    log_notice(run, "No longer checking %s", name);
    return EXIT_OK;
}

static int drift_main(Run *run, const Args *args)
{
    State *state;
    Baseline baseline;
    TRY(open_ledger(run, args, &state));
    if (args_text(args, "forget"))
        return forget(run, state, args_text(args, "forget"));
    TRY(drift_load(run, state, &baseline));

    DriftCheck check = {state_config(state), &baseline};
    json_auto_t *list = json_array();
    Map managed = {0}, drifted = {0};
    FOR_EACH (stored, &baseline.claims) {
        const Claim *claim = &stored->claim;
        map_set(run, &managed, str_from(claim->real_path), claim);
        StrList differences = drift_differences(run, &check, claim);
        if (differences.count == 0)
            continue;
        map_set(run, &drifted, str_from(claim->real_path), claim);
        if (args_flag(args, "json"))
            json_array_append_new(list, json_from_claim(run, stored, &differences));
        else
            TRY(cli_print(run, "%s: %s (%s in %s)\n", clean(run, claim->path),
                          clean(run, str_c(run, str_join(run, &differences, STR("; ")))),
                          clean(run, stored->label), clean(run, stored->class_name)));
    }

    const char *files = managed.count == 1 ? "file" : "files";
    if (args_flag(args, "json")) {
        json_auto_t *report = json_pack("{s:I, s:O}", "checked", (json_int_t)managed.count, "drifted", list);
        TRY(json_print(run, report));
    } else if (drifted.count > 0) {
        TRY(cli_print(run, "Drift in %zu of %zu managed %s\n", drifted.count, managed.count, files));
    } else {
        TRY(cli_print(run, "No drift in %zu managed %s\n", managed.count, files));
    }
    return drifted.count > 0 ? EXIT_DIFFERENT : EXIT_OK;
}

static const CliCommand drift_command = {
    .name = "drift",
    .synopsis = "[OPTION]...",
    .summary = "Compare the managed files with what was last applied. Exits 2 if one differs.",
    .options = {drift_options},
    .reports = true,
    .main = drift_main,
};
REGISTER(commands, drift_command);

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
    return found;
}

static int print_answer_as_json(Run *run, const Answer *answer)
{
    json_t *steps = json_array(), *last = NULL;
    FOR_EACH (reason, &answer->reasons) {
        json_t *step = json_from_claim(run, reason->stored, &reason->differences), *keys = json_array();
        FOR_EACH (read, &reason->reads)
            json_array_append_new(keys, json_pack("{s:o?, s:o?, s:o?}", "key", json_from_text(run, read->key),
                                                  "file", json_from_text(run, read->file), "line",
                                                  json_from_number(read->line)));
        json_object_set_new(step, "hieradata", keys);
        json_array_append_new(steps, step);
    }
    const LastChange *change = &answer->change;
    if (answer->has_change)
        last = json_pack("{s:I, s:o?, s:o?, s:s, s:s, s:o?}", "run", (json_int_t)change->run, "request",
                         json_from_number(change->request), "config_uuid",
                         json_from_text(run, change->config_uuid), "kind", change->kind, "time",
                         clock_text(run, change->time_ms), "step", json_from_text(run, change->step));
    json_auto_t *report = json_pack("{s:o?, s:o, s:o?}", "path", json_from_text(run, answer->path), "steps",
                                    steps, "last_change", last);
    return json_print(run, report);
}

static int print_reason(Run *run, const Reason *reason)
{
    const LedgerClaim *stored = reason->stored;
    TRY(cli_print(run, "  class:   %s\n  step:    %s%s%s\n", clean(run, stored->class_name),
                  clean(run, stored->label), stored->file[0] ? " at " : "",
                  place_text(run, stored->file, stored->line)));
    FOR_EACH (read, &reason->reads)
        TRY(cli_print(run, "  %s    %s%s%s\n", read == reason->reads.items ? "data:" : "     ",
                      clean(run, read->key), read->file[0] ? " at " : "",
                      place_text(run, read->file, read->line)));
    FOR_EACH (difference, &reason->differences)
        TRY(cli_print(run, "  drift:   %s\n", clean(run, str_c(run, *difference))));
    return 0;
}

static int print_answer(Run *run, const Answer *answer)
{
    TRY(cli_print(run, "%s\n", clean(run, answer->path)));
    FOR_EACH (reason, &answer->reasons)
        TRY(print_reason(run, reason));
    if (!answer->has_change)
        return cli_print(run, "  changed: by no run; it was right already\n");
    const LastChange *change = &answer->change;
    return cli_print(run, "  changed: %s by %srun %lld, %s%s%s\n", clock_text(run, change->time_ms),
                     strcmp(change->kind, "rollback") == 0 ? "a rollback in " : "", (long long)change->run,
                     change->request ? text_format(run, "request %lld", (long long)change->request)
                                     : "started by hand",
                     change->config_uuid ? ", config " : "", clean(run, change->config_uuid));
}

static int why_main(Run *run, const Args *args)
{
    State *state;
    TRY(open_ledger(run, args, &state));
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
