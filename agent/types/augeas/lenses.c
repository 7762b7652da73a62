#include "types/augeas/lenses.h"

#include "base/buf.h"
#include "base/path.h"
#include "lang/modules.h"
#include "sys/inputs.h"
#include "sys/trust.h"
#include "sys/writer.h"
#include "types/augeas/stock.h"
#include "types/generate.h"
#include "types/params.h"

#include <fnmatch.h>

#define SHELVES STR("augeas lenses")
#define MODULE_LENSES "lib/augeas/lenses"
/* Past so many choices from the stock in one run, it is faster to compile all of it once. */
#define CHOICES_MAX 8
#define READ_FLAGS (PATH_FOLLOW | PATH_TRUST_LINKS)

typedef struct Compiled {
    Tree *tree;
    VEC(LensUse) uses;
} Compiled;

/* What was compiled with one load path and one state of its lenses. */
typedef struct Shelf {
    const Compiled *whole; /* Or NULL. */
    StockLenses stock;     /* Once a step has needed it. */
    Map choices;           /* From some of the stock's names to a Compiled. */
} Shelf;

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

static int read_patterns(Run *run, const Tree *tree, const char *node, const char *label,
                         StrList *ret_patterns)
{
    TextList nodes;
    TRY(tree_match(run, tree, text_format(run, "%s/%s", node, label), &nodes));
    FOR_EACH (pattern, &nodes)
        vec_push(run, ret_patterns, str_from(tree_value(run, tree, *pattern)));
    return 0;
}

static int read_uses(Run *run, Tree *tree, const Compiled **ret_compiled)
{
    Compiled *compiled = NEW(run, Compiled);
    compiled->tree = tree;
    TextList nodes;
    TRY(tree_match(run, tree, "/augeas/load/*", &nodes));
    FOR_EACH (node, &nodes) {
        LensUse use = {.lens = tree_value(run, tree, text_format(run, "%s/lens", *node))};
        StrList included = {0};
        TRY(read_patterns(run, tree, *node, "incl", &included));
        TRY(read_patterns(run, tree, *node, "excl", &use.excluded));
        FOR_EACH (pattern, &included)
            vec_push(run, &use.included, reach_split(run, *pattern));
        vec_push(run, &compiled->uses, use);
    }
    *ret_compiled = compiled;
    return 0;
}

static bool may_need(const StockLens *lens, const FileNames *paths)
{
    FOR_EACH (path, paths)
        if (stock_places_meet(&lens->places, path))
            return true;
    return false;
}

/* 0 if all must be compiled after all. */
static int compile_choice(Run *run, Shelf *shelf, const LibAugeas *library, Str load_path, unsigned flags,
                          const FileNames *paths, const Compiled **ret_compiled)
{
    if (shelf->stock.count == 0)
        TRY(stock_read(run, &shelf->stock));
    StrList names = {0};
    FOR_EACH (lens, &shelf->stock)
        if (may_need(lens, paths))
            vec_push(run, &names, lens->file_name);
    Str choice = str_join(run, &names, STR("/"));
    if (!map_has(&shelf->choices, choice)) {
        Tree *tree;
        if (shelf->choices.count == CHOICES_MAX || names.count > shelf->stock.count / 2 ||
            !stock_open_tree(run, library, load_path, flags, &names, &tree))
            return 0;
        TRY(read_uses(run, tree, ret_compiled));
        map_set(run, &shelf->choices, choice, (void *)*ret_compiled);
    }
    *ret_compiled = map_get(&shelf->choices, choice);
    return 1;
}

/* Steps share a tree for as long as no earlier step has changed a lens. Unless `paths` is NULL, it need have
 * only the lenses for those. */
static int compile(Run *run, Step *step, const LibAugeas *library, const FileNames *paths,
                   const Compiled **ret_compiled)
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

    Map *known = host_table(run, host, SHELVES);
    if (!map_has(known, buf_str(&version)))
        map_set(run, known, buf_str(&version), NEW(run, Shelf));
    Shelf *shelf = map_get(known, buf_str(&version));
    if (!shelf->whole) {
        int chosen =
            paths ? compile_choice(run, shelf, library, str_from(load_path), flags, paths, ret_compiled) : 0;
        if (chosen != 0)
            return chosen < 0 ? -1 : 0;
        Tree *tree;
        TRY(tree_open(run, library, load_path, flags, &tree));
        TRY(read_uses(run, tree, &shelf->whole));
    }
    *ret_compiled = shelf->whole;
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

/* Empty unless it is a plain path below /files. */
static StrList place_of(Run *run, Str context)
{
    if (!str_starts_with(context, STR("/files/")) || strpbrk(str_c(run, context), "'\"[]"))
        return (StrList){0};
    return reach_split(run, str_skip(context, STR("/files").len));
}

static FileNames places_of(Run *run, const StrList *context, const Reach *reach)
{
    FileNames places = {0};
    if (context->count > 0)
        vec_push(run, &places, *context);
    FOR_EACH (start, &reach->starts)
        vec_push(run, &places, *start);
    FOR_EACH (sibling, &reach->siblings)
        vec_push(run, &places, *sibling);
    return places;
}

static void choose_by_context(Run *run, const Compiled *compiled, const StrList *context, Lenses *lenses)
{
    FOR_EACH (use, &compiled->uses)
        if (includes(use, context, true))
            vec_push(run, &lenses->uses, use);
    if (lenses->uses.count == 0)
        FOR_EACH (use, &compiled->uses)
            vec_push(run, &lenses->uses, use);
}

int lenses_open(Run *run, Step *step, Str context, const Reach *reach, Lenses *ret_lenses)
{
    const Resource *resource = step->resource;
    const LibAugeas *library;
    const Compiled *compiled;
    if (libaugeas_load(run, &library) < 0) {
        step->lacks_provider = true;
        return -1;
    }
    StrList place = place_of(run, context);
    FileNames places = places_of(run, &place, reach);
    bool is_choosy = !param_is_set(resource, "incl") && !reach->is_unbounded;
    const FileNames *needed = is_choosy ? &places : NULL;
    TRY(compile(run, step, library, needed, &compiled));
    if (!tree_clear(compiled->tree)) {
        *host_table(run, step->host, SHELVES) = (Map){0};
        TRY(compile(run, step, library, needed, &compiled));
    }
    Str root = path_normalize(run, str_from(param_text(run, resource, "root", "/")));
    Lenses lenses = {.tree = compiled->tree, .root = root.len > 1 ? str_c(run, root) : ""};
    if (param_is_set(resource, "incl")) {
        LensUse *use = NEW(run, LensUse);
        use->lens = param_text(run, resource, "lens", "");
        vec_push(run, &use->included, reach_split(run, param_str(run, resource, "incl")));
        vec_push(run, &lenses.uses, use);
    } else {
        choose_by_context(run, compiled, &place, &lenses);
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
            return error_set(run, NO_POS,
                             "the lenses %s and %s are both for it; choose with 'incl' and 'lens'", lens,
                             (*use)->lens);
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

/* The names that may come after `path`. A folder is listed only if neither the step nor the lens gives one.
 */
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
