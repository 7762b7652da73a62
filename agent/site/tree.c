#include "site/tree.h"
#include "base/io.h"
#include "site/folder.h"
#include "site/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A copy is locked before anything is put in it. So one that is neither locked nor empty was left by a
 * command that was killed. */
#define SCRATCH_PREFIX "/tmp/manifest-agent-site-"
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

typedef struct Scratch {
    const char *folder;
    int lock_fd;
    pid_t owner; /* A forked child ends the run too. */
} Scratch;

static void remove_scratch(void *context)
{
    Scratch *scratch = context;
    AUTO_RUN Run run = {0};
    if (scratch->owner == getpid())
        site_folder_remove(&run, scratch->folder);
    fd_close(&scratch->lock_fd);
}

/* A failure only leaves it there. */
static void remove_if_abandoned(const char *folder)
{
    AUTO_RUN Run run = {0};
    AUTO_CLOSE int fd = open(folder, OPEN_FOLDER);
    struct stat status;
    StrList names;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077) &&
        flock(fd, LOCK_EX | LOCK_NB) == 0 && io_list_directory(&run, fd, ".", &names) > 0 && names.count)
        site_folder_remove(&run, folder);
}

static void remove_abandoned_copies(void)
{
    glob_t found = {0};
    if (glob(SCRATCH_PREFIX "??????", GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            remove_if_abandoned(found.gl_pathv[i]);
    globfree(&found);
}

static int make_scratch(Run *run, const char **ret_folder)
{
    char path[] = SCRATCH_PREFIX "XXXXXX";
    if (!mkdtemp(path))
        return error_errno(run, errno, "cannot create a folder in /tmp");
    Scratch *scratch = NEW(run, Scratch);
    *scratch = (Scratch){.folder = str_copy(run, str_from(path)).ptr, .owner = getpid()};
    scratch->lock_fd = open(path, OPEN_FOLDER);
    run_defer(run, remove_scratch, scratch);
    if (scratch->lock_fd < 0 || TEMP_FAILURE_RETRY(flock(scratch->lock_fd, LOCK_EX)) < 0)
        return error_errno(run, errno, "cannot lock '%s'", path);
    *ret_folder = scratch->folder;
    return 0;
}

static int unpack_to_scratch(Run *run, SiteTree *tree)
{
    AUTO_CLOSE int fd = open(tree->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno(run, errno, "cannot open it");
    remove_abandoned_copies();
    TRY(make_scratch(run, &tree->folder));
    return site_unpack(run, fd, tree->folder, &tree->listing);
}

int site_tree_open(Run *run, const char *path, SiteTree *ret_tree)
{
    SiteTree tree = {.name = path, .folder = path};
    if ((io_is_directory(path) ? site_folder_list(run, path, &tree.listing) : unpack_to_scratch(run, &tree)) <
        0)
        return error_wrap(run, NO_POS, "the site '%s'", path);
    *ret_tree = tree;
    return 0;
}
