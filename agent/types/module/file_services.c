/* The files that providers edit through the agent: INI files, and those of ParsedFile. */
#include "base/log.h"
#include "base/path.h"
#include "types/generate.h"
#include "types/habits.h"
#include "types/module/services.h"
#include "types/preview.h"

/* The arguments that each INI service starts with. */
enum { INI_PATH, INI_SYNTAX, INI_EDITS, INI_SECTION, INI_KEY };
/* [is openstacklib's, separator, section prefix, section suffix, indent, indent width] */
#define SYNTAX_SHAPE "bssssI"
/* [action, section, key, values] */
#define EDIT_SHAPE "sssL"
/* From a path to its text as a provider last read or wrote it. */
#define PROVIDERS_TEXTS STR("providers' texts")

typedef struct IniView {
    TextEdit *file;
    IniSyntax syntax;
    const Array *edits; /* Those that are not saved yet. */
    Str text;           /* With them. */
} IniView;

static int read_file(Run *run, TypeCall *call, Str path, TextEdit **ret_file)
{
    if (!path_is_absolute(path) || str_has_nul(path))
        return error_set(run, NO_POS, "'%.*s' is not an absolute path", STR_ARG(path));
    return text_edit_read(run, call->step, path.ptr, ret_file);
}

static int write_file(Run *run, TypeCall *call, TextEdit *file, Str text)
{
    if (!call->may_write)
        return error_set(run, NO_POS, "a provider tried to write '%s' while the host is only read",
                         file->path);
    call->known = NULL;
    file->after = text;
    return text_edit_apply(run, call->step, file);
}

static Str apply_edit(Run *run, const IniView *view, const Value *edit)
{
    Str action = edit[0].string, section = edit[1].string, key = edit[2].string;
    bool has_values = edit[3].kind == VALUE_ARRAY;
    StrList values = has_values ? ruby_string_list(run, edit[3]) : (StrList){0};
    if (str_is(action, "remove"))
        return ini_remove(run, &view->syntax, view->text, section, key, has_values ? &values : NULL);
    if (str_is(action, "add_section"))
        return ini_add_section(run, &view->syntax, view->text, section);
    if (str_is(action, "set") && values.count == 1)
        return ini_set(run, &view->syntax, view->text, section, key, values.items[0]);
    return ini_set_list(run, &view->syntax, view->text, section, key, &values);
}

static int apply_edits(Run *run, void *context, Str text, Str *ret_text)
{
    IniView view = *(const IniView *)context;
    view.text = text;
    FOR_EACH (each, view.edits) {
        const Value *edit = each->array->items;
        Str edited = apply_edit(run, &view, edit);
        if (ini_check_edit(run, &view.syntax, view.text, edited, edit[1].string, edit[2].string) < 0)
            return error_wrap(run, NO_POS, "cannot edit '%s'", view.file->given_path);
        view.text = edited;
    }
    *ret_text = view.text;
    return 0;
}

static int open_ini(Run *run, TypeCall *call, const Value *arguments, IniView *ret_view)
{
    Str path = arguments[INI_PATH].string;
    if (!ruby_has_shape(arguments[INI_SYNTAX], SYNTAX_SHAPE))
        return error_set(run, NO_POS, "the separator, brackets and indent of '%s' must be strings", path.ptr);
    TRY(ruby_expect_rows(run, arguments[INI_EDITS], EDIT_SHAPE));
    if (!call->known || !str_is(path, call->known->given_path))
        TRY(read_file(run, call, path, &call->known));

    const Value *syntax = arguments[INI_SYNTAX].array->items;
    IniView view = {.file = call->known,
                    .syntax = {.dialect = syntax[0].boolean ? INI_OPENSTACK : INI_PLAIN,
                               .separator = syntax[1].string,
                               .section_prefix = syntax[2].string,
                               .section_suffix = syntax[3].string,
                               .indent = syntax[4].string,
                               .indent_width = syntax[5].kind == VALUE_INTEGER ? syntax[5].integer : -1},
                    .edits = arguments[INI_EDITS].array};
    habits_of_ini(run, call->step->host, call->step->resource, &view.syntax);
    TRY(apply_edits(run, &view, call->known->before, &view.text));
    *ret_view = view;
    return 0;
}

static int serve_ini_sections(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                              const Value *arguments, Value *ret_value)
{
    IniView view;
    TRY(open_ini(run, request->context, arguments, &view));
    StrList sections = ini_sections(run, &view.syntax, view.text);
    *ret_value = ruby_strings(run, &sections);
    return 0;
}

static int serve_ini_settings(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                              const Value *arguments, Value *ret_value)
{
    IniView view;
    TRY(open_ini(run, request->context, arguments, &view));
    IniSettingList settings = ini_settings(run, &view.syntax, view.text);
    Array *pairs = NEW(run, Array);
    FOR_EACH (setting, &settings)
        if (ini_same_section(setting->section, arguments[INI_SECTION].string))
            vec_push(run, pairs, TUPLE(run, value_string(setting->key), value_string(setting->value)));
    *ret_value = value_array(pairs);
    return 0;
}

static int serve_ini_get(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                         const Value *arguments, Value *ret_value)
{
    IniView view;
    TRY(open_ini(run, request->context, arguments, &view));
    StrList values =
        ini_get(run, &view.syntax, view.text, arguments[INI_SECTION].string, arguments[INI_KEY].string);
    *ret_value = ruby_strings(run, &values);
    return 0;
}

int module_claim_setting(Run *run, TypeCall *call, Value setting)
{
    if (!ruby_has_shape(setting, "saass"))
        return error_set(run, NO_POS, "the provider's section and setting must be strings");
    const Value *arguments = setting.array->items;
    IniView view;
    TRY(open_ini(run, call, arguments, &view));
    text_edit_claim_setting(run, call->step, view.file, &view.syntax, arguments[INI_SECTION].string,
                            arguments[INI_KEY].string);
    return 0;
}

/* A provider would write such a value again in every run, and leave its further lines behind each time. */
static void warn_of_split_values(Run *run, const Step *step, const IniView *view)
{
    FOR_EACH (each, view->edits) {
        const Value *edit = each->array->items;
        if (edit[3].kind != VALUE_ARRAY || str_is(edit[0].string, "remove"))
            continue;
        StrList values = ruby_string_list(run, edit[3]);
        FOR_EACH (value, &values) {
            if (!str_contains(*value, STR("\n")))
                continue;
            StrList read = ini_get(run, &view->syntax, view->text, edit[1].string, edit[2].string);
            if (!str_list_has(&read, *value))
                log_warning(
                    run,
                    "%s: the further lines of its value do not read as a part of it, so each run may add "
                    "them to '%s' again; indent them",
                    step->path, view->file->given_path);
        }
    }
}

static int serve_ini_save(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                          const Value *arguments, UNUSED Value *ret_value)
{
    IniView view;
    TRY(open_ini(run, request->context, arguments, &view));
    warn_of_split_values(run, ((const TypeCall *)request->context)->step, &view);
    view.file->redo = apply_edits;
    view.file->redo_context = &view;
    return write_file(run, request->context, view.file, view.text);
}

static void remember_text(Run *run, const TypeCall *call, const char *path, Str text)
{
    Str *kept = NEW(run, Str);
    *kept = str_copy(run, text);
    map_set(run, host_table(run, call->step->host, PROVIDERS_TEXTS), str_from(path), kept);
}

/* A provider writes a whole file from what it read, perhaps many steps ago. */
typedef struct Rewrite {
    const char *path;
    Str known, wanted;
} Rewrite;

static bool ends_a_line(Str text)
{
    return text.len == 0 || str_ends_with(text, STR("\n"));
}

/* Only the provider could make its change again, but lines that were added at the end can stay there. */
static int keep_appended(Run *run, void *context, Str text, Str *ret_text)
{
    const Rewrite *rewrite = context;
    Str appended = str_skip(text, rewrite->known.len);
    if (str_equal(text, rewrite->wanted))
        appended = (Str){0};
    else if (!str_starts_with(text, rewrite->known) ||
             (appended.len > 0 && !(ends_a_line(rewrite->known) && ends_a_line(rewrite->wanted))))
        return error_set(run, NO_POS, "'%s' has changed since the provider read it, so it is left as it is",
                         rewrite->path);
    *ret_text = str_concat(run, rewrite->wanted, appended);
    return 0;
}

static int serve_read_file(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                           const Value *arguments, Value *ret_value)
{
    TextEdit *file;
    TRY(read_file(run, request->context, arguments[0].string, &file));
    remember_text(run, request->context, file->path, file->before);
    if (file->exists)
        *ret_value = value_string(file->before);
    return 0;
}

/* Takes a path, the text, and the mode for a new file. */
static int serve_write_file(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                            const Value *arguments, UNUSED Value *ret_value)
{
    TypeCall *call = request->context;
    TextEdit *file;
    TRY(read_file(run, call, arguments[0].string, &file));
    file->new_meta.mode = (mode_t)arguments[2].integer;
    const Str *known = map_get(host_table(run, call->step->host, PROVIDERS_TEXTS), str_from(file->path));
    Rewrite rewrite = {
        .path = file->path, .known = known ? *known : file->before, .wanted = arguments[1].string};
    file->redo = keep_appended;
    file->redo_context = &rewrite;
    Str text;
    TRY(keep_appended(run, &rewrite, file->before, &text));
    TRY(write_file(run, call, file, text));
    remember_text(run, call, file->path, rewrite.wanted);
    return 0;
}

/* The type holds a property to be sensitive. */
static int serve_note_sensitive(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                                UNUSED const Value *arguments, UNUSED Value *ret_value)
{
    const Step *step = ((const TypeCall *)request->context)->step;
    preview_note_sensitive(run, step->host, step->resource);
    return 0;
}

static int serve_note_file(Run *run, UNUSED RubyHelper *ruby, const RubyRequest *request,
                           const Value *arguments, UNUSED Value *ret_value)
{
    const Step *step = ((const TypeCall *)request->context)->step;
    preview_note_file(run, step->host, step->resource, str_c(run, arguments[0].string));
    return 0;
}

const RubyService module_file_services[] = {
    {"ini_sections", "saa", serve_ini_sections},
    {"ini_settings", "saas", serve_ini_settings},
    {"ini_get", "saass", serve_ini_get},
    {"ini_save", "saa", serve_ini_save},
    {"read_file", "s", serve_read_file},
    {"write_file", "ssi", serve_write_file},
    {"note_sensitive", "", serve_note_sensitive},
    {"note_file", "s", serve_note_file},
    {0},
};
