#include "types/augeas/reach.h"

#include "base/buf.h"

#include <ctype.h>

/* After one of these, or white space, a slash starts from the top of the tree. */
#define OPERATORS "[(|=,<>!+~-"
/* In a name, these are Augeas's own unless a backslash comes first. */
#define NOT_PLAIN "[]()|=!,*$'\""

bool reach_is_below(const char *path, const char *top)
{
    size_t length = strlen(top);
    return strncmp(path, top, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Whether it may leave what is below its first names. */
static bool wanders(const char *path)
{
    char quote = '\0';
    size_t depth = 0;
    for (const char *at = path; *at; at++) {
        bool starts_word = at > path && (strchr(OPERATORS, at[-1]) || isspace((unsigned char)at[-1]));
        if (quote) {
            if (*at == quote)
                quote = '\0';
        } else if (*at == '\\' && at[1]) {
            at++;
        } else if (depth > 0 && starts_word && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else if (*at == '[' || *at == ']') {
            depth = *at == '[' ? depth + 1 : depth - (depth > 0);
        } else if ((*at == '/' && starts_word) || (depth == 0 && strchr("|(", *at)) ||
                   (strchr(".:", *at) && at[1] == *at) || (depth == 0 && isspace((unsigned char)*at))) {
            return true;
        }
    }
    return false;
}

/* The plain names at the start of a path. `//` ends them. */
static StrList plain_names(Run *run, const char *path)
{
    StrList names = {0};
    for (const char *at = path;; at++) {
        Buf name = {.run = run};
        for (; *at && *at != '/'; at++) {
            if (strchr(NOT_PLAIN, *at) || isspace((unsigned char)*at))
                return names;
            at += *at == '\\' && at[1];
            buf_add_char(&name, *at);
        }
        Str text = buf_str(&name);
        if (text.len == 0 || str_is(text, "..") || str_contains(text, STR("::")) ||
            str_contains(text, STR("/")))
            return names;
        if (!str_is(text, "."))
            vec_push(run, &names, text);
        if (!*at)
            return names;
    }
}

static void add_path(Run *run, Reach *reach, const char *path)
{
    if (!path)
        return;
    reach->is_unbounded |= wanders(path);
    /* A variable's nodes are within the path that defined it. */
    if (path[0] == '$')
        return;
    /* Augeas's own context, for a path that is still relative, is /files until a command sets it. */
    StrList names = plain_names(run, path[0] == '/' ? path + 1 : text_format(run, "files/%s", path));
    if (names.count > 0 && str_is(names.items[0], "files"))
        vec_push(run, &reach->starts, (StrList){.items = names.items + 1, .count = names.count - 1});
    else if (names.count == 0 || str_is(names.items[0], "augeas"))
        reach->is_unbounded = true;
}

static void add_sibling(Run *run, Reach *reach, const StrList *start, const char *name)
{
    StrList sibling = {0};
    for (size_t i = 0; i + 1 < start->count; i++)
        vec_push(run, &sibling, start->items[i]);
    vec_push(run, &sibling, str_from(name));
    vec_push(run, &reach->siblings, sibling);
}

Reach reach_of(Run *run, const TreeCommandList *commands, const TreeTest *test)
{
    Reach reach = {0};
    add_path(run, &reach, test ? test->path : NULL);
    FOR_EACH (command, commands) {
        size_t known = reach.starts.count;
        add_path(run, &reach, command->path);
        if ((command->verb == VERB_INSERT || command->verb == VERB_RENAME) && reach.starts.count > known)
            add_sibling(run, &reach, &reach.starts.items[known], command->name);
        add_path(run, &reach, command->destination);
        if (command->below)
            reach.is_unbounded |= command->below[0] == '/' || wanders(command->below);
    }
    return reach;
}

bool reach_names(const Reach *reach, const StrList *file)
{
    FOR_EACH (start, &reach->starts) {
        size_t same = 0;
        while (same < MIN_OF(start->count, file->count) && str_equal(start->items[same], file->items[same]))
            same++;
        if (same == file->count)
            return true;
    }
    return false;
}

StrList reach_split(Run *run, Str path)
{
    StrList parts = str_split(run, path, STR("/")), names = {0};
    FOR_EACH (part, &parts)
        if (part->len > 0)
            vec_push(run, &names, str_copy(run, *part));
    return names;
}

Str reach_join(Run *run, const StrList *names)
{
    return str_concat(run, STR("/"), str_join(run, names, STR("/")));
}
