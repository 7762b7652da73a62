/* External facts: the files and programs in facts.d, and FACTER_* variables. */
#include "base/span.h"
#include "facts/core.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/utf8.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/spawn.h"
#include "sys/trust.h"
#include "yaml/yaml.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE_PREFIX "FACTER_"
/* Set for a program of facts.d, so that one which calls `facter` is not started again without end. */
#define NESTING_VARIABLE "INSIDE_FACTER"
#define PROGRAM_TIMEOUT_MS (300 * 1000L)

static void add_fact(Run *run, Hash *facts, Str name, Value value)
{
    if (value.kind != VALUE_UNDEF)
        hash_set(run, facts, value_string(str_lower(run, name)), value);
}

void facts_add_lines(Run *run, Hash *facts, Str text)
{
    text = utf8_skip_bom(text);
    for (Str line, name, value; str_next_line(&text, &line);)
        if (str_cut(line, STR("="), &name, &value) && name.len > 0 && name.ptr[0] != '#')
            add_fact(run, facts, name, fact_text(value));
}

static void add_map(Run *run, Hash *facts, const YamlNode *map)
{
    FOR_EACH (pair, &map->pairs)
        if (pair->key->value.kind == VALUE_STRING)
            add_fact(run, facts, pair->key->value.string, pair->value->value);
}

static int read_structured(Run *run, Hash *facts, const char *path, bool json)
{
    const YamlNode *root;
    int found = (json ? yaml_read_json_file : yaml_read_file)(run, &(YamlFile){.path = path}, &root);
    if (found <= 0 || yaml_is_null(root))
        return found;
    TRY(yaml_expect(run, root, YAML_KIND_MAP, "a file of facts"));
    add_map(run, facts, root);
    return 0;
}

/* It prints a map in YAML or JSON, or else lines of `name=value`. */
static int run_program(Run *run, Hash *facts, const char *path)
{
    Command command = {.argv = ARGV(run, path),
                       .environment = ARGV(run, NESTING_VARIABLE "=true"),
                       .capture = CAPTURE_STDOUT,
                       .timeout_ms = PROGRAM_TIMEOUT_MS};
    CommandResult result;
    TRY(spawn_run(run, &command, &result));
    if (result.exit_code < 0)
        return spawn_fail(run, &command, &result, NULL);
    /* Facter takes no notice, and many such programs end with a test that fails. */
    if (result.exit_code != 0)
        log_warning(run, "the external fact '%s' returned %d", path, result.exit_code);

    Source *source = NEW(run, Source);
    *source = (Source){path, result.data};
    const YamlNode *root = NULL;
    if (yaml_read(run, source, NULL, &root) < 0)
        error_take(run);
    if (root && root->kind == YAML_KIND_MAP)
        add_map(run, facts, root);
    else
        facts_add_lines(run, facts, result.data);
    return 0;
}

static int read_lines(Run *run, Hash *facts, const char *path)
{
    Str text = {0};
    TRY(trust_read_file_if_exists(run, path, YAML_SIZE_MAX, &text));
    facts_add_lines(run, facts, text);
    return 0;
}

static bool is_program(Str name, const char *path)
{
    static const char *const for_windows[] = {".bat", ".cmd", ".com", ".exe", ".ps1"};
    for (size_t i = 0; i < COUNT_OF(for_windows); i++)
        if (str_ends_with(name, str_from(for_windows[i])))
            return false;
    return access(path, X_OK) == 0;
}

static int read_entry(Run *run, Hash *facts, const char *path, const Error **broken)
{
    Str name = str_lower(run, path_name(str_from(path)));
    if (name.ptr[0] == '.' || io_is_directory(path))
        return 0;
    /* A recompile borrows the run's facts. */
    inputs_note(run, INPUT_MODULE_SOURCE, path);
    bool json = str_ends_with(name, STR(".json")), yaml = str_ends_with(name, STR(".yaml"));
    bool lines = str_ends_with(name, STR(".txt"));
    if (!json && !yaml && !lines && !is_program(name, path))
        return 0;

    SPAN(.kind = SPAN_EXTERNAL_FACT, .name = str_from(path), .runs_commands = true);
    /* A file that others could have written is not merely broken. */
    TRY(trust_check(run, path));
    int result = json || yaml ? read_structured(run, facts, path, json)
                              : (lines ? read_lines : run_program)(run, facts, path);
    if (result < 0) {
        Str line = error_line(run, error_take(run));
        log_warning(run, "passing over a file of external facts: %s", line.ptr);
        /* Its place goes into the text, so that it does not stand for that of the manifest that it stops. */
        (void)error_set(run, NO_POS, "%s", line.ptr);
        *broken = error_take(run);
    }
    return 0;
}

/* Highest first. */
static int list_folders(Run *run, const FactsOptions *options, TextList *folders)
{
    ModuleList modules = {0};
    if (options->modules)
        TRY(modules_list(run, options->modules, &modules));
    FOR_EACH (module, &modules)
        vec_push(run, folders, path_join(run, (*module)->path, "facts.d"));

    const char *home = getenv("HOME");
    if (geteuid() == 0) {
        vec_push(run, folders, "/etc/puppetlabs/facter/facts.d");
        vec_push(run, folders, "/etc/facter/facts.d");
        vec_push(run, folders, "/opt/puppetlabs/facter/facts.d");
    } else if (home && *home) {
        vec_push(run, folders, path_join(run, home, ".facter/facts.d"));
        vec_push(run, folders, path_join(run, home, ".puppetlabs/opt/facter/facts.d"));
    }
    return 0;
}

int facts_read_external(Run *run, const FactsOptions *options, Hash *facts, const Error **ret_broken)
{
    TextList folders = {0};
    *ret_broken = NULL;
    if (!getenv(NESTING_VARIABLE))
        TRY(list_folders(run, options, &folders));
    for (size_t i = folders.count; i-- > 0;) {
        StrList names = {0};
        inputs_note(run, INPUT_NAMES, folders.items[i]);
        if (io_is_directory(folders.items[i]))
            TRY(io_list_directory(run, AT_FDCWD, folders.items[i], &names));
        FOR_EACH (name, &names)
            if (read_entry(run, facts, path_join(run, folders.items[i], name->ptr), ret_broken) < 0)
                return error_wrap(run, NO_POS, "cannot read the external facts");
    }

    StrList overrides = facts_overrides(run);
    FOR_EACH (override, &overrides) {
        Str name, value;
        str_cut(*override, STR("="), &name, &value);
        add_fact(run, facts, name, value_string(str_copy(run, value)));
    }
    return 0;
}

StrList facts_overrides(Run *run)
{
    StrList overrides = {0};
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (strncasecmp(*entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 && equals &&
            equals > *entry + strlen(VARIABLE_PREFIX))
            vec_push(run, &overrides, str_from(*entry + strlen(VARIABLE_PREFIX)));
    }
    return overrides;
}
