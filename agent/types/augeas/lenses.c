#include "types/augeas/lenses.h"

#include "base/buf.h"
#include "base/path.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/trust.h"
#include "sys/writer.h"
#include "types/generate.h"
#include "types/params.h"

#include <fnmatch.h>

/* Augeas searches these two by itself. Packages put their lenses in the second. */
#define LOCAL_LENSES "/usr/share/augeas/lenses"
#define STOCK_LENSES LOCAL_LENSES "/dist"
#define MODULE_LENSES "lib/augeas/lenses"
#define LENS_SIZE_MAX (16 * MIB)
#define READ_FLAGS (PATH_FOLLOW | PATH_TRUST_LINKS)

typedef struct Compiled {
    Tree *tree;
    VEC(LensUse) uses;
} Compiled;

/* Compiling. */

static int list_folders(Run *run, const Step *step, StrList *ret_folders)
{
    StrList folders = {0}, given = param_list(run, step->resource, "load_path");
    FOR_EACH (entry, &given) {
        StrList parts = str_split(run, *entry, STR(":"));
        FOR_EACH (part, &parts)
            if (part->len > 0)
                vec_push(run, &folders, str_from(path_absolute(run, str_c(run, *part))));
    }
    ModuleList modules;
    TRY(modules_list(run, step->host->site->modules, &modules));
    FOR_EACH (module, &modules) {
        const char *folder = module_file(run, *module, MODULE_LENSES);
        if (folder) {
            inputs_note(run, INPUT_NAMES, folder);
            vec_push(run, &folders, str_from(folder));
        }
    }
    *ret_folders = folders;
    return 0;
}

/* Adds what tells this state of a file or folder from a later one. Looking also lands a staged write. */
static int add_version(Run *run, Host *host, const char *path, Buf *version, FileKind *ret_kind)
{
    FileState state;
    TRY(writer_inspect(run, host->writer, path, READ_FLAGS, &state));
    if (state.kind != FILE_ABSENT)
        buf_printf(version, "%s %llu %lld.%ld\n", path, (unsigned long long)state.inode,
                   (long long)state.modified, state.modified_ns);
    *ret_kind = state.kind;
    return 0;
}

/* A lens is code, which decides what root writes. */
static int check_folder(Run *run, Host *host, const char *folder, bool is_input, Buf *version)
{
    FileState state;
    StrList names = {0};
    TRY(writer_inspect(run, host->writer, folder, READ_FLAGS, &state));
    if (state.kind != FILE_DIRECTORY)
        return 0;
    TRY(trust_check(run, folder));
    TRY(writer_list(run, host->writer, folder, READ_FLAGS, &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, folder, str_c(run, *name));
        if (!str_ends_with(*name, STR(".aug")))
            continue;
        TRY(add_version(run, host, path, version, &state.kind));
        TRY(trust_check(run, path));
        if (is_input)
            inputs_note(run, INPUT_MODULE_SOURCE, path);
    }
    return 0;
}

static int read_patterns(Run *run, const Tree *tree, const char *node, const char *label, StrList *ret_patterns)
{
    TextList nodes;
    TRY(tree_match(run, tree, text_format(run, "%s/%s", node, label), &nodes));
    FOR_EACH (pattern, &nodes)
        vec_push(run, ret_patterns, str_from(tree_value(run, tree, *pattern)));
    return 0;
}

static int read_uses(Run *run, Compiled *compiled)
{
    TextList nodes;
    TRY(tree_match(run, compiled->tree, "/augeas/load/*", &nodes));
    FOR_EACH (node, &nodes) {
        LensUse use = {.lens = tree_value(run, compiled->tree, text_format(run, "%s/lens", *node))};
        StrList included = {0};
        TRY(read_patterns(run, compiled->tree, *node, "incl", &included));
        TRY(read_patterns(run, compiled->tree, *node, "excl", &use.excluded));
        FOR_EACH (pattern, &included)
            vec_push(run, &use.included, reach_split(run, *pattern));
        vec_push(run, &compiled->uses, use);
    }
    return 0;
}

/* Steps share a tree for as long as no earlier step has changed a lens. */
static int compile(Run *run, Step *step, const LibAugeas *library, const Compiled **ret_compiled)
{
    Host *host = step->host;
    unsigned flags = (param_is_set(step->resource, "incl") ? AUG_NO_MODL_AUTOLOAD : 0) |
                     (param_boolean(step->resource, "type_check", false) ? AUG_TYPE_CHECK : 0);
    StrList folders;
    TRY(list_folders(run, step, &folders));
    const char *load_path = str_c(run, str_join(run, &folders, STR(":")));
    Buf version = {.run = run};
    FileKind kind;
    buf_printf(&version, "%u %s\n", flags, load_path);
    FOR_EACH (folder, &folders)
        TRY(check_folder(run, host, folder->ptr, str_ends_with(*folder, STR(MODULE_LENSES)), &version));
    TRY(check_folder(run, host, LOCAL_LENSES, false, &version));
    TRY(add_version(run, host, STOCK_LENSES, &version, &kind));

    Map *known = host_table(run, host, STR("augeas lenses"));
    Compiled *compiled = map_get(known, buf_str(&version));
    if (!compiled) {
        compiled = NEW(run, Compiled);
        TRY(tree_open(run, library, load_path, flags, &compiled->tree));
        TRY(read_uses(run, compiled));
        map_set(run, known, buf_str(&version), compiled);
    }
    *ret_compiled = compiled;
    return 0;
}

/* Choosing. */

static bool name_fits(Str pattern, Str name, int flags)
{
    return fnmatch(pattern.ptr, name.ptr, flags) == 0;
}

/* Whether a pattern is for the path, or with `or_above`, for a file that the path goes on into. */
static bool includes(const LensUse *use, const StrList *path, bool or_above)
{
    FOR_EACH (pattern, &use->included) {
        size_t fit = 0;
        if (or_above ? pattern->count > path->count : pattern->count != path->count)
            continue;
        while (fit < pattern->count && name_fits(pattern->items[fit], path->items[fit], 0))
            fit++;
        if (fit == pattern->count)
            return true;
    }
    return false;
}

static bool excludes(Run *run, const LensUse *use, const StrList *file)
{
    FOR_EACH (pattern, &use->excluded) {
        bool is_path = str_contains(*pattern, STR("/"));
        StrList names = reach_split(run, *pattern);
        if (is_path ? name_fits(reach_join(run, &names), reach_join(run, file), FNM_PATHNAME)
                    : name_fits(*pattern, file->items[file->count - 1], 0))
            return true;
    }
    return false;
}

static bool is_for(Run *run, const LensUse *use, const StrList *file)
{
    return file->count > 0 && includes(use, file, false) && !excludes(run, use, file);
}

static void choose_by_context(Run *run, const Compiled *compiled, Str context, Lenses *lenses)
{
    StrList place = reach_split(run, str_skip(context, STR("/files").len));
    if (str_starts_with(context, STR("/files/")) && !strpbrk(str_c(run, context), "'\"[]"))
        FOR_EACH (use, &compiled->uses)
            if (includes(use, &place, true))
                vec_push(run, &lenses->uses, use);
    if (lenses->uses.count == 0)
        FOR_EACH (use, &compiled->uses)
            vec_push(run, &lenses->uses, use);
}

int lenses_open(Run *run, Step *step, Str context, Lenses *ret_lenses)
{
    const Resource *resource = step->resource;
    const LibAugeas *library;
    const Compiled *compiled;
    if (libaugeas_load(run, &library) < 0) {
        step->lacks_provider = true;
        return -1;
    }
    TRY(compile(run, step, library, &compiled));
    Str root = path_normalize(run, str_from(param_text(run, resource, "root", "/")));
    Lenses lenses = {.tree = compiled->tree, .root = root.len > 1 ? str_c(run, root) : ""};
    if (param_is_set(resource, "incl")) {
        LensUse *use = NEW(run, LensUse);
        use->lens = param_text(run, resource, "lens", "");
        vec_push(run, &use->included, reach_split(run, param_str(run, resource, "incl")));
        vec_push(run, &lenses.uses, use);
    } else {
        choose_by_context(run, compiled, context, &lenses);
    }
    *ret_lenses = lenses;
    return 0;
}

int lenses_choose(Run *run, const Lenses *lenses, const StrList *file, const char **ret_lens)
{
    const char *lens = NULL;
    FOR_EACH (use, &lenses->uses) {
        if (!is_for(run, *use, file))
            continue;
        if (lens)
            return error_set(run, NO_POS, "the lenses %s and %s are both for it; choose with 'incl' and 'lens'",
                             lens, (*use)->lens);
        lens = (*use)->lens;
    }
    if (lens)
        *ret_lens = lens;
    return lens != NULL;
}

/* Finding files. */

const char *lenses_host_path(Run *run, const Lenses *lenses, const StrList *file)
{
    return text_format(run, "%s%s", lenses->root, reach_join(run, file).ptr);
}

typedef struct Search {
    Host *host;
    const Lenses *lenses;
    const LensUse *use;
    const StrList *pattern;
    const StrList *start;
    Map seen;
    FileNames found;
} Search;

/* The names that may come after `path`. A folder is listed only if neither the step nor the lens gives one. */
static int next_names(Run *run, const Search *search, const StrList *path, StrList *ret_names)
{
    Str pattern = search->pattern->items[path->count];
    bool is_given = path->count < search->start->count;
    StrList names = {0};
    if (is_given) {
        vec_push(run, &names, search->start->items[path->count]);
    } else if (!strpbrk(pattern.ptr, "*?[\\")) {
        vec_push(run, &names, pattern);
    } else {
        const char *folder = lenses_host_path(run, search->lenses, path);
        FileState state;
        TRY(writer_inspect(run, search->host->writer, folder, PATH_FOLLOW, &state));
        if (state.kind == FILE_DIRECTORY)
            TRY(writer_list(run, search->host->writer, folder, PATH_FOLLOW, &names));
    }
    FOR_EACH (name, &names)
        if (name_fits(pattern, str_copy(run, *name), is_given ? 0 : FNM_PERIOD))
            vec_push(run, ret_names, str_copy(run, *name));
    return 0;
}

static int search_below(Run *run, Search *search, const StrList *path)
{
    TRY(run_check_stack(run, NO_POS));
    if (path->count == search->pattern->count) {
        if (is_for(run, search->use, path) && !map_has(&search->seen, reach_join(run, path))) {
            map_set(run, &search->seen, reach_join(run, path), NULL);
            vec_push(run, &search->found, *path);
        }
        return 0;
    }
    StrList names = {0};
    TRY(next_names(run, search, path, &names));
    FOR_EACH (name, &names) {
        StrList longer = {0};
        FOR_EACH (earlier, path)
            vec_push(run, &longer, *earlier);
        vec_push(run, &longer, *name);
        TRY(search_below(run, search, &longer));
    }
    return 0;
}

static int search_from(Run *run, Search *search, const StrList *start)
{
    search->start = start;
    FOR_EACH (use, &search->lenses->uses) {
        search->use = *use;
        FOR_EACH (pattern, &(*use)->included) {
            search->pattern = pattern;
            TRY(search_below(run, search, &(StrList){0}));
        }
    }
    return 0;
}

int lenses_find_files(Run *run, Host *host, const Lenses *lenses, const Reach *reach, FileNames *ret_files)
{
    Search search = {.host = host, .lenses = lenses};
    if (reach->is_unbounded)
        TRY(search_from(run, &search, &(StrList){0}));
    FOR_EACH (start, &reach->starts)
        TRY(search_from(run, &search, start));
    *ret_files = search.found;
    return 0;
}
