#include "apply/plan/document.h"
#include "base/io.h"
#include "base/path.h"
#include "base/utf8.h"
#include "sys/trust.h"
#include "sys/writer.h"

#include <unistd.h>

#define VERSION 1

static const struct {
    const char *name, *command;
} formats[] = {
    [PLAN_OF_HOST] = {.name = "agent host plan", .command = "agent apply"},
    [PLAN_OF_FLEET] = {.name = "agent fleet plan", .command = "agent fanout"},
};

static void drop(void *json)
{
    json_decref(json);
}

json_t *plan_document_new(Run *run, PlanFormat format)
{
    json_t *document = json_pack("{s:s, s:i}", "format", formats[format].name, "version", VERSION);
    run_defer(run, drop, document);
    return document;
}

static int put(Run *run, const char *path, Str text)
{
    FileState found;
    TRY(writer_inspect(run, NULL, path, 0, &found));
    if (found.kind != FILE_ABSENT && found.kind != FILE_REGULAR)
        return error_set(run, NO_POS, "it is a %s", file_kind_name(found.kind));
    if (text.len > PLAN_FILE_SIZE_MAX)
        return error_set(run, NO_POS, "it would be larger than %zu MiB", PLAN_FILE_SIZE_MAX / MIB);
    Writer *writer = writer_new(run, NULL);
    NewFile file = {.content = content_of_text(text),
                    .meta = {.uid = geteuid(), .gid = META_KEEP, .mode = 0600}};
    TRY(writer_put_file(run, writer, path, &file));
    return writer_commit(run, writer);
}

int plan_document_write(Run *run, const char *path, const json_t *document)
{
    const char *absolute = path_normalize(run, str_from(path_join(run, path_absolute(run, "."), path))).ptr;
    if (put(run, absolute, str_concat(run, json_to_str(run, document, JSON_INDENT(2)), STR("\n"))) < 0)
        return error_wrap(run, NO_POS, "cannot save the plan as '%s'", path);
    return 0;
}

int plan_document_parse(Run *run, Str text, PlanFormat format, json_t **ret_document)
{
    json_error_t problem;
    text = utf8_skip_bom(text);
    json_t *document =
        json_loadb(str_c(run, text), text.len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (!document)
        return error_set(run, NO_POS, "it is damaged or is no plan: its JSON breaks off or is bad in line %d",
                         problem.line);
    run_defer(run, drop, document);

    Str name = json_str(json_object_get(document, "format"));
    for (size_t other = 0; other < COUNT_OF(formats); other++)
        if (other != format && str_is(name, formats[other].name))
            return error_set(run, NO_POS, "it is for '%s --plan'", formats[other].command);
    if (!str_is(name, formats[format].name))
        return error_set(run, NO_POS, "it is no plan; '%s --dry-run --save-plan FILE' makes one",
                         formats[format].command);
    if (json_integer_value(json_object_get(document, "version")) != VERSION)
        return error_set(run, NO_POS, "another version of the agent made it; make it again");
    *ret_document = document;
    return 0;
}

int plan_document_read(Run *run, const char *path, PlanFormat format, json_t **ret_document)
{
    Str text;
    TRY(trust_check(run, path));
    TRY(io_read_file(run, path, PLAN_FILE_SIZE_MAX, &text));
    return plan_document_parse(run, text, format, ret_document);
}
