/* Following a site's links once a run. */
#include "base/path.h"
#include "sys/inputs_private.h"
#include "sys/trust.h"

#include <string.h>
#include <unistd.h>

/* As the kernel. */
#define LINKS_FOLLOWED_MAX 40

static const char *link_target(Run *run, const char *path)
{
    Map *links = &run->inputs->links;
    if (!map_has(links, str_from(path))) {
        Str target = path_link_target(run, path);
        map_set(run, links, str_from(path), target.len ? str_c(run, target) : NULL);
    }
    return map_get(links, str_from(path));
}

/* `folder` has no link in it. Past the limit, links are left in the path, for its reader to fail on. */
static const char *follow(Run *run, const char *folder, const char *path, int *links_left)
{
    const char *at = path[0] == '/' ? "/" : folder;
    StrList names = str_split(run, str_from(path), STR("/"));
    FOR_EACH (name, &names) {
        if (name->len == 0 || str_is(*name, "."))
            continue;
        if (str_is(*name, "..")) {
            at = str_c(run, path_parent(str_from(at)));
            continue;
        }
        const char *next = path_join(run, at, str_c(run, *name)), *target = link_target(run, next);
        at = target && (*links_left)-- > 0 ? follow(run, at, target, links_left) : next;
    }
    return at;
}

const char *inputs_site_path(Run *run, const char *path, Str *ret_below)
{
    Str absolute = str_from(path_join(run, run->inputs->directory, path));
    /* A deep path is cut to a length that no root has, which spares a look-up for each of its folders. */
    Str start = str_slice(absolute, 0, run->inputs->longest_root + 2);
    for (Str above = start; above.len > 1; above = path_parent(above)) {
        const char *root = map_get(&run->inputs->roots, above);
        if (root) {
            *ret_below = str_skip(absolute, above.len);
            return str_concat(run, str_from(root), *ret_below).ptr;
        }
    }
    *ret_below = absolute;
    return absolute.ptr;
}

const char *inputs_site_name(Run *run, const char *path)
{
    return inputs_site_path(run, path, &(Str){0});
}

static void add_root(Run *run, const char *path, const char *folder)
{
    const char *name = inputs_site_name(run, path);
    const char *first = map_get(&run->inputs->roots, str_from(folder));
    if (!first) {
        map_set(run, &run->inputs->roots, str_from(folder), name);
        run->inputs->longest_root = MAX_OF(run->inputs->longest_root, strlen(folder));
    } else if (strcmp(first, name) != 0 && strcmp(path, folder) != 0) {
        /* One name stands for both only while they lead to one place. */
        inputs_note(run, INPUT_LINKS, first);
        inputs_note(run, INPUT_LINKS, name);
    }
}

const char *inputs_pin(Run *run, const char *path)
{
    Inputs *inputs = run->inputs;
    if (!inputs || !path)
        return path;
    const char *pinned = map_get(&inputs->pins, str_from(path));
    if (pinned)
        return pinned;

    int links_left = LINKS_FOLLOWED_MAX;
    pinned = follow(run, inputs->directory, path, &links_left);
    /* A folder that is not there, or not trusted, is for its reader to refuse, by the name that it was
     * given. */
    if (links_left == LINKS_FOLLOWED_MAX || access(pinned, F_OK) < 0) {
        add_root(run, path, path_join(run, inputs->directory, path));
        pinned = path;
    } else if (trust_check(run, path) < 0) {
        error_take(run);
        pinned = path;
    } else {
        add_root(run, path, pinned);
    }
    map_set(run, &inputs->pins, str_copy(run, str_from(path)), pinned);
    return pinned;
}
