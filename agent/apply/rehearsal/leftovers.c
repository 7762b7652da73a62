#include "apply/rehearsal/leftovers.h"

#include "apply/rehearsal/untouched.h"
#include "base/path.h"

#include <dirent.h>
#include <unistd.h>

/* Sockets and pid files lie near the top. What is deeper is some container's tree. */
#define DEPTH_MAX 4

/* systemd with its user database, resolver and journal; D-Bus and udev; and the name services' daemons. */
static const char *const system_folders[] = {
    "/run/systemd",       "/run/dbus",           "/run/udev",
    "/run/nscd",          "/run/nslcd",          "/run/avahi-daemon",
    "/var/lib/sss/pipes", "/run/samba/winbindd", "/var/lib/samba/winbindd_privileged",
};

typedef struct Hunt {
    Run *run;
    bool wants_pid_files;
    dev_t device; /* It does not leave this file system. */
    LeftoverList found;
} Hunt;

static bool is_wanted(const Hunt *hunt, unsigned char type, Str name)
{
    bool names_pid = str_ends_with(name, STR(".pid")) || str_is(name, "pid");
    return type == DT_SOCK || (type == DT_REG && names_pid && hunt->wants_pid_files);
}

static void search(Hunt *hunt, const char *folder, int depth)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        Str name = str_from(entry->d_name);
        bool may_matter =
            entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN || is_wanted(hunt, entry->d_type, name);
        if (!may_matter || str_is(name, ".") || str_is(name, ".."))
            continue;
        Leftover file = {.path = path_join(hunt->run, folder, entry->d_name)};
        if (lstat(file.path, &file.status) < 0)
            continue;
        if (is_wanted(hunt, IFTODT(file.status.st_mode), name))
            vec_push(hunt->run, &hunt->found, file);
        else if (S_ISDIR(file.status.st_mode) && file.status.st_dev == hunt->device && depth < DEPTH_MAX)
            search(hunt, file.path, depth + 1);
    }
    closedir(listing);
}

static void search_from(Hunt *hunt, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) < 0)
        return;
    hunt->device = status.st_dev;
    search(hunt, path_absolute(hunt->run, folder), 1);
}

LeftoverList leftovers_of_system(Run *run)
{
    Hunt hunt = {.run = run};
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        search_from(&hunt, system_folders[i]);
    return hunt.found;
}

LeftoverList leftovers_of_services(Run *run)
{
    Hunt hunt = {.run = run, .wants_pid_files = true};
    search_from(&hunt, "/run");
    return hunt.found;
}

void leftovers_remove(const LeftoverList *leftovers)
{
    FOR_EACH (file, leftovers) {
        struct stat now;
        if (lstat(file->path, &now) == 0 && file_is_untouched(&file->status, &now))
            unlink(file->path);
    }
}

void leftovers_note(Run *run, const LeftoverList *leftovers, Map *paths)
{
    FOR_EACH (file, leftovers)
        map_set(run, paths, str_from(file->path), NULL);
}
