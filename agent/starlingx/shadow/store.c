#include "starlingx/shadow/store.h"
#include "base/io.h"
#include "base/path.h"
#include "state/lock.h"
#include "sys/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define NUMBER_DIGITS 10

const char *shadow_store_folder(Run *run, const Config *config)
{
    return path_join(run, config->paths.state, "shadow");
}

/* Files are named by number and not by time, since a host's clock may be wrong at boot. 0 for any other. */
static int64_t number_of(Str name)
{
    int64_t number;
    bool is_record = str_is(str_skip(name, NUMBER_DIGITS), ".json") &&
                     str_to_int(str_slice(name, 0, NUMBER_DIGITS), 10, &number) && number > 0;
    return is_record ? number : 0;
}

static int list_names(Run *run, const char *folder, StrList *names)
{
    StrList all;
    TRY(io_list_directory(run, AT_FDCWD, folder, &all));
    FOR_EACH (name, &all)
        if (number_of(*name))
            vec_push(run, names, *name);
    return 0;
}

/* How many of the oldest must go, for one more record to fit. */
static size_t excess_count(Run *run, const char *folder, const StrList *names)
{
    size_t excess = names->count, size = RECORD_SIZE_MAX;
    for (; excess > 0 && names->count - excess + 1 < SHADOW_RECORDS_KEPT; excess--) {
        struct stat status;
        if (lstat(path_join(run, folder, names->items[excess - 1].ptr), &status) == 0)
            size += (size_t)status.st_size;
        if (size > SHADOW_STORE_SIZE_MAX)
            break;
    }
    return excess;
}

int shadow_store_reserve(Run *run, const Config *config, const char **ret_path)
{
    const char *folder = shadow_store_folder(run, config);
    StrList names = {0};
    TRY(lock_make_private_folder(run, config->paths.state));
    TRY(lock_make_private_folder(run, folder));
    TRY(list_names(run, folder, &names));

    Writer *writer = writer_new(run, NULL);
    for (size_t i = 0, excess = excess_count(run, folder, &names); i < excess; i++)
        TRY(writer_remove(run, writer, path_join(run, folder, names.items[i].ptr)));
    TRY(writer_commit(run, writer));
    int64_t last = names.count ? number_of(names.items[names.count - 1]) : 0;
    *ret_path = text_format(run, "%s/%0*" PRId64 ".json", folder, NUMBER_DIGITS, last + 1);
    return 0;
}

int shadow_store_put(Run *run, const char *path, const ShadowRecord *record)
{
    json_auto_t *json = shadow_record_to_json(run, record);
    NewFile file = {.content =
                        content_of_text(str_concat(run, json_to_str(run, json, JSON_COMPACT), STR("\n"))),
                    .meta = {META_KEEP, META_KEEP, 0600}};
    Writer *writer = writer_new(run, NULL);
    TRY(writer_put_file(run, writer, path, &file));
    return writer_commit(run, writer);
}

int shadow_store_list(Run *run, const Config *config, ShadowRecordList *ret_records)
{
    const char *folder = shadow_store_folder(run, config);
    StrList names = {0};
    ShadowRecordList records = {0};
    TRY(list_names(run, folder, &names));
    FOR_EACH (name, &names) {
        const char *path = path_join(run, folder, name->ptr);
        ShadowRecord record;
        Str text;
        if (io_read_file(run, path, RECORD_SIZE_MAX, &text) < 0 ||
            shadow_record_parse(run, text, &record) < 0)
            record = (ShadowRecord){.gap = str_format(run, "the record '%s' cannot be read: %s", path,
                                                      error_message(run, error_take(run)).ptr)};
        vec_push(run, &records, record);
    }
    *ret_records = records;
    return 0;
}
