/* puppet parser validate */
#include "lang/parser.h"
#include "base/io.h"
#include "base/log.h"
#include "catalog/eval/inventory.h"
#include "catalog/eval/loader.h"
#include "cli/puppet/commands.h"

#include <unistd.h>

/* Nothing is run, so it need not pass the trust check: root may validate anybody's checkout. */
static int validate_file(Run *run, const char *path)
{
    Source *source = NEW(run, Source);
    source->path = path;
    TRY(io_read_file(run, path, MANIFEST_SIZE_MAX, &source->text));
    return parse_manifest(run, source, &(Manifest){0});
}

static int validate_stdin(Run *run)
{
    Source *source = NEW(run, Source);
    source->path = "stdin";
    if (io_read_all(run, STDIN_FILENO, MANIFEST_SIZE_MAX, &source->text) < 0)
        return error_wrap(run, NO_POS, "cannot read the manifest on stdin");
    return parse_manifest(run, source, &(Manifest){0});
}

static int validate(Run *run, const Args *args)
{
    if (!str_is(str_from(args->operands.items[0]), "validate"))
        return args_refuse(run, args, "'puppet parser %s' is not supported", args->operands.items[0]);
    Site *site;
    TRY(puppet_open_site(run, args, &site));
    if (puppet_conf_is_on(site->conf.values, "tasks"))
        return error_unsupported(run, NO_POS, "the setting 'tasks = true' is not supported");
    TextList named = {0}, paths = {0};
    for (size_t i = 1; i < args->operands.count; i++)
        vec_push(run, &named, args->operands.items[i]);
    if (named.count == 0 && !isatty(STDIN_FILENO))
        return validate_stdin(run);
    if (named.count == 0 && !site->manifest)
        return args_refuse(run, args, "name the manifests to validate");
    if (named.count == 0) {
        log_notice(run, "Validating the environment's manifest, %s", site->manifest);
        vec_push(run, &named, site->manifest);
    }

    FOR_EACH (path, &named) {
        if (io_is_directory(*path))
            TRY(inventory_manifests(run, *path, &paths));
        else
            vec_push(run, &paths, *path);
    }
    int status = EXIT_OK;
    FOR_EACH (path, &paths) {
        if (validate_file(run, *path) < 0) {
            log_error(run, error_take(run));
            status = EXIT_FAILED;
        }
    }
    return status;
}

const CliCommand puppet_parser_command = {
    .program = "puppet",
    .name = "parser",
    .synopsis = "validate [FILE.pp]... [OPTION]...",
    .summary = "Check the syntax of manifests, by default of the one on stdin.",
    .options = {puppet_site_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .main = validate,
};
