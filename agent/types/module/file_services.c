/* The whole files that providers read and write through the agent, as those of ParsedFile do. */
#include "base/path.h"
#include "types/generate.h"
#include "types/module/services.h"
#include "types/preview.h"

/* From a path to its text as a provider last read or wrote it. */
#define PROVIDERS_TEXTS STR("providers' texts")

int module_check_access(Run *run, const TypeCall *call, Str path, bool writes)
{
    if (!path_is_absolute(path) || str_has_nul(path))
        return error_set(run, NO_POS, "'%.*s' is not an absolute path", STR_ARG(path));
    if (writes && !call->may_write)
        return error_set(run, NO_POS, "a provider tried to write '%s' while the host is only read", path.ptr);
    return 0;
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
    const TypeCall *call = request->context;
    TextEdit *file;
    TRY(module_check_access(run, call, arguments[0].string, false));
    TRY(text_edit_read(run, call->step, arguments[0].string.ptr, &file));
    remember_text(run, call, file->path, file->before);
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
    TRY(module_check_access(run, call, arguments[0].string, true));
    TRY(text_edit_read(run, call->step, arguments[0].string.ptr, &file));
    file->new_meta.mode = (mode_t)arguments[2].integer;
    const Str *known = map_get(host_table(run, call->step->host, PROVIDERS_TEXTS), str_from(file->path));
    Rewrite rewrite = {
        .path = file->path, .known = known ? *known : file->before, .wanted = arguments[1].string};
    file->redo = keep_appended;
    file->redo_context = &rewrite;
    call->known = NULL;
    TRY(keep_appended(run, &rewrite, file->before, &file->after));
    TRY(text_edit_apply(run, call->step, file));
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
    {"read_file", "s", serve_read_file},
    {"write_file", "ssi", serve_write_file},
    {"note_sensitive", "", serve_note_sensitive},
    {"note_file", "s", serve_note_file},
    {0},
};
