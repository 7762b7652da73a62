#include "sys/dpkg_query.h"

#include "base/map.h"
#include "sys/sandbox.h"
#include "sys/shell.h"

#include <assert.h>
#include <inttypes.h>

static const char *const stamped_files[] = {
    DPKG_FOLDER "/status",        DPKG_JOURNAL,        DPKG_FOLDER "/triggers/Unincorp",
    DPKG_FOLDER "/triggers/File", DPKG_FOLDER "/arch", "/usr/bin/dpkg-query"};
static_assert(COUNT_OF(stamped_files) == COUNT_OF((DpkgStamp){0}.files), "a stamp for each file");

static struct {
    Run memory;
    DpkgStamp stamp;
    Map results; /* By key_of. */
} answers;

DpkgStamp dpkg_stamp_take(void)
{
    DpkgStamp stamp;
    for (size_t i = 0; i < COUNT_OF(stamped_files); i++)
        stamp.files[i] = file_stamp_await(stamped_files[i]);
    return stamp;
}

bool dpkg_stamp_holds(const DpkgStamp *stamp)
{
    for (size_t i = 0; i < COUNT_OF(stamped_files); i++)
        if (!file_stamp_holds(&stamp->files[i], stamped_files[i]))
            return false;
    return true;
}

/* Other options read other files, or another database. So do the fields db-fsys:Files and the like. */
static bool asks_about_packages(const char *argument)
{
    static const char *const options[] = {"-W", "--show", "-Wf", "-f", "--showformat", "-s", "--status"};
    Str word = str_from(argument);
    if (strcasestr(argument, "db-fsys"))
        return false;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (str_is(word, options[i]))
            return true;
    return !str_starts_with(word, STR("-")) || str_starts_with(word, STR("--showformat=")) ||
           str_starts_with(word, STR("-f"));
}

/* False if it is shell text that does more than start one program. */
static bool find_words(Run *run, const Command *command, TextList *ret_words)
{
    const TextList *argv = &command->argv;
    *ret_words = *argv;
    if (argv->count != 3 || strcmp(argv->items[0], "/bin/sh") != 0 || strcmp(argv->items[1], "-c") != 0)
        return true;
    return shell_literal_words(run, str_from(argv->items[2]), ret_words);
}

static bool is_question(const Command *command)
{
    AUTO_RUN Run scratch = {0};
    Command direct = *command;
    if (!command->empty_environment || command->user || command->group ||
        !find_words(&scratch, command, &direct.argv) ||
        !str_ends_with(str_from(direct.argv.items[0]), STR("dpkg-query")))
        return false;
    for (size_t i = 1; i < direct.argv.count; i++)
        if (!asks_about_packages(direct.argv.items[i]))
            return false;
    FOR_EACH (setting, &command->environment)
        if (str_starts_with(str_from(*setting), STR("DPKG_")))
            return false;
    return spawn_is_system_program(&scratch, &direct, "dpkg-query");
}

static Str key_of(Run *run, const Command *command)
{
    return str_format(run, "%d %" PRIu64 " %s\n%s", command->capture, sandbox_serial(command->sandbox),
                      shell_join(run, &command->argv).ptr, shell_join(run, &command->environment).ptr);
}

static CommandResult result_copy(Run *run, CommandResult result)
{
    result.data = str_copy(run, result.data);
    result.output = str_copy(run, result.output);
    return result;
}

int dpkg_query_run(Run *run, const Command *command, CommandResult *ret_result)
{
    if (!is_question(command))
        return spawn_run(run, command, ret_result);
    Run *memory = &answers.memory;
    if (!dpkg_stamp_holds(&answers.stamp)) {
        run_done(memory);
        answers.results = (Map){0};
        answers.stamp = dpkg_stamp_take();
    }
    Str key = key_of(run, command);
    CommandResult *kept = map_get(&answers.results, key);
    if (kept) {
        *ret_result = result_copy(command->memory ?: run, *kept);
        return 0;
    }
    TRY(spawn_run(run, command, ret_result));
    /* 1 means that there is no such package. */
    if ((ret_result->exit_code == 0 || ret_result->exit_code == 1) && !ret_result->refused_call) {
        kept = NEW(memory, CommandResult);
        *kept = result_copy(memory, *ret_result);
        map_set(memory, &answers.results, str_copy(memory, key), kept);
    }
    return 0;
}
