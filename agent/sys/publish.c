#include "sys/publish.h"
#include "base/path.h"
#include "sys/writer.h"

static int make_folder(Run *run, Writer *writer, Str path)
{
    FileState state;
    TRY(writer_inspect(run, writer, str_c(run, path), PATH_FOLLOW, &state));
    if (state.kind != FILE_ABSENT)
        return 0;
    TRY(make_folder(run, writer, path_parent(path)));
    return writer_put_directory(run, writer, str_c(run, path), FILE_META_KEEP, NULL);
}

static int put(Run *run, Writer *writer, Str path, const NewFile *file)
{
    FileState state;
    TRY(make_folder(run, writer, path_parent(path)));
    TRY(writer_inspect(run, writer, str_c(run, path), PATH_FOLLOW, &state));
    /* Naming /dev/null is how one asks for no file. */
    if (state.kind != FILE_ABSENT && state.kind != FILE_REGULAR && state.kind != FILE_DIRECTORY)
        return 0;
    TRY(writer_put_file(run, writer, state.path ?: str_c(run, path), file));
    return writer_commit(run, writer);
}

int publish_file(Run *run, const char *path, mode_t mode, Str text)
{
    NewFile file = {.content = content_of_text(text), .meta = {META_KEEP, META_KEEP, mode}};
    Writer *writer = writer_new(run, NULL);
    int result = put(run, writer, path_normalize(run, str_from(path)), &file);
    writer_close(writer);
    return result;
}
