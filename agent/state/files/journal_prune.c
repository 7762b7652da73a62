/* Dropping journals. Those of other changes have the first claim on journal.max_size. Journals of nothing but
 * removals, and all bins, share what those leave, so that tidying up never costs the undoing of a change.
 * What the newest journal has of removals may exceed that, so that the last run can be rolled back.
 * Of the former, the newest and those of a fleet's rollouts come first, so that no timer or check of health
 * costs the undoing of a rollout. */
#include "base/buf.h"
#include "base/io.h"
#include "base/log.h"
#include "base/map.h"
#include "state/files/journal.h"
#include "state/files/journal_format.h"
#include "state/requests/restore_points.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_A_DAY 86400
/* The setting has the number of a journal, and then those up to it that have nothing but removals. */
#define RANKED_KEY "journals_ranked"
/* It is stored again when so many had to be read. */
#define UNRANKED_MAX 8

/* In the order in which they get room. */
typedef enum Rank { RANK_FAVOURED, RANK_ORDINARY, RANK_ONLY_REMOVALS } Rank;

typedef struct Stored {
    int64_t number;
    int64_t size, bin_size;
    Rank rank;
    bool has_bin, has_only_removals;
    bool is_newest;
    bool goes, bin_goes;
} Stored;

/* The newest first. */
typedef VEC(Stored) StoredList;

/* It reads only heads, and checks none: a wrong answer changes no more than the order of dropping. */
static bool has_only_removals(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    RecordHead head;
    for (off_t offset = 0;
         pread(fd, &head, sizeof head, offset) == sizeof head && head.magic == JOURNAL_MAGIC;) {
        if (head.type != RECORD_DESCRIPTION &&
            (!(head.flags & RECORD_FREES_SPACE) || head.type != RECORD_CHANGE))
            return false;
        offset += (off_t)(sizeof head + MIN_OF(head.content_size, sizeof(BinSpan)));
        for (size_t i = 0; i < FIELD_COUNT; i++)
            offset += head.field_sizes[i];
    }
    return fd >= 0;
}

/* Every run comes here, and examines each journal. That is faster by name than by path. */
static int examine(Run *run, const Config *config, int folder, const char *name, struct stat *ret_status)
{
    if (fstatat(folder, name, ret_status, AT_SYMLINK_NOFOLLOW) == 0)
        return 1;
    return errno == ENOENT
               ? 0
               : error_errno(run, errno, "cannot examine '%s/%s'", journal_directory(run, config), name);
}

/* Marks those that go whatever their size. */
static int list_stored(Run *run, const Config *config, int64_t unborn, StoredList *list)
{
    StrList names;
    TRY(io_list_directory(run, AT_FDCWD, journal_directory(run, config), &names));
    RunNumbers numbers = journal_numbers_among(run, &names);
    if (numbers.count == 0)
        return 0;
    AUTO_CLOSE int folder = open(journal_directory(run, config), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(run, errno, "cannot open '%s'", journal_directory(run, config));
    Map bins = {0};
    FOR_EACH (name, &names)
        if (str_ends_with(*name, STR(JOURNAL_BIN_SUFFIX)))
            map_set(run, &bins, str_slice(*name, 0, name->len - strlen(JOURNAL_BIN_SUFFIX)), name->ptr);
    time_t oldest = time(NULL) - config->journal.max_age_days * SECONDS_A_DAY;
    bool too_old = false;
    for (size_t i = numbers.count; i-- > 0;) {
        int64_t number = numbers.items[i];
        struct stat status = {0}, bin_status = {0};
        Str name = str_format(run, "%lld", (long long)number);
        TRY(examine(run, config, folder, name.ptr, &status));
        const char *bin = map_get(&bins, name);
        int has_bin = bin ? examine(run, config, folder, bin, &bin_status) : 0;
        TRY(has_bin);
        too_old |= number < unborn && status.st_mtime < oldest;
        vec_push(run, list,
                 (Stored){.number = number,
                          .size = status.st_size,
                          .bin_size = bin_status.st_size,
                          .has_bin = has_bin,
                          .is_newest =
                              number < unborn && (i + 1 == numbers.count || numbers.items[i + 1] >= unborn),
                          .goes = too_old || number >= unborn});
    }
    return 0;
}

static bool all_fit(const Config *config, const StoredList *list)
{
    int64_t size = 0;
    FOR_EACH (stored, list)
        size += stored->size + stored->bin_size;
    return size <= config->journal.max_size && list->count <= JOURNAL_COUNT_MAX;
}

/* Of the journals of one rank, keeps the newest that fit, and gives the room that they leave. */
static int64_t keep_newest(StoredList *list, Rank rank, int64_t *count, int64_t room)
{
    bool full = false, only_removals = rank == RANK_ONLY_REMOVALS;
    FOR_EACH (stored, list) {
        if (stored->goes || stored->rank != rank)
            continue;
        full |=
            (stored->size > room && !(only_removals && stored->is_newest)) || ++*count > JOURNAL_COUNT_MAX;
        stored->goes = full;
        room -= full ? 0 : MIN_OF(stored->size, room);
    }
    return room;
}

/* A host at its limit comes here with each run, and would read all of its journals each time. */
static int find_removals(Run *run, State *state, StoredList *list)
{
    const char *text;
    TRY(state_get(run, state, RANKED_KEY, &text));
    Str rest = str_from(text), word;
    int64_t ranked_to = 0, newest = 0, unranked = 0;
    Map removals = {0};
    if (str_next_word(&rest, &word))
        str_to_int(word, 10, &ranked_to);
    while (str_next_word(&rest, &word))
        map_set(run, &removals, word, NULL);

    Buf found = {.run = run};
    FOR_EACH (stored, list) {
        if (stored->goes)
            continue;
        newest = MAX_OF(newest, stored->number);
        unranked += stored->number > ranked_to;
        stored->has_only_removals =
            stored->number > ranked_to
                ? has_only_removals(journal_path(run, state_config(state), stored->number))
                : removals.count && map_has(&removals, str_format(run, "%lld", (long long)stored->number));
        if (stored->has_only_removals)
            buf_printf(&found, " %lld", (long long)stored->number);
    }
    /* A full disk must not stop the dropping of journals. */
    AUTO_ROLLBACK Transaction transaction = {0};
    if (unranked >= UNRANKED_MAX &&
        (state_begin(run, state, STATE_LAZY, &transaction) < 0 ||
         state_set(run, state, RANKED_KEY,
                   text_format(run, "%lld%.*s", (long long)newest, STR_ARG(buf_str(&found)))) < 0 ||
         state_commit(run, &transaction) < 0))
        error_take(run);
    return 0;
}

static Rank rank_of(const RestorePoints *points, const Stored *stored)
{
    if (stored->has_only_removals)
        return RANK_ONLY_REMOVALS;
    bool any = false;
    FOR_EACH (point, points) {
        if (point->stage != RESTORE_UNDONE && point->run == stored->number)
            return RANK_FAVOURED;
        any |= point->stage != RESTORE_UNDONE;
    }
    return any && stored->is_newest ? RANK_FAVOURED : RANK_ORDINARY;
}

static int choose_by_room(Run *run, State *state, StoredList *list)
{
    const Config *config = state_config(state);
    RestorePoints points;
    TRY(restore_points_list(run, state, &points));
    TRY(find_removals(run, state, list));
    FOR_EACH (stored, list)
        stored->rank = rank_of(&points, stored);
    int64_t count = 0, room = keep_newest(list, RANK_FAVOURED, &count, config->journal.max_size);
    room = keep_newest(list, RANK_ORDINARY, &count, room);
    room = keep_newest(list, RANK_ONLY_REMOVALS, &(int64_t){0}, room);
    FOR_EACH (stored, list) {
        bool is_spared =
            stored->is_newest && stored->bin_size <= config->journal.max_size / BIN_SHARE_OF_LIMIT;
        stored->bin_goes = stored->goes || (stored->bin_size > room && !is_spared);
        room -= stored->bin_goes ? 0 : MIN_OF(stored->bin_size, room);
        if (stored->is_newest && stored->bin_goes && !stored->goes)
            log_warning(
                run,
                "a rollback will not be able to restore the files that run %lld removed: their copies "
                "do not fit in journal.max_size",
                (long long)stored->number);
    }
    return 0;
}

static int drop(Run *run, const char *path)
{
    return unlink(path) < 0 ? error_errno(run, errno, "cannot remove '%s'", path) : 0;
}

int journal_prune(Run *run, State *state, int64_t unborn)
{
    const Config *config = state_config(state);
    StoredList list = {0};
    TRY(list_stored(run, config, unborn, &list));
    if (!all_fit(config, &list))
        TRY(choose_by_room(run, state, &list));
    FOR_EACH (stored, &list) {
        /* The bin first: without its journal nothing would find it. */
        if (stored->has_bin && (stored->goes || stored->bin_goes))
            TRY(drop(run, journal_bin_path(run, config, stored->number)));
        if (stored->goes)
            TRY(drop(run, journal_path(run, config, stored->number)));
    }
    return 0;
}
