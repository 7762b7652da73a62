#include "base/log.h"
#include "cli/inputs.h"
#include "starlingx/script.h"
#include "starlingx/shadow/handover.h"
#include "starlingx/shadow/watch.h"
#include "sys/spawn.h"

enum { OPERAND_HIERADATA, OPERAND_HOST, OPERAND_SUBFUNCTIONS, OPERAND_MANIFEST, OPERAND_RUNTIME };

/* To the script, an empty argument is a missing one. */
static const char *optional_operand(const Args *args, size_t index)
{
    return index < args->operands.count && *args->operands.items[index] ? args->operands.items[index] : NULL;
}

static ScriptCall read_call(Run *run, const Args *args)
{
    const char *const *operands = args->operands.items;
    StrList subfunctions = str_split(run, str_from(operands[OPERAND_SUBFUNCTIONS]), STR(","));
    bool all_in_one = subfunctions.count > 1 && str_is(subfunctions.items[1], "worker");
    ScriptCall call = {
        .hieradata = operands[OPERAND_HIERADATA],
        .host = operands[OPERAND_HOST],
        .personality = all_in_one ? str_c(run, subfunctions.items[0]) : operands[OPERAND_SUBFUNCTIONS],
        .manifest = optional_operand(args, OPERAND_MANIFEST),
        .runtime_data = optional_operand(args, OPERAND_RUNTIME),
    };
    if (!call.manifest)
        call.manifest = all_in_one ? "aio" : call.personality;
    return call;
}

/* In shadow mode it returns only on failure. */
static int prepare(Run *run, const Args *args, const Config *config, const ScriptCall *call,
                   Script **ret_script)
{
    if (!config->shadow)
        return script_prepare(run, call, ret_script);
    TextList watch = ARGV(run, "manifest-apply", "--beside-puppet", "--config", config->path, "--");
    shadow_hand_over(run, &watch, &args->operands);
    return -1;
}

static int manifest_apply_main(Run *run, const Args *args)
{
    ScriptCall call = read_call(run, args);
    if (str_contains(str_from(call.manifest), STR("/")))
        return args_refuse(run, args, "MANIFEST is a name such as 'runtime', not a path: '%s'",
                           call.manifest);

    if (args_flag(args, "beside-puppet"))
        return shadow_watch(run, args_text(args, "config"), &call);

    const Config *config;
    Script *script;
    if (inputs_config(run, args, &config) < 0 || prepare(run, args, config, &call, &script) < 0) {
        const Error *error = error_take(run);
        log_error(run, error);
        cli_print(run, "[FAILED]\nExiting, %s\n", log_clean(run, error_line(run, error)).ptr);
        return EXIT_FAILED;
    }

    /* Callers go by the exit status, so a closed stdout changes nothing. */
    cli_print(run, "Applying puppet %s manifest...\n", log_clean(run, str_from(call.manifest)).ptr);
    ScriptVerdict verdict = script_apply(run, script, config);
    if (verdict == SCRIPT_DONE)
        cli_print(run, "[DONE]\n");
    else if (verdict == SCRIPT_HAD_ERRORS)
        cli_print(run, "[WARNING]\nWarnings found. See %s for details\n", script_log_path(script));
    else
        cli_print(run, "[FAILED]\nSee %s for details\n", script_log_path(script));
    return verdict == SCRIPT_DONE ? EXIT_OK : EXIT_FAILED;
}

static const Option manifest_apply_options[] = {
    {"beside-puppet", .help = "Only compare with the Puppet that starts this. Shadow mode uses it."},
    {0},
};

static const CliCommand manifest_apply_command = {
    .name = "manifest-apply",
    .synopsis = "HIERADATA HOST SUBFUNCTIONS [MANIFEST [RUNTIME_YAML]]",
    .summary = "Do what StarlingX's puppet-manifest-apply.sh does.",
    .options = {manifest_apply_options},
    .operands_min = OPERAND_MANIFEST,
    .operands_max = SIZE_MAX,
    .main = manifest_apply_main,
};
REGISTER(commands, manifest_apply_command);
