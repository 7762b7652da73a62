#include "site/tree.h"
#include "base/io.h"
#include "site/folder.h"
#include "site/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct Scratch {
    const char *folder;
    pid_t owner; /* A forked child ends the run too. */
} Scratch;

static void remove_scratch(void *context)
{
    const Scratch *scratch = context;
    AUTO_RUN Run run = {0};
    if (scratch->owner == getpid())
        site_folder_remove(&run, scratch->folder);
}

static int unpack_to_scratch(Run *run, SiteTree *tree)
{
    AUTO_CLOSE int fd = open(tree->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno(run, errno, "cannot open it");
    TRY(io_make_scratch_folder(run, &tree->folder));
    Scratch *scratch = NEW(run, Scratch);
    *scratch = (Scratch){.folder = tree->folder, .owner = getpid()};
    run_defer(run, remove_scratch, scratch);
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
