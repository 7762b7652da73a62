#include "ruby/custom_facts.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/span.h"
#include "lang/modules.h"
#include "ruby/fact_scan.h"
#include "ruby/request.h"
#include "sys/inputs.h"
#include "sys/trust.h"

#include <fcntl.h>

#define FACT_FILE_SIZE_MAX (16 * MIB)

typedef struct FactFile {
    const char *path;
    FactScan scan;
    bool loaded;
    const Error *refusal; /* What it ran into as it loaded. */
} FactFile;

typedef struct FactIndex {
    FactFile *items;
    size_t count, capacity;
} FactIndex;

static int index_folder(Run *run, const char *folder, FactIndex *index)
{
    StrList names;
    inputs_note(run, INPUT_NAMES, folder);
    TRY(io_list_directory(run, AT_FDCWD, folder, &names));
    FOR_EACH (name, &names) {
        if (!str_ends_with(*name, STR(".rb")) || str_starts_with(*name, STR(".")))
            continue;
        const char *path = path_join(run, folder, str_c(run, *name));
        Str text;
        int result = trust_read_file_if_exists(run, path, FACT_FILE_SIZE_MAX, &text);
        TRY(result);
        if (result > 0)
            vec_push(run, index, (FactFile){.path = path, .scan = fact_scan(run, text)});
    }
    return 0;
}

static int build_index(Run *run, RubyHelper *ruby)
{
    if (ruby->fact_index)
        return 0;
    ModuleList modules;
    TRY(modules_list(run, ruby->modules, &modules));
    FactIndex *index = NEW(run, FactIndex);
    FOR_EACH (module, &modules)
        TRY(index_folder(run, path_join(run, (*module)->path, "lib/facter"), index));
    FOR_EACH (folder, &ruby->fact_folders)
        TRY(index_folder(run, *folder, index));
    ruby->fact_index = index;
    return 0;
}

static int load(Run *run, RubyHelper *ruby, FactFile *file)
{
    if (file->loaded)
        return 0;
    /* Set first, since the file may ask for facts as it loads. */
    file->loaded = true;
    SPAN(.kind = SPAN_RUBY_FACT, .name = str_from(file->path), .detail = STR("loading"));
    RubyRequest request = {
        .name = "load_facts", .arguments = TUPLE(run, value_text(file->path)), .file = file->path};
    Value nothing;
    if (ruby_request(run, ruby, &request, &nothing) >= 0)
        return 0;
    file->loaded = run->error->unsupported;
    if (!file->loaded)
        return -1;
    file->refusal = error_take(run);
    return 0;
}

/* A refused file that names the fact makes it unknown. One that merely might define it does so only if
 * nothing else gives it. */
static int check_refusals(Run *run, RubyHelper *ruby, Str name, bool resolved)
{
    FOR_EACH (file, ruby->fact_index) {
        if (!file->refusal || !fact_scan_may_define(&file->scan, name))
            continue;
        if (!str_list_has(&file->scan.names, name)) {
            int given = resolved ? 1 : facts_get_built_in(run, ruby->facts, name, &(Value){0});
            TRY(given);
            if (given)
                continue;
        }
        run->error = file->refusal;
        return -1;
    }
    return 0;
}

static int get(Run *run, void *context, Str name, Value *ret_value)
{
    RubyHelper *ruby = context;
    TRY(build_index(run, ruby));
    RubyRequest request = {.name = "resolve_fact", .arguments = TUPLE(run, value_string(name))};
    FOR_EACH (file, ruby->fact_index) {
        if (!fact_scan_may_define(&file->scan, name))
            continue;
        TRY(load(run, ruby, file));
        if (!request.file || str_list_has(&file->scan.names, name))
            request.file = file->path;
    }
    Value value = UNDEF;
    if (request.file) {
        SPAN(.kind = SPAN_RUBY_FACT, .name = name, .pos.source = &(Source){.path = request.file});
        TRY(ruby_request(run, ruby, &request, &value));
    }
    TRY(check_refusals(run, ruby, name, value.kind != VALUE_UNDEF));
    if (value.kind == VALUE_UNDEF)
        return 0;
    *ret_value = value;
    return 1;
}

static int list(Run *run, void *context, bool roughly, StrList *names)
{
    RubyHelper *ruby = context;
    TRY(build_index(run, ruby));
    if (ruby->fact_index->count == 0)
        return 0;
    bool unlisted = false;
    FOR_EACH (file, ruby->fact_index) {
        if (roughly && file->scan.prefixes.count == 0) {
            FOR_EACH (name, &file->scan.names)
                vec_push(run, names, *name);
            continue;
        }
        TRY(load(run, ruby, file));
        if (file->refusal)
            log_warning(run, "leaving out the facts in '%s': %s", file->path,
                        error_message(run, file->refusal).ptr);
        unlisted |= file->refusal != NULL;
    }
    RubyRequest request = {
        .name = "fact_names", .file = ruby->fact_index->items[0].path, .answer_shape = "l"};
    Value answer;
    TRY(ruby_request(run, ruby, &request, &answer));
    FOR_EACH (name, answer.array->items[0].array)
        vec_push(run, names, name->string);
    return unlisted;
}

static bool overrides(Run *run, void *context, Str name)
{
    RubyHelper *ruby = context;
    if (build_index(run, ruby) < 0) {
        /* `get` will meet the same error, and can report it. */
        error_take(run);
        return true;
    }
    FOR_EACH (file, ruby->fact_index)
        if (file->scan.weighted && fact_scan_may_define(&file->scan, name))
            return true;
    return false;
}

CustomFacts custom_facts_of(RubyHelper *ruby)
{
    return (CustomFacts){.get = get, .list = list, .overrides = overrides, .context = ruby};
}
