#include "types/service/unit.h"

#include "base/secrets.h"
#include "base/utf8.h"
#include "types/command.h"
#include "types/service/manager.h"

#include <signal.h>
#include <string.h>

#define LAST_WORDS_LENGTH_MAX 200

static const char property_names[] =
    "Id,LoadState,ActiveState,SubState,Result,Type,BusName,RemainAfterExit,InvocationID,NRestarts,"
    "ConditionResult,ConditionTimestampMonotonic,"
    "Job,ActiveEnterTimestampMonotonic,ExecMainCode,ExecMainStatus,NeedDaemonReload,TriggeredBy,Triggers,"
    "ConsistsOf,RequiredBy,BoundBy,Requires,Wants,BindsTo";

static Str text_of(const Map *properties, const char *name)
{
    const Str *value = map_get(properties, str_from(name));
    return value ? *value : STR("");
}

static int64_t number_of(const Map *properties, const char *name)
{
    int64_t number;
    return str_to_int(text_of(properties, name), 10, &number) ? number : 0;
}

/* A name with a backslash is printed in double quotes, with the backslash doubled. */
static StrList names_of(Run *run, const Map *properties, TextList lists)
{
    StrList names = {0};
    FOR_EACH (list, &lists)
        for (Str rest = text_of(properties, *list), name; str_next_word(&rest, &name);)
            vec_push(run, &names,
                     name.ptr[0] != '"'
                         ? name
                         : str_replace(run, str_slice(name, 1, name.len - 1), STR("\\\\"), STR("\\")));
    return names;
}

static Unit unit_from(Run *run, const Map *properties)
{
    return (Unit){
        .is_known = text_of(properties, "Id").len && text_of(properties, "ActiveState").len,
        .needs_reload = str_is(text_of(properties, "NeedDaemonReload"), "yes"),
        .id = text_of(properties, "Id"),
        .load_state = text_of(properties, "LoadState"),
        .active_state = text_of(properties, "ActiveState"),
        .sub_state = text_of(properties, "SubState"),
        .result = text_of(properties, "Result"),
        .type = text_of(properties, "Type"),
        .bus_name = text_of(properties, "BusName"),
        .remains_after_exit = str_is(text_of(properties, "RemainAfterExit"), "yes"),
        .was_skipped = str_is(text_of(properties, "Result"), "exec-condition") ||
                       (str_is(text_of(properties, "ConditionResult"), "no") &&
                        number_of(properties, "ConditionTimestampMonotonic") > 0),
        .job = number_of(properties, "Job"),
        .invocation = text_of(properties, "InvocationID"),
        .restarts = number_of(properties, "NRestarts"),
        .active_since_ms = number_of(properties, "ActiveEnterTimestampMonotonic") / 1000,
        .exit_code = number_of(properties, "ExecMainCode"),
        .exit_status = number_of(properties, "ExecMainStatus"),
        .triggered_by = names_of(run, properties, ARGV(run, "TriggeredBy")),
        .carried = names_of(run, properties, ARGV(run, "Triggers", "ConsistsOf", "RequiredBy", "BoundBy")),
        .needed = names_of(run, properties, ARGV(run, "Requires", "Wants", "BindsTo")),
    };
}

/* Takes the lines up to an empty one. */
static Unit next_unit(Run *run, Str *rest)
{
    Map properties = {0};
    for (Str line, name; str_next_line(rest, &line) && line.len;) {
        Str *value = NEW(run, Str);
        if (str_cut(line, STR("="), &name, value))
            map_set(run, &properties, name, value);
    }
    return unit_from(run, &properties);
}

static bool ask_manager(Run *run, const Step *step, const StrList *names, UnitList *ret_units)
{
    *ret_units = (UnitList){0};
    FOR_EACH (name, names) {
        Map properties;
        if (!manager_read_properties(run, step, str_c(run, *name), property_names, &properties))
            return false;
        vec_push(run, ret_units, unit_from(run, &properties));
    }
    return true;
}

int units_read(Run *run, const Step *step, const StrList *names, UnitList *ret_units)
{
    if (ask_manager(run, step, names, ret_units))
        return 0;
    TextList argv = ARGV(run, "systemctl", "show", text_format(run, "--property=%s", property_names), "--");
    FOR_EACH (name, names)
        vec_push(run, &argv, str_c(run, *name));
    CommandResult result = {0};
    if (tool_is_installed(run, "systemctl"))
        TRY(step_ask_tool(run, step, argv, &result));
    *ret_units = (UnitList){0};
    for (Str rest = result.data; rest.len;)
        vec_push(run, ret_units, next_unit(run, &rest));
    return 0;
}

int unit_read(Run *run, const Step *step, const char *name, Unit *ret_unit)
{
    Str only = str_from(name);
    UnitList units;
    TRY(units_read(run, step, &(StrList){.items = &only, .count = 1}, &units));
    *ret_unit = units.count == 1 ? units.items[0] : (Unit){0};
    return 0;
}

const char *unit_full_name(Run *run, const char *name)
{
    static const char *const types[] = {".service", ".socket", ".target", ".device", ".mount", ".automount",
                                        ".swap",    ".timer",  ".path",   ".slice",  ".scope"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_ends_with(str_from(name), str_from(types[i])))
            return name;
    return text_format(run, "%s.service", name);
}

bool unit_is_state(Str output)
{
    return output.len && !str_contains(output, STR(" "));
}

bool unit_awaits_restart(const Unit *unit)
{
    /* Version 254 added states such as "auto-restart-queued" and "failed-before-auto-restart". */
    return str_contains(unit->sub_state, STR("auto-restart"));
}

bool unit_is_active_at_once(const Unit *unit)
{
    return str_is(unit->type, "simple") || str_is(unit->type, "exec") || str_is(unit->type, "idle");
}

const char *unit_state_text(Run *run, const Unit *unit)
{
    Str state = unit_awaits_restart(unit) ? STR("waiting to be restarted") : unit->active_state;
    if (unit->exit_code == CLD_EXITED)
        return text_format(run, "%.*s (exit status %d)", STR_ARG(state), (int)unit->exit_status);
    if (unit->exit_code == CLD_KILLED || unit->exit_code == CLD_DUMPED)
        return text_format(run, "%.*s (killed by signal %d)", STR_ARG(state), (int)unit->exit_status);
    return str_c(run, state);
}

/* A service that rejects a secret file tends to quote one value from it, and not a whole line. */
static Str mask_words_of_secrets(Run *run, Str text)
{
    AUTO_RUN Run words = {0};
    secrets_inherit(&words, run);
    StrList secrets = secrets_list(run);
    FOR_EACH (secret, &secrets) {
        for (size_t start = 0, end = 0; end <= secret->len; end++) {
            if (end < secret->len && !strchr(" \t\r\n=:;,@\"'<>", secret->ptr[end]))
                continue;
            if (end - start >= SECRET_DATA_SIZE_MIN)
                secrets_add(&words, str_slice(*secret, start, end));
            start = end + 1;
        }
    }
    return str_copy(run, secrets_mask(&words, text));
}

/* Empty if the journal cannot be read. */
static Str read_journal(Run *run, const Step *step, int64_t since_ms, const char *output, const char *match)
{
    Str text;
    TextList argv =
        ARGV(run, "journalctl", "--quiet", "--no-pager", "--no-hostname", output, match,
             text_format(run, "--lines=%d", SPAWN_NOTE_LINES_MAX),
             text_format(run, "--since=@%lld.%03d", (long long)(since_ms / 1000), (int)(since_ms % 1000)));
    if (step_run_tool(run, step, argv, &text) < 0)
        return STR("");
    return str_trim(spawn_last_lines(run, mask_words_of_secrets(run, text)));
}

void unit_quote_journal(Run *run, const Step *step, const char *name, int64_t since_ms)
{
    const Error *failure = error_take(run);
    /* Returns once the journal has all that was logged before. */
    step_run_tool(run, step, ARGV(run, "journalctl", "--sync"), NULL);
    Str all = read_journal(run, step, since_ms, "--output=short", text_format(run, "--unit=%s", name));
    Str own = read_journal(run, step, since_ms, "--output=cat", text_format(run, "_SYSTEMD_UNIT=%s", name));
    run->error = failure;

    /* An alarm and the history show no notes. */
    size_t line_break = str_find_last(own, STR("\n"));
    Str words = line_break == STR_NOT_FOUND ? own : str_skip(own, line_break + 1);
    if (words.len) {
        Error *told = NEW(run, Error);
        *told = *failure;
        told->message = text_format(run, "%s; it last logged '%.*s'", failure->message,
                                    (int)utf8_offset(words, LAST_WORDS_LENGTH_MAX), words.ptr);
        run->error = told;
    }
    if (all.len)
        error_add_note(run, NO_POS, "its journal:\n%.*s", STR_ARG(all));
}
