/* The INI files that providers read and edit through the agent.
 *
 * The helper keeps an editor's edits until it is saved, and sends them with each question. A question about
 * one key, or one edit, is answered in an excerpt, and so costs no more for the file's other settings. */
#include "base/log.h"
#include "lang/compare.h"
#include "state/files/claim.h"
#include "sys/draft/ini_excerpt.h"
#include "types/habits.h"
#include "types/module/services.h"

/* The arguments that each service starts with. */
enum { INI_PATH, INI_SYNTAX, INI_EDITS, INI_SECTION, INI_KEY };
/* [is openstacklib's, separator, section prefix, section suffix, indent, indent width] */
#define SYNTAX_SHAPE "bssssI"
enum { EDIT_ACTION, EDIT_SECTION, EDIT_KEY, EDIT_VALUES };
#define EDIT_SHAPE "sssL"

typedef enum IniPurpose { INI_READS_ALL, INI_READS_KEY, INI_SAVES } IniPurpose;

typedef struct IniView {
    IniPurpose purpose;
    const Value *arguments;
    IniSyntax syntax;
    const Array *edits; /* Those that are not saved yet. */
    TextEdit *file;
    TextEdit as_read; /* The same, with the texts that it drops once it is planned. */
    Str text;         /* The file's, or its excerpt's, with the edits. */
} IniView;

static Str apply_edit(Run *run, const IniView *view, const Value *edit)
{
    Str action = edit[EDIT_ACTION].string, section = edit[EDIT_SECTION].string, key = edit[EDIT_KEY].string;
    bool has_values = edit[EDIT_VALUES].kind == VALUE_ARRAY;
    StrList values = has_values ? ruby_string_list(run, edit[EDIT_VALUES]) : (StrList){0};
    if (str_is(action, "remove"))
        return ini_remove(run, &view->syntax, view->text, section, key, has_values ? &values : NULL);
    if (str_is(action, "add_section"))
        return ini_add_section(run, &view->syntax, view->text, section);
    if (str_is(action, "set") && values.count == 1)
        return ini_set(run, &view->syntax, view->text, section, key, values.items[0]);
    return ini_set_list(run, &view->syntax, view->text, section, key, &values);
}

static int apply_edits(Run *run, IniView *view)
{
    view->text = view->as_read.before;
    FOR_EACH (each, view->edits) {
        const Value *edit = each->array->items;
        Str edited = apply_edit(run, view, edit);
        if (ini_check_edit(run, &view->syntax, view->text, edited, edit[EDIT_SECTION].string,
                           edit[EDIT_KEY].string) < 0)
            return error_wrap(run, NO_POS, "cannot edit '%s'", view->as_read.given_path);
        view->text = edited;
    }
    return 0;
}

static const Excerpt *pick_lines(Run *run, const Step *step, Draft *draft)
{
    const IniView *view = step->plan;
    if (view->purpose == INI_READS_KEY && view->edits->count == 0)
        return ini_excerpt(run, draft, &view->syntax, view->arguments[INI_SECTION].string,
                           view->arguments[INI_KEY].string, NULL);
    if (view->purpose != INI_SAVES || view->edits->count != 1)
        return NULL;
    const Value *edit = view->edits->items[0].array->items;
    bool removes = str_is(edit[EDIT_ACTION].string, "remove");
    StrList values =
        edit[EDIT_VALUES].kind == VALUE_ARRAY ? ruby_string_list(run, edit[EDIT_VALUES]) : (StrList){0};
    if (edit[EDIT_KEY].string.len == 0 ||
        (removes ? edit[EDIT_VALUES].kind == VALUE_ARRAY : values.count == 0))
        return NULL;
    return ini_excerpt(run, draft, &view->syntax, edit[EDIT_SECTION].string, edit[EDIT_KEY].string,
                       removes ? NULL : &values);
}

static int plan_edits(Run *run, Step *step, TextEdit *file)
{
    IniView *view = step->plan;
    view->as_read = *file;
    TRY(apply_edits(run, view));
    if (view->purpose == INI_SAVES)
        text_edit_plan(run, step, file, view->text);
    return 0;
}

static int read_view(Run *run, Step *step, IniView *view)
{
    static const TextEditor editor = {.pick = pick_lines, .plan = plan_edits};
    /* The step's changes are the provider's own, and get no diff. The request says whether it may write. */
    Step *quiet = NEW(run, Step);
    *quiet = *step;
    quiet->changes = (ChangeList){0};
    quiet->noop = false;
    quiet->plan = view;
    TRY(text_edit_make(run, quiet, view->arguments[INI_PATH].string.ptr, &editor, NULL, &view->file));
    step->claims = quiet->claims;
    return 0;
}

/* Whether what was read for one view will do for another. */
static bool serves(const IniView *known, const IniView *view)
{
    if (view->purpose == INI_SAVES ||
        !str_equal(known->arguments[INI_PATH].string, view->arguments[INI_PATH].string))
        return false;
    if (!known->as_read.excerpt)
        return true;
    bool is_same = view->purpose == INI_READS_KEY;
    for (size_t i = INI_SYNTAX; is_same && i <= INI_KEY; i++)
        is_same = value_identical(known->arguments[i], view->arguments[i]);
    return is_same;
}

static int open_ini(Run *run, TypeCall *call, IniPurpose purpose, const Value *arguments, IniView **ret_view)
{
    Str path = arguments[INI_PATH].string;
    if (!ruby_has_shape(arguments[INI_SYNTAX], SYNTAX_SHAPE))
        return error_set(run, NO_POS, "the separator, brackets and indent of '%s' must be strings", path.ptr);
    TRY(ruby_expect_rows(run, arguments[INI_EDITS], EDIT_SHAPE));
    TRY(module_check_access(run, call, path, purpose == INI_SAVES));

    const Value *syntax = arguments[INI_SYNTAX].array->items;
    IniView *view = NEW(run, IniView);
    *view = (IniView){.purpose = purpose,
                      .arguments = arguments,
                      .syntax = {.dialect = syntax[0].boolean ? INI_OPENSTACK : INI_PLAIN,
                                 .separator = syntax[1].string,
                                 .section_prefix = syntax[2].string,
                                 .section_suffix = syntax[3].string,
                                 .indent = syntax[4].string,
                                 .indent_width = syntax[5].kind == VALUE_INTEGER ? syntax[5].integer : -1},
                      .edits = arguments[INI_EDITS].array};
    habits_of_ini(run, call->step->host, call->step->resource, &view->syntax);
    *ret_view = view;
    if (call->known && serves(call->known, view)) {
        view->as_read = call->known->as_read;
        return apply_edits(run, view);
    }
    call->known = NULL;
    TRY(read_view(run, call->step, view));
    if (purpose != INI_SAVES)
        call->known = view;
    return 0;
}

static int serve_sections(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                          const Value *arguments, Value *ret_value)
{
    IniView *view = NULL;
    TRY(open_ini(run, request->context, INI_READS_ALL, arguments, &view));
    StrList sections = ini_sections(run, &view->syntax, view->text);
    *ret_value = ruby_strings(run, &sections);
    return 0;
}

static int serve_has_section(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                             const Value *arguments, Value *ret_value)
{
    IniView *view = NULL;
    TRY(open_ini(run, request->context, INI_READS_KEY, arguments, &view));
    *ret_value = value_boolean(ini_has_section(&view->syntax, view->text, arguments[INI_SECTION].string));
    return 0;
}

static int serve_settings(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                          const Value *arguments, Value *ret_value)
{
    IniView *view = NULL;
    TRY(open_ini(run, request->context, INI_READS_ALL, arguments, &view));
    IniSettingList settings = ini_settings(run, &view->syntax, view->text);
    Array *pairs = NEW(run, Array);
    FOR_EACH (setting, &settings)
        if (ini_same_section(setting->section, arguments[INI_SECTION].string))
            vec_push(run, pairs, TUPLE(run, value_string(setting->key), value_string(setting->value)));
    *ret_value = value_array(pairs);
    return 0;
}

static int serve_get(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                     Value *ret_value)
{
    IniView *view = NULL;
    TRY(open_ini(run, request->context, INI_READS_KEY, arguments, &view));
    StrList values =
        ini_get(run, &view->syntax, view->text, arguments[INI_SECTION].string, arguments[INI_KEY].string);
    *ret_value = ruby_strings(run, &values);
    return 0;
}

static void drop_setting_claim(Step *step)
{
    size_t kept = 0;
    FOR_EACH (claim, &step->claims)
        if ((*claim)->aspects != CLAIM_SETTING)
            step->claims.items[kept++] = *claim;
    step->claims.count = kept;
}

int module_claim_setting(Run *run, TypeCall *call, Value setting)
{
    if (!ruby_has_shape(setting, "saass"))
        return error_set(run, NO_POS, "the provider's section and setting must be strings");
    const Value *arguments = setting.array->items;
    IniView *view = NULL;
    drop_setting_claim(call->step);
    TRY(open_ini(run, call, INI_READS_KEY, arguments, &view));
    text_edit_claim_setting(run, call->step, &view->as_read, &view->syntax, arguments[INI_SECTION].string,
                            arguments[INI_KEY].string);
    return 0;
}

/* A provider would write such a value again in every run, and leave its further lines behind each time. */
static void warn_of_split_values(Run *run, const Step *step, const IniView *view)
{
    FOR_EACH (each, view->edits) {
        const Value *edit = each->array->items;
        if (edit[EDIT_VALUES].kind != VALUE_ARRAY || str_is(edit[EDIT_ACTION].string, "remove"))
            continue;
        StrList values = ruby_string_list(run, edit[EDIT_VALUES]);
        FOR_EACH (value, &values) {
            if (!str_contains(*value, STR("\n")))
                continue;
            StrList read =
                ini_get(run, &view->syntax, view->text, edit[EDIT_SECTION].string, edit[EDIT_KEY].string);
            if (!str_list_has(&read, *value))
                log_warning(
                    run,
                    "%s: the further lines of its value do not read as a part of it, so each run may add "
                    "them to '%s' again; indent them",
                    step->path, view->file->given_path);
        }
    }
}

/* It has landed on return: the provider's next line may read the file by itself. */
static int serve_save(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                      UNUSED Value *ret_value)
{
    TypeCall *call = request->context;
    IniView *view = NULL;
    TRY(open_ini(run, call, INI_SAVES, arguments, &view));
    warn_of_split_values(run, call->step, view);
    return text_edit_apply(run, call->step, view->file);
}

const RubyService module_ini_services[] = {
    {"ini_sections", "saa", serve_sections},  {"ini_has_section", "saass", serve_has_section},
    {"ini_settings", "saas", serve_settings}, {"ini_get", "saass", serve_get},
    {"ini_save", "saa", serve_save},          {0},
};
