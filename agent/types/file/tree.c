/* `recurse`: what is below a directory, from the directory itself and from its sources. */
#include "base/path.h"
#include "sys/writer_near.h"
#include "types/file/file.h"
#include "types/generate.h"
#include "types/params.h"

#include <fnmatch.h>

typedef struct Tree {
    FilePlan *plan;
    Host *host;
    StrList ignored;
    bool local; /* Not only what the sources have. */
    bool purge;
    bool links; /* The sources' files are linked to, and not copied. */
    int64_t depth_max, files_max, files;
    Map entered, entered_sources; /* The real paths of the levels that are being planned. */
} Tree;

/* A directory that is being planned. */
typedef struct Level {
    const Action *directory;
    FileSourceList sources;
    int64_t depth;
} Level;

static bool is_ignored(Run *run, const Tree *tree, const char *name)
{
    FOR_EACH (pattern, &tree->ignored)
        if (fnmatch(str_c(run, *pattern), name, FNM_PERIOD) == 0)
            return true;
    return false;
}

/* Whether some resource manages a file below the path. */
static bool leads_to_managed(Run *run, Host *host, const char *path)
{
    Map *parents = host_table(run, host, STR("file parents"));
    if (parents->count == 0) {
        FOR_EACH (resource, &host->catalog->resources) {
            if ((*resource)->schema != &file_type.schema || param_is(run, *resource, "ensure", "absent"))
                continue;
            Str parent = path_parent(path_normalize(run, param_str(run, *resource, "path")));
            for (; !map_has(parents, parent); parent = path_parent(parent))
                map_set(run, parents, parent, *resource);
        }
    }
    return map_has(parents, str_from(path));
}

static int add_names(Run *run, const Tree *tree, const char *directory, unsigned flags, StrList *names)
{
    StrList found;
    TRY(writer_list(run, tree->host->writer, directory, flags, &found));
    FOR_EACH (name, &found)
        vec_push(run, names, *name);
    return 0;
}

/* The entries of this name in the level's sources. The first one counts, and directories merge. */
static int find_in_sources(Run *run, const Tree *tree, const Level *level, const char *name,
                           FileSourceList *found)
{
    FOR_EACH (directory, &level->sources) {
        if (directory->state.kind != FILE_DIRECTORY)
            continue;
        /* A relative source is followed itself, whatever `links` says of what is in it. */
        unsigned flags = tree->plan->follow ? directory->flags : directory->flags & ~PATH_FOLLOW;
        FileSource source = {.path = path_join(run, directory->path, name), .flags = flags};
        TRY(file_inspect_source(run, tree->host, &source));
        if (source.state.kind != FILE_ABSENT)
            vec_push(run, found, source);
    }
    return 0;
}

static void mark_entered(Run *run, Tree *tree, const Level *level, bool is_entered)
{
    map_set(run, &tree->entered, str_from(level->directory->found.path), is_entered ? tree : NULL);
    if (level->sources.count > 0)
        map_set(run, &tree->entered_sources, str_from(level->sources.items[0].state.path),
                is_entered ? tree : NULL);
}

/* Following links, a directory can be inside itself. */
static int refuse_loop(Run *run, const Tree *tree, const Level *level)
{
    if (map_get(&tree->entered, str_from(level->directory->found.path)) ||
        (level->sources.count > 0 &&
         map_get(&tree->entered_sources, str_from(level->sources.items[0].state.path))))
        return error_set(run, NO_POS, "links lead in a circle at '%s'", level->directory->wish.path);
    return 0;
}

static int plan_level(Run *run, Tree *tree, const Level *level);

static int plan_entry(Run *run, Tree *tree, const Level *level, const char *name)
{
    const Action *directory = level->directory;
    Wish wish = {.path = path_join(run, directory->wish.path, name),
                 .new_parent = directory->deed == DEED_DIRECTORY};
    if (is_ignored(run, tree, name) ||
        catalog_find(run, tree->host->catalog, STR("file"), str_from(wish.path)))
        return 0;
    if (tree->files_max > 0 && ++tree->files > tree->files_max)
        return error_set(run, NO_POS, "'%s' has more entries than max_files, which is %lld", tree->plan->path,
                         (long long)tree->files_max);

    Action action;
    Level below = {.directory = &action, .depth = level->depth + 1};
    TRY(find_in_sources(run, tree, level, name, &below.sources));
    const FileSource *source = below.sources.items;
    if (source && tree->links) {
        wish.ensure = source->state.kind == FILE_DIRECTORY ? ENSURE_DIRECTORY : ENSURE_LINK;
        wish.target = source->path;
    } else if (source) {
        TRY(file_wish_copy(run, source, &wish));
    } else if (tree->purge && !leads_to_managed(run, tree->host, wish.path)) {
        wish.ensure = ENSURE_ABSENT;
        wish.purged = true;
    }
    TRY(file_plan_path(run, tree->plan, &wish, &action));
    return action.kind == FILE_DIRECTORY ? plan_level(run, tree, &below) : 0;
}

static int plan_level(Run *run, Tree *tree, const Level *level)
{
    const Action *directory = level->directory;
    if (level->depth >= tree->depth_max)
        return 0;
    TRY(run_check_stack(run, NO_POS));
    TRY(refuse_loop(run, tree, level));
    mark_entered(run, tree, level, true);

    StrList names = {0};
    if (tree->local && directory->deed != DEED_DIRECTORY)
        TRY(add_names(run, tree, directory->wish.path, directory->found_flags, &names));
    FOR_EACH (source, &level->sources) {
        if (source->state.kind != FILE_DIRECTORY)
            continue;
        TRY(add_names(run, tree, source->path, source->flags, &names));
        TRY(writer_note_input(run, tree->host->writer, INPUT_NAMES, source->path));
    }
    str_list_sort(&names);
    FOR_EACH (name, &names)
        if (name == names.items || !str_equal(name[-1], *name))
            TRY(plan_entry(run, tree, level, str_c(run, *name)));
    mark_entered(run, tree, level, false);
    return 0;
}

int file_plan_tree(Run *run, FilePlan *plan, const Action *top, const FileSourceList *sources)
{
    const Resource *resource = plan->step->resource;
    Tree tree = {
        .plan = plan,
        .host = plan->step->host,
        .ignored = param_list(run, resource, "ignore"),
        .local = !param_is(run, resource, "recurse", "remote"),
        .purge = param_boolean(resource, "purge", false),
        .links = !param_is_set(resource, "source"),
        .depth_max = param_integer(resource, "recurselimit", INT64_MAX),
        .files_max = param_integer(resource, "max_files", 0),
    };
    return plan_level(run, &tree, &(Level){.directory = top, .sources = *sources});
}
