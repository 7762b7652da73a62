#include "base/io.h"
#include "base/json.h"
#include "base/path.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "hiera/plain_secrets.h"
#include "site/pack.h"
#include "sys/writer.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const Option pack_options[] = {
    {"output", 'o', .value = "FILE", .help = "With pack: write the site to this file."},
    {"allow-plain-secrets", .help = "With pack: take secure_* files and keys that are not encrypted too."},
    {0},
};

static int print_site(Run *run, const Args *args, const SiteListing *listing)
{
    if (!args_flag(args, "json"))
        return cli_print(run, "%s\n", listing->digest);
    json_int_t files = 0;
    FOR_EACH (entry, listing)
        files += site_entry_has_content(entry);
    json_auto_t *result = json_pack("{s:s, s:I, s:I}", "site", listing->digest, "files", files, "bytes",
                                    (json_int_t)listing->size);
    return json_print(run, result);
}

static int digest_site(Run *run, const Args *args, const char *path)
{
    for (const Option *option = pack_options; option->name; option++)
        if (args_flag(args, option->name))
            return args_refuse(run, args, "'digest' does not take --%s", option->name);
    SiteTree tree;
    TRY(site_tree_open(run, path, &tree));
    return print_site(run, args, &tree.listing);
}

static int check_output(Run *run, const char *site, const char *output, const FileState *state)
{
    if (state->kind != FILE_ABSENT && state->kind != FILE_REGULAR)
        return error_set(run, NO_POS, "'%s' is a %s; --output takes a file", output,
                         file_kind_name(state->kind));
    Str top = str_from(path_absolute(run, site)), place = str_from(state->path);
    if (io_is_directory(site) && path_is_within(place, top) &&
        !site_path_is_left_out(str_skip(place, top.len)))
        return error_set(run, NO_POS,
                         "'%s' is inside the site, which it would change; write the pack somewhere else",
                         output);
    return 0;
}

static void close_file(FILE **file)
{
    if (*file)
        (void)fclose(*file);
}

/* The writer's own mode for a new file ignores the umask, as Puppet does. */
static mode_t mode_of_new_file(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0644 & ~mask;
}

/* Whole or not at all. */
static int write_pack(Run *run, const SiteTree *tree, const FileState *output, bool is_private)
{
    CLEANUP(close_file) FILE *scratch = tmpfile();
    if (!scratch)
        return error_errno(run, errno, "cannot create a file in /tmp");
    TRY(site_pack(run, tree, NULL, fileno(scratch)));
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_file(fileno(scratch)), .meta = FILE_META_KEEP};
    if (is_private || output->kind == FILE_ABSENT)
        file.meta.mode = is_private ? 0600 : mode_of_new_file();
    TRY(writer_put_file(run, writer, output->path, &file));
    return writer_commit(run, writer);
}

static int pack_site(Run *run, const Args *args, const char *path)
{
    const char *output = args_text(args, "output");
    if (!output || !*output)
        return args_refuse(run, args, "'pack' needs --output FILE");
    FileState state;
    TRY(writer_inspect(run, NULL, path_absolute(run, output), PATH_FOLLOW, &state));
    TRY(check_output(run, path, output, &state));
    SiteTree tree;
    TRY(site_tree_open(run, path, &tree));
    bool allows_secrets = args_flag(args, "allow-plain-secrets");
    if (!allows_secrets)
        TRY(plain_secrets_refuse(run, &tree));
    TRY(write_pack(run, &tree, &state, allows_secrets));
    return print_site(run, args, &tree.listing);
}

static int site_main(Run *run, const Args *args)
{
    Suggestion nearest = {.typed = str_from(args->operands.items[0])};
    if (str_is(nearest.typed, "digest"))
        return digest_site(run, args, args->operands.items[1]);
    if (str_is(nearest.typed, "pack"))
        return pack_site(run, args, args->operands.items[1]);
    suggest_consider(&nearest, STR("digest"));
    suggest_consider(&nearest, STR("pack"));
    return args_refuse(run, args, "the verb must be digest or pack%s", suggest_text(run, &nearest));
}

static const CliCommand site_command = {
    .name = "site",
    .synopsis = "digest DIR|FILE | pack DIR --output FILE",
    .summary = "Print the digest of a site, or write the site as one file.",
    .options = {pack_options},
    .operands_min = 2,
    .operands_max = 2,
    .reports = true,
    .main = site_main,
};
REGISTER(commands, site_command);
