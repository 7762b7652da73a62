#include "apply/rehearsal/named_units.h"

#include "base/io.h"
#include "base/path.h"
#include "types/package/dpkg.h"
#include "types/params.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Finder {
    Run *run;
    Map files;       /* From a path to the `file` step that writes it. */
    Map seen;        /* The paths that have been looked at. */
    StrList folders; /* Where the command in hand finds a program. */
    StrList scripts; /* The texts of the scripts that steps lead to. */
    StrList names;
} Finder;

static bool is_control_program(Str word)
{
    Str name = path_name(word);
    return str_is(name, "systemctl") || str_is(name, "service") || str_is(name, "invoke-rc.d") ||
           str_is(name, "deb-systemd-invoke");
}

/* Empty unless it is a script that can be read. */
static Str read_script(Run *run, Str path)
{
    const char *name = str_c(run, path);
    struct stat status;
    if (!path_is_absolute(path) || stat(name, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return STR("");
    AUTO_CLOSE int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char start[2];
    Str text = STR("");
    if (fd >= 0 && pread(fd, start, sizeof start, 0) == sizeof start &&
        memcmp(start, "#!", sizeof start) == 0 &&
        io_read_all(run, fd, NAMED_UNITS_SCRIPT_SIZE_MAX, &text) < 0)
        error_take(run);
    return text;
}

/* A script is taken as the run will have written it. */
static void add_script(Finder *finder, Str path)
{
    Run *run = finder->run;
    if (map_has(&finder->seen, path))
        return;
    map_set(run, &finder->seen, path, NULL);
    const Resource *file = map_get(&finder->files, path);
    Str text = file && param_is_set(file, "content")  ? param_str(run, file, "content")
               : file && param_is_set(file, "source") ? read_script(run, param_str(run, file, "source"))
                                                      : read_script(run, path);
    if (str_starts_with(text, STR("#!")))
        vec_push(run, &finder->scripts, text);
}

static void follow_word(Finder *finder, Str word)
{
    Run *run = finder->run;
    if (path_is_absolute(word))
        add_script(finder, word);
    else if (!str_contains(word, STR("/")))
        FOR_EACH (folder, &finder->folders)
            add_script(finder, str_format(run, "%.*s/%.*s", STR_ARG(*folder), STR_ARG(word)));
}

static void read_line(Finder *finder, Str line, bool follows_scripts)
{
    bool is_argument = false;
    for (size_t start = 0, end = 0; end <= line.len; end++) {
        int next = end < line.len ? line.ptr[end] : ';';
        bool ends_command = strchr(";&|()`", next);
        if (!ends_command && !strchr(" \t\r\"'<>", next))
            continue;
        Str word = str_slice(line, start, end);
        if (is_argument && word.len)
            vec_push(finder->run, &finder->names, word);
        else if (str_starts_with(word, STR("/etc/init.d/")))
            vec_push(finder->run, &finder->names, path_name(word));
        else if (follows_scripts && word.len && !is_control_program(word))
            follow_word(finder, word);
        is_argument = !ends_command && (is_argument || is_control_program(word));
        start = end + 1;
    }
}

static void read_text(Finder *finder, Str text, bool follows_scripts)
{
    text = str_replace(finder->run, text, STR("\\\n"), STR(" "));
    for (Str line; str_next_line(&text, &line);)
        if (!str_starts_with(str_trim(line), STR("#")))
            read_line(finder, line, follows_scripts);
}

static void read_commands(Finder *finder, const Resource *exec)
{
    static const char *const attributes[] = {"command", "onlyif", "unless", "refresh"};
    Run *run = finder->run;
    StrList path = param_list(run, exec, "path");
    Str folders = path.count ? str_join(run, &path, STR(":")) : str_from(getenv("PATH"));
    finder->folders = str_split(run, folders, STR(":"));
    if (!param_is_set(exec, "command"))
        read_text(finder, exec->title, true);
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        StrList words = param_list(run, exec, attributes[i]);
        read_text(finder, str_join(run, &words, STR(" ")), true);
    }
}

/* An upgrade restarts only what runs. The script of the installed version tells which units those may be. */
static void add_package(Finder *finder, const Resource *package)
{
    Run *run = finder->run;
    if (param_is_set(package, "ensure") && !param_is(run, package, "ensure", "present") &&
        !param_is(run, package, "ensure", "installed"))
        add_script(finder, str_format(run, DPKG_FOLDER "/info/%s.postinst",
                                      str_c(run, param_str(run, package, "name"))));
}

StrList named_units_find(Run *run, const Host *host)
{
    Finder finder = {.run = run};
    VEC(const Resource *) execs = {0};
    FOR_EACH (item, &host->catalog->resources) {
        const Resource *resource = *item;
        if (resource->kind != RESOURCE_PLAIN || tags_leave_out(run, &host->tags, resource))
            continue;
        if (str_is(resource->type, "Service"))
            vec_push(run, &finder.names, param_str(run, resource, "name"));
        else if (str_is(resource->type, "File"))
            map_set(run, &finder.files, param_str(run, resource, "path"), resource);
        else if (str_is(resource->type, "Package"))
            add_package(&finder, resource);
        else if (str_is(resource->type, "Exec"))
            vec_push(run, &execs, resource);
    }
    FOR_EACH (exec, &execs)
        read_commands(&finder, *exec);
    FOR_EACH (script, &finder.scripts)
        read_text(&finder, *script, false);
    return finder.names;
}
