/* Each input is a kind, a path and the digest of what was seen there. Noting and checking look in the same
 * way. */
#include "base/buf.h"
#include "base/dialect.h"
#include "base/io.h"
#include "base/path.h"
#include "sys/content.h"
#include "sys/inputs_private.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COST_OF_A_LOOK (4 * KIB)

typedef struct Input {
    InputKind kind;
    const char *path; /* As the site names it. */
    Str below;        /* Its part that does not depend on where the site is. */
    Digest digest;
} Input;

/* One look at the disk. */
typedef struct Look {
    Run *run;
    int from_fd; /* Where a relative path starts. */
    size_t cost, budget;
    bool is_stream; /* What was read from it cannot be read again. */
} Look;

void inputs_start(Run *run)
{
    run->inputs = NEW(run, Inputs);
    run->inputs->directory = path_absolute(run, ".");
}

/* No content has this digest, or the next. */
static Digest digest_of_absence(void)
{
    return (Digest){0};
}

static Digest digest_of_failure(int number)
{
    return number == ENOENT || number == ENOTDIR ? digest_of_absence() : (Digest){{1}};
}

static Digest read_content(Look *look, const char *path, struct stat status)
{
    look->is_stream = S_ISFIFO(status.st_mode) || str_starts_with(str_from(path), STR("/dev/"));
    look->cost += S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (!S_ISREG(status.st_mode) || look->cost > look->budget)
        return digest_of_failure(0);
    AUTO_CLOSE int fd = openat(look->from_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_RUN Run scratch = {0};
    Digest digest;
    return fd < 0 || content_digest(&scratch, content_of_file(fd), &digest) < 0 ? digest_of_failure(0)
                                                                                : digest;
}

static Digest look_at_content(Look *look, const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? digest_of_failure(errno) : read_content(look, path, status);
}

static Digest look_at_source(Look *look, const char *path)
{
    char target[PATH_MAX];
    struct stat status;
    if (fstatat(look->from_fd, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return digest_of_failure(errno);
    bool is_link = S_ISLNK(status.st_mode);
    ssize_t size = is_link ? readlinkat(look->from_fd, path, target, sizeof target) : -1;
    Buf seen = {.run = look->run};
    buf_add(&seen, (Str){target, (size_t)MAX_OF(size, 0)});
    if (is_link && fstatat(look->from_fd, path, &status, 0) < 0)
        return size < 0 ? digest_of_failure(errno) : digest_of_text(buf_str(&seen));

    buf_printf(&seen, "%c%o ", 0, status.st_mode);
    if (S_ISREG(status.st_mode) && (size_t)status.st_size > INPUTS_COPIED_SIZE_MAX) {
        buf_printf(&seen, "%lld %llu %lld.%ld", (long long)status.st_size, (unsigned long long)status.st_ino,
                   (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    } else if (S_ISREG(status.st_mode)) {
        Digest content = read_content(look, path, status);
        buf_add(&seen, digest_bytes(&content));
    }
    return digest_of_text(buf_str(&seen));
}

static void add_names(Look *look, const char *path, bool with_all_below, Buf *seen)
{
    StrList names = {0};
    if (io_list_directory(look->run, look->from_fd, path, &names) < 0)
        buf_add(seen, error_message(look->run, error_take(look->run)));
    FOR_EACH (name, &names) {
        buf_printf(seen, "%s%c", name->ptr, 0);
        const char *inside = with_all_below ? path_join(look->run, path, name->ptr) : NULL;
        struct stat status;
        if (inside && look->cost <= look->budget && stat(inside, &status) == 0 && S_ISDIR(status.st_mode)) {
            look->cost += COST_OF_A_LOOK;
            add_names(look, inside, true, seen);
            buf_add_char(seen, '/');
        }
    }
}

static Digest look_at(Look *look, InputKind kind, const char *path)
{
    Buf names = {.run = look->run};
    look->cost += COST_OF_A_LOOK;
    look->is_stream = false;
    switch (kind) {
    case INPUT_TEXT:
        return look_at_content(look, path);
    case INPUT_SOURCE:
    case INPUT_MODULE_SOURCE:
        return look_at_source(look, path);
    case INPUT_PRESENCE:
        return io_exists(path) ? digest_of_text(STR("")) : digest_of_absence();
    case INPUT_NAMES:
    case INPUT_TREE:
        add_names(look, path, kind == INPUT_TREE, &names);
        return digest_of_text(buf_str(&names));
    case INPUT_LINKS:
        return digest_of_text(str_from(path_absolute(look->run, path)));
    }
    return (Digest){{2}};
}

/* NULL if it is noted already, or nothing is. */
static Input *add_input(Run *run, InputKind kind, const char *path)
{
    if (!run->inputs)
        return NULL;
    Input input = {.kind = kind, .path = path};
    if (kind != INPUT_LINKS)
        input.path = inputs_site_path(run, path, &input.below);
    Str key = str_concat(run, (Str){&(char){(char)kind}, 1}, str_from(input.path));
    if (map_has(&run->inputs->noted, key))
        return NULL;
    Input *added = NEW(run, Input);
    *added = input;
    map_set(run, &run->inputs->noted, key, added);
    return added;
}

void inputs_note_text(Run *run, const char *path, const Str *text)
{
    Input *input = add_input(run, INPUT_TEXT, path);
    if (input)
        input->digest = text ? digest_of_text(*text) : digest_of_absence();
}

/* As the text of a file that is nowhere. */
void inputs_note_answer(Run *run, const char *label, Str text)
{
    inputs_note_text(run, text_format(run, "/(%s)", label), &text);
}

void inputs_note_at(Run *run, InputKind kind, const char *path, int directory_fd, const char *name)
{
    Input *input = add_input(run, kind, path);
    if (input) {
        AUTO_RUN Run scratch = {0};
        Look look = {.run = &scratch, .from_fd = directory_fd, .budget = INPUTS_CHECK_SIZE_MAX};
        input->digest = look_at(&look, kind, name);
    }
}

void inputs_note(Run *run, InputKind kind, const char *path)
{
    inputs_note_at(run, kind, path, AT_FDCWD, path);
}

bool inputs_exists(Run *run, const char *path)
{
    if (io_exists(path))
        return true;
    Input *input = add_input(run, INPUT_PRESENCE, path);
    if (input)
        input->digest = digest_of_absence();
    return false;
}

const char *inputs_digest(Run *run)
{
    Buf content = {.run = run};
    Digest absence = digest_of_absence();
    buf_add_text(&content, dialect_mark(run, dialect_of(run)));
    FOR_EACH (entry, &run->inputs->noted) {
        const Input *input = entry->value;
        bool has_content =
            input->kind == INPUT_TEXT || input->kind == INPUT_SOURCE || input->kind == INPUT_MODULE_SOURCE;
        if (has_content && !digest_equal(&input->digest, &absence)) {
            buf_printf(&content, "%.*s%c", STR_ARG(input->below), 0);
            buf_add(&content, digest_bytes(&input->digest));
        }
    }
    Digest digest = digest_of_text(buf_str(&content));
    return digest_text(run, &digest);
}

/* Each is its kind's letter, its path, a NUL and its digest. */
static Str pack(Run *run, bool only_site)
{
    Buf packed = {.run = run};
    FOR_EACH (entry, &run->inputs->noted) {
        const Input *input = entry->value;
        if (only_site && (input->kind == INPUT_SOURCE || str_is(input->below, input->path)))
            continue;
        buf_add(&packed, entry->key);
        buf_add_char(&packed, 0);
        buf_add(&packed, digest_bytes(&input->digest));
    }
    return buf_str(&packed);
}

Str inputs_pack(Run *run)
{
    return pack(run, false);
}

Str inputs_pack_site(Run *run)
{
    return pack(run, true);
}

NotedInputs inputs_list(Run *run)
{
    NotedInputs list = {0};
    for (size_t i = 0; run->inputs && i < run->inputs->noted.count; i++) {
        const Input *input = run->inputs->noted.items[i].value;
        vec_push(
            run, &list,
            (NotedInput){.kind = input->kind, .path = input->path, .digest = digest_bytes(&input->digest)});
    }
    return list;
}

InputChanges inputs_check(Run *run, Str packed, size_t *budget)
{
    AUTO_RUN Run scratch = {0};
    Look look = {.run = &scratch, .from_fd = AT_FDCWD, .budget = *budget};
    InputChanges changes = {0};
    while (packed.len && !changes.too_large) {
        Str key, rest;
        if (!str_cut(packed, (Str){"", 1}, &key, &rest) || key.len == 0 || rest.len < sizeof(Digest))
            return (InputChanges){.first = "the stored list of inputs"};
        InputKind kind = (InputKind)key.ptr[0];
        Digest now = look_at(&look, kind, key.ptr + 1);
        changes.too_large = look.cost > look.budget;
        if (!changes.too_large && !look.is_stream && memcmp(&now, rest.ptr, sizeof now) != 0) {
            const char *path = str_c(run, str_skip(key, 1));
            changes.first = changes.first ?: path;
            if (kind == INPUT_MODULE_SOURCE && !changes.module_source)
                changes.module_source = path;
        }
        packed = str_skip(rest, sizeof now);
    }
    *budget -= MIN_OF(look.cost, *budget);
    return changes;
}
