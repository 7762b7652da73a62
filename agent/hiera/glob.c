/* glob() gets one name of the path at a time, since it sorts whole paths, takes all braces first, and lacks
 * `**`. */
#include "hiera/glob.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

Str glob_escape(Run *run, Str path)
{
    for (const char *special = GLOB_SPECIALS; *special; special++)
        path = str_replace(run, path, (Str){special, 1}, str_format(run, "\\%c", *special));
    return path;
}

/* `folder` is empty or ends in a slash, and is no pattern. */
static StrList match_name(Run *run, Str folder, Str name)
{
    StrList paths = {0};
    glob_t matches;
    if (glob(str_c(run, str_concat(run, glob_escape(run, folder), name)), 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            vec_push(run, &paths, str_copy(run, str_from(matches.gl_pathv[i])));
    globfree(&matches);
    return paths;
}

/* The pattern once for each choice of the first `{a,b}` that opens in its first name. Empty without one. */
static StrList first_choices(Run *run, Str pattern)
{
    StrList choices = {0};
    size_t opening = 0, start = 0, depth = 0;
    for (size_t at = 0; at < pattern.len && (depth > 0 || pattern.ptr[at] != '/'); at++) {
        char byte = pattern.ptr[at];
        at += byte == '\\';
        if (byte == '{' && depth++ == 0)
            start = (opening = at) + 1;
        if (depth == 1 && (byte == ',' || byte == '}')) {
            vec_push(run, &choices,
                     str_concat(run, str_slice(pattern, 0, opening), str_slice(pattern, start, at)));
            start = at + 1;
        }
        if (byte == '}' && depth > 0 && --depth == 0) {
            FOR_EACH (choice, &choices)
                *choice = str_concat(run, *choice, str_skip(pattern, start));
            return choices;
        }
    }
    return (StrList){0};
}

/* Folder by folder. */
static int compare_paths(const void *left, const void *right)
{
    const char *a = ((const Str *)left)->ptr, *b = ((const Str *)right)->ptr;
    for (; *a && *a == *b; a++, b++)
        continue;
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

static void expand(Run *run, Str folder, Str pattern, StrList *paths);

/* `**` stands for any number of folders, and follows no link. */
static void expand_at_any_depth(Run *run, Str folder, Str pattern, StrList *paths)
{
    StrList entries = match_name(run, folder, STR("*"));
    expand(run, folder, pattern, paths);
    FOR_EACH (entry, &entries) {
        struct stat status;
        if (lstat(entry->ptr, &status) == 0 && S_ISDIR(status.st_mode))
            expand_at_any_depth(run, str_concat(run, *entry, STR("/")), pattern, paths);
    }
}

static void expand(Run *run, Str folder, Str pattern, StrList *paths)
{
    StrList choices = first_choices(run, pattern);
    FOR_EACH (choice, &choices)
        expand(run, folder, *choice, paths);
    if (choices.count > 0)
        return;

    Str name, rest;
    bool goes_on = str_cut(pattern, STR("/"), &name, &rest);
    if (goes_on && name.len == 0) {
        expand(run, folder.len ? folder : STR("/"), rest, paths);
    } else if (goes_on && str_is(name, "**")) {
        size_t first = paths->count;
        expand_at_any_depth(run, folder, rest, paths);
        if (paths->count > first)
            qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
    } else {
        StrList matches = match_name(run, folder, name);
        FOR_EACH (match, &matches)
            if (goes_on)
                expand(run, str_concat(run, *match, STR("/")), rest, paths);
            else
                vec_push(run, paths, *match);
    }
}

StrList glob_expand(Run *run, Str pattern)
{
    StrList paths = {0};
    expand(run, STR(""), pattern, &paths);
    return paths;
}
