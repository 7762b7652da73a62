/* `agent drift`. */
#include "state/files/drift.h"
#include "base/io.h"
#include "base/log.h"
#include "cli/claims.h"
#include "state/lock.h"

static const Option drift_options[] = {
    {"forget", .value = "CLASS|PATH",
     .help = "Stop checking a retired class's files, or one file, until it is next applied."},
    {0},
};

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
    const char *forgotten = args_text(args, "forget");
    TRY(claims_open_ledger(run, args, forgotten ? STATE_TO_CHANGE : STATE_TO_READ, &state));
    if (forgotten)
        return forget(run, state, forgotten);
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
            json_array_append_new(list, claims_json(run, stored, &differences));
        else
            TRY(cli_print(run, "%s: %s (%s in %s)\n", claims_clean(run, claim->path),
                          claims_clean(run, str_c(run, str_join(run, &differences, STR("; ")))),
                          claims_clean(run, stored->label), claims_clean(run, stored->class_name)));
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
