/* A path becomes a glob, with `*` for each variable. Each match is then laid against the path again, to find
 * what the variables stood for. */
#include "hiera/survey.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/path.h"
#include "hiera/doubts.h"
#include "hiera/glob.h"
#include "hiera/layers.h"

#include <fnmatch.h>

/* The time to lay a match against a path grows as its length to this power. */
#define VARIABLES_MAX 4

/* One path of a level, whole. The texts around its variables are globs. */
typedef struct Shape {
    const Level *level;
    PathVariables variables;
    Str tail;
    Str glob;
} Shape;

typedef VEC(Shape) Shapes;

static Str as_glob(Run *run, Str text, bool is_glob)
{
    return is_glob ? text : glob_escape(run, text);
}

static void extend(Run *run, Shape *shape, Str text, bool is_glob)
{
    for (PathVariable variable; host_paths_next(run, &text, &variable);) {
        variable.before = str_concat(run, shape->tail, as_glob(run, variable.before, is_glob));
        shape->tail = STR("");
        vec_push(run, &shape->variables, variable);
    }
    shape->tail = str_concat(run, shape->tail, as_glob(run, text, is_glob));
}

static void extend_folder(Run *run, Shape *shape, Str folder)
{
    extend(run, shape, folder, false);
    if (!str_ends_with(folder, STR("/")))
        extend(run, shape, STR("/"), false);
}

static Shape shape_of(Run *run, const Level *level, Str pattern)
{
    Shape shape = {.level = level};
    if (!str_ends_with(pattern, level->extension))
        pattern = str_concat(run, pattern, level->extension);
    if (!path_is_absolute(pattern) && !path_is_absolute(level->datadir))
        extend_folder(run, &shape, str_from(level->root));
    if (!path_is_absolute(pattern) && level->datadir.len && !str_is(level->datadir, "."))
        extend_folder(run, &shape, level->datadir);
    extend(run, &shape, pattern, level->kind == LEVEL_GLOBS);

    Buf glob = {.run = run};
    FOR_EACH (variable, &shape.variables) {
        buf_add(&glob, variable->before);
        if (!str_ends_with(buf_str(&glob), STR("*")))
            buf_add_char(&glob, '*');
    }
    buf_add(&glob, shape.tail);
    shape.glob = buf_str(&glob);
    return shape;
}

static void add_shapes(Run *run, const Level *level, Shapes *shapes)
{
    if (level->is_shipped || !level_has_files(level))
        return;
    StrList patterns = level->patterns;
    Hierarchy standard;
    /* One variable covers the files of hosts and of personalities, since their names look alike. */
    if (level->literal && hierarchy_standard(run, level->root, "%{this_host.name}", NULL, &standard) == 0)
        patterns = standard.levels.items[0].patterns;
    else if (level->kind == LEVEL_MAPPED_PATHS)
        patterns = (StrList){.items = &patterns.items[patterns.count - 1], .count = 1};
    FOR_EACH (pattern, &patterns)
        vec_push(run, shapes, shape_of(run, level, *pattern));
}

static StrList expand(Run *run, Str glob)
{
    StrList matches = glob.len && glob.len <= GLOB_PATTERN_SIZE_MAX ? glob_expand(run, glob) : (StrList){0};
    StrList files = {0};
    FOR_EACH (match, &matches)
        if (!io_is_directory(match->ptr) && !str_is(path_name(*match), HIERA_CONFIG_NAME))
            vec_push(run, &files, *match);
    return files;
}

static bool fits(Str glob, Str text)
{
    bool is_plain = true;
    for (size_t i = 0; i < glob.len; i++)
        is_plain &= !strchr(GLOB_SPECIALS, glob.ptr[i]);
    if (is_plain)
        return str_equal(glob, text);
    AUTO_RUN Run scratch = {0};
    return fnmatch(str_c(&scratch, str_replace(&scratch, glob, STR("**/"), STR("*"))), str_c(&scratch, text),
                   0) == 0;
}

/* Finds a text for each variable from `index` on, in what is left of a path. */
static bool take_apart(const Shape *shape, size_t index, Str rest, Str *texts)
{
    if (index == shape->variables.count)
        return fits(shape->tail, rest);
    for (size_t start = 0; start < rest.len; start++) {
        if (!fits(shape->variables.items[index].before, str_slice(rest, 0, start)))
            continue;
        for (size_t end = start + 1; end <= rest.len && rest.ptr[end - 1] != '/'; end++) {
            texts[index] = str_slice(rest, start, end);
            if (take_apart(shape, index + 1, str_skip(rest, end), texts))
                return true;
        }
    }
    return false;
}

static const HieraFile *read_file(Run *run, const Level *level, const char *path)
{
    DataFile *data = NEW(run, DataFile);
    bool secret = hiera_is_secret_file(path);
    *data = (DataFile){.file = {.path = path,
                                .backend = secret && level->secure_keys ? backend_eyaml() : level->backend,
                                .secret = secret},
                       .level = level};
    if (data_file_read(run, data) < 0)
        error_take(run);
    return &data->file;
}

/* `files` has each file that a path names, by that path. One that needs no variable has NULL there. */
static void survey_shape(Run *run, const Shape *shape, Map *files, SurveyedFiles *found)
{
    StrList paths = expand(run, shape->glob);
    FOR_EACH (path, &paths) {
        if (!map_has(files, *path))
            map_set(run, files, *path, read_file(run, shape->level, path->ptr));
        SurveyedFile surveyed = {.file = map_get(files, *path), .is_standard = shape->level->literal};
        Str texts[VARIABLES_MAX];
        if (!surveyed.file)
            continue;
        if (shape->variables.count <= VARIABLES_MAX && take_apart(shape, 0, *path, texts))
            for (size_t i = 0; i < shape->variables.count; i++)
                vec_push(run, &surveyed.values,
                         (PathValue){.variable = shape->variables.items[i], .text = texts[i]});
        vec_push(run, found, surveyed);
    }
}

SurveyedFiles hiera_survey(Run *run, Hiera *hiera, YamlDoubtList *doubts)
{
    Shapes shapes = {0};
    FOR_EACH (level, &hiera->site.hierarchy.levels)
        add_shapes(run, level, &shapes);
    FOR_EACH (level, &hiera->environment.hierarchy.levels)
        add_shapes(run, level, &shapes);

    Map files = {0};
    SurveyedFiles found = {0};
    FOR_EACH (shape, &shapes) {
        StrList paths = shape->variables.count == 0 ? expand(run, shape->glob) : (StrList){0};
        FOR_EACH (path, &paths)
            map_set(run, &files, *path, NULL);
    }
    FOR_EACH (shape, &shapes)
        if (shape->variables.count > 0)
            survey_shape(run, shape, &files, &found);
    FOR_EACH (shape, &shapes) {
        StrList twins = expand(run, hiera_other_ending(run, shape->glob));
        FOR_EACH (twin, &twins)
            if (!map_has(&files, *twin) && !str_is(path_name(*twin), "hiera.yml"))
                hiera_doubt_misnamed(run, *twin, doubts);
    }
    return found;
}
