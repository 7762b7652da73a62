#include "types/augeas/stock.h"

#include "base/io.h"
#include "base/path.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOURCE_SIZE_MAX (16 * MIB)
#define INCLUDE STR("incl")
#define HOME STR("Sys.getenv(\"HOME\")")
#define LISTED "x"
#define SEARCHED "[" LISTED "]"

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* argument: string | "(" string ... | "(" HOME ...  In parentheses, a string may be only how the path starts.
 */
static StrList read_place(Run *run, Str argument)
{
    bool goes_on = str_starts_with(argument, STR("("));
    argument = str_trim(str_skip(argument, goes_on));
    Str path = {0}, rest;
    if (goes_on && str_starts_with(argument, HOME))
        path = str_from(getenv("HOME"));
    else if (str_starts_with(argument, STR("\"")))
        str_cut(str_skip(argument, 1), STR("\""), &path, &rest);
    StrList names = str_contains(path, STR("\\")) ? (StrList){0} : reach_split(run, path);
    if (goes_on && names.count > 0 && !str_ends_with(path, STR("/")) && !str_starts_with(argument, HOME))
        names.count--;
    return names;
}

FileNames stock_read_places(Run *run, Str source)
{
    FileNames places = {0};
    if (!str_contains(source, STR("autoload")))
        return places;
    for (Str before, rest = source; str_cut(rest, INCLUDE, &before, &rest);)
        if ((before.len == 0 || !is_in_name(before.ptr[before.len - 1])) && rest.len > 0 &&
            !is_in_name(rest.ptr[0]))
            vec_push(run, &places, read_place(run, str_trim(rest)));
    /* Its filter is another module's. */
    if (places.count == 0)
        vec_push(run, &places, (StrList){0});
    return places;
}

bool stock_places_meet(const FileNames *places, const StrList *path)
{
    FOR_EACH (place, places) {
        size_t fit = 0, shared = MIN_OF(place->count, path->count);
        while (fit < shared && fnmatch(place->items[fit].ptr, path->items[fit].ptr, 0) == 0)
            fit++;
        if (fit == shared)
            return true;
    }
    return false;
}

int stock_read(Run *run, StockLenses *ret_lenses)
{
    StockLenses lenses = {0};
    StrList names = {0};
    if (io_is_directory(STOCK_LENSES))
        TRY(io_list_directory(run, AT_FDCWD, STOCK_LENSES, &names));
    FOR_EACH (name, &names) {
        Str source;
        if (!str_ends_with(*name, STR(".aug")))
            continue;
        TRY(io_read_file(run, path_join(run, STOCK_LENSES, str_c(run, *name)), SOURCE_SIZE_MAX, &source));
        vec_push(run, &lenses, (StockLens){.file_name = *name, .places = stock_read_places(run, source)});
    }
    *ret_lenses = lenses;
    return 0;
}

static bool make_offer(Run *run, int folder_fd, const StrList *file_names)
{
    bool made = symlinkat(STOCK_LENSES, folder_fd, SEARCHED) == 0 && mkdirat(folder_fd, LISTED, S_IRWXU) == 0;
    FOR_EACH (name, file_names)
        made = made && mknodat(folder_fd, path_join(run, LISTED, name->ptr), S_IFREG | S_IRUSR, 0) == 0;
    return made;
}

static void remove_offer(Run *run, int folder_fd, const StrList *file_names)
{
    FOR_EACH (name, file_names)
        unlinkat(folder_fd, path_join(run, LISTED, name->ptr), 0);
    unlinkat(folder_fd, LISTED, AT_REMOVEDIR);
    unlinkat(folder_fd, SEARCHED, 0);
}

/* Augeas loads every lens in its load path, and has no call to load one with its filter. But it takes an
 * entry of that path as a glob pattern to list the names, and as a plain path to find each name. So one entry
 * lists a folder of empty files, and finds them in the stock. If it took both as a path, it would load all.
 */
bool stock_open_tree(Run *run, const LibAugeas *library, Str load_path, unsigned flags,
                     const StrList *file_names, Tree **ret_tree)
{
    const char *folder;
    /* Its folders would come after the stock, and not before. */
    if (getenv("AUGEAS_LENS_LIB"))
        return false;
    if (io_make_scratch_folder(run, &folder) < 0) {
        error_take(run);
        return false;
    }
    const char *path = text_format(run, "%.*s%s" LOCAL_LENSES ":%s/" SEARCHED, STR_ARG(load_path),
                                   load_path.len ? ":" : "", folder);
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool is_open = make_offer(run, fd, file_names);
    if (is_open && tree_open(run, library, path, flags | AUG_NO_STDINC, ret_tree) < 0) {
        error_take(run);
        is_open = false;
    }
    remove_offer(run, fd, file_names);
    rmdir(folder);
    return is_open;
}
