#include "base/io.h"
#include "base/json.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/inputs.h"
#include "config/config.h"
#include "state/lock.h"
#include "wire/key.h"

static const Option keygen_options[] = {
    {"name", .value = "TEXT", .help = "Whose key it is; the file's name by default."},
    {"machine", .help = "Print this host's public machine key, and make the key if there is none."},
    {"rotate", .help = "With --machine: make a new key, which the daemon announces and then uses."},
    {0},
};

static int print_json(Run *run, const PublicKey *key, const char *name, const char *path)
{
    json_auto_t *result =
        json_pack("{s:s, s:o, s:o}", "public_key", key_to_text(run, key), "name",
                  json_from_str(run, str_from(name)), "file", json_from_str(run, str_from(path)));
    return json_print(run, result);
}

static int make_operator_key(Run *run, const Args *args, const char *path)
{
    const char *public_path = text_format(run, "%s" KEY_PUBLIC_SUFFIX, path);
    const char *name = args_text(args, "name") ?: str_c(run, path_name(str_from(path)));
    name = log_clean(run, str_from(name)).ptr;
    if (str_ends_with(str_from(path), STR(KEY_PUBLIC_SUFFIX)))
        return args_refuse(run, args,
                           "FILE is the secret key; the public one becomes FILE" KEY_PUBLIC_SUFFIX);

    const SecretKey *key;
    TRY(key_check_absent(run, public_path));
    TRY(key_create(run, path, name, &key));
    TRY(key_save_public(run, public_path, &key->public_key, name));
    if (args_flag(args, "json"))
        return print_json(run, &key->public_key, name, path);
    return cli_print(run,
                     "Made the key %s.\n"
                     "Secret: %s (sign with --key, or set broker.signing_key)\n"
                     "Public: %s (copy it into each host's broker.trusted_keys; or into its admin_keys, to\n"
                     "        send sites, read logs, roll back and waive too)\n",
                     key_label(run, &key->public_key), path, public_path);
}

static int show_machine_key(Run *run, const Args *args)
{
    const Config *config;
    TRY(inputs_config(run, args, &config));
    TRY(lock_make_private_folder(run, config->paths.state));
    const char *path = path_join(run, config->paths.state, KEY_MACHINE_FILE), *name = config->host.name;
    if (args_flag(args, "rotate") && io_exists(path))
        path = path_join(run, config->paths.state, KEY_MACHINE_NEXT_FILE);

    const SecretKey *key;
    TRY(key_load_or_create(run, path, name, &key));
    if (args_flag(args, "json"))
        return print_json(run, &key->public_key, name, path);
    return cli_print(run, "%s", key_public_line(run, &key->public_key, name).ptr);
}

static int keygen_main(Run *run, const Args *args)
{
    bool for_machine = args_flag(args, "machine");
    if (for_machine == (args->operands.count > 0))
        return args_refuse(run, args, "give either the FILE for a new key, or --machine");
    if (args_flag(args, for_machine ? "name" : "rotate"))
        return args_refuse(run, args,
                           for_machine ? "a machine key has the host's name" : "--rotate needs --machine");
    return for_machine ? show_machine_key(run, args) : make_operator_key(run, args, args->operands.items[0]);
}

static const CliCommand keygen_command = {
    .name = "keygen",
    .synopsis = "FILE | --machine [--rotate]",
    .summary = "Make an Ed25519 key for signing requests to a fleet.",
    .options = {keygen_options},
    .operands_max = 1,
    .reports = true,
    .main = keygen_main,
};
REGISTER(commands, keygen_command);
