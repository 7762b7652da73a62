/* The C library searches /etc/passwd line by line, so a step for each of its users takes quadratic time. A
 * long file that is asked often is therefore read once, with the library's own parser, into an index.
 *
 * What must stay true:
 * - The index only ever says what the library would: the file comes first in nsswitch.conf, nothing is merged
 *   into its entries, and the first of two entries wins.
 * - It never says that there is no such account. Other sources may have it, and need not be able to list
 * theirs.
 * - Each answer is checked against the stamps of the file and of nsswitch.conf. */
#include "sys/name_service.h"

#include "base/io.h"
#include "base/map.h"
#include "sys/file_stamp.h"

#include <errno.h>
#include <stdio.h>

#define SETTINGS_FILE "/etc/nsswitch.conf"
/* Below these, an index costs more than it saves. */
#define INDEXED_SIZE_MIN (4 * KIB)
#define SEARCHES_BEFORE_INDEX 8
/* A larger file is left to the library. */
#define INDEXED_SIZE_MAX (64 * MIB)

typedef struct Table {
    const char *database, *path;
    /* Indexes the stream's next entry, and gives its name. NULL at the end. */
    const char *(*add_next)(struct Table *table, FILE *stream, char *room, size_t size);
    Run memory;
    FileStamp file, settings;
    size_t n_searches; /* Since the stamps were taken. */
    Map by_name, by_id;
} Table;

static char *keep(Table *table, const char *text)
{
    return text ? (char *)str_c(&table->memory, str_from(text)) : NULL;
}

static void add_first(Table *table, Map *map, Str key, const void *entry)
{
    if (!map_has(map, key))
        map_set(&table->memory, map, key, entry);
}

static Str id_key(const id_t *id)
{
    return (Str){.ptr = (const char *)id, .len = sizeof *id};
}

static const char *add_user(Table *table, FILE *stream, char *room, size_t size)
{
    struct passwd *entry = NEW(&table->memory, struct passwd), *found;
    if (fgetpwent_r(stream, entry, room, size, &found) != 0)
        return NULL;
    char **texts[] = {&entry->pw_name, &entry->pw_passwd, &entry->pw_gecos, &entry->pw_dir, &entry->pw_shell};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = keep(table, *texts[i]);
    add_first(table, &table->by_name, str_from(entry->pw_name), entry);
    add_first(table, &table->by_id, id_key(&entry->pw_uid), entry);
    return entry->pw_name;
}

static const char *add_group(Table *table, FILE *stream, char *room, size_t size)
{
    struct group *entry = NEW(&table->memory, struct group), *found;
    if (fgetgrent_r(stream, entry, room, size, &found) != 0)
        return NULL;
    size_t count = 0;
    while (entry->gr_mem && entry->gr_mem[count])
        count++;
    char **members = NEW_ARRAY(&table->memory, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        members[i] = keep(table, entry->gr_mem[i]);
    entry->gr_mem = members;
    entry->gr_name = keep(table, entry->gr_name);
    entry->gr_passwd = keep(table, entry->gr_passwd);
    add_first(table, &table->by_name, str_from(entry->gr_name), entry);
    add_first(table, &table->by_id, id_key(&entry->gr_gid), entry);
    return entry->gr_name;
}

static const char *add_shadow(Table *table, FILE *stream, char *room, size_t size)
{
    struct spwd *entry = NEW(&table->memory, struct spwd), *found;
    if (fgetspent_r(stream, entry, room, size, &found) != 0)
        return NULL;
    entry->sp_namp = keep(table, entry->sp_namp);
    entry->sp_pwdp = keep(table, entry->sp_pwdp);
    add_first(table, &table->by_name, str_from(entry->sp_namp), entry);
    return entry->sp_namp;
}

static Table users = {.database = "passwd", .path = "/etc/passwd", .add_next = add_user};
static Table groups = {.database = "group", .path = "/etc/group", .add_next = add_group};
static Table shadows = {.database = "shadow", .path = "/etc/shadow", .add_next = add_shadow};

/* Releases of the library differ in which of two lines counts, and in how strictly they read one. So each
 * line that could be meant must agree. */
bool name_service_files_decide(Str settings, const char *database)
{
    bool is_named = false;
    for (Str line, name, sources, first; str_next_line(&settings, &line);) {
        line = str_trim(line);
        if (!str_equal_fold(str_slice(line, 0, strlen(database)), str_from(database)) ||
            str_starts_with(str_skip(line, strlen(database)), STR("_compat")))
            continue;
        if (!str_cut(line, STR(":"), &name, &sources) || !str_is(name, database) ||
            !str_next_word(&sources, &first) || !(str_is(first, "files") || str_is(first, "compat")) ||
            str_starts_with(str_trim(sources), STR("[")))
            return false;
        is_named = true;
    }
    return is_named;
}

static void drop_index(Table *table)
{
    run_done(&table->memory);
    table->by_name = table->by_id = (Map){0};
}

static void build_index(Table *table)
{
    AUTO_RUN Run scratch = {0};
    Str settings, text;
    if (io_read_file(&scratch, SETTINGS_FILE, MIB, &settings) < 0 ||
        !name_service_files_decide(settings, table->database) ||
        io_read_file(&scratch, table->path, INDEXED_SIZE_MAX, &text) < 0)
        return;
    FILE *stream = fmemopen((void *)text.ptr, text.len, "r");
    if (!stream)
        return;
    /* For the longest line, and a pointer for each member that it could list. */
    size_t longest = 0;
    for (Str line; str_next_line(&text, &line);)
        longest = MAX_OF(longest, line.len);
    size_t size = (longest + KIB) * (1 + sizeof(char *) / 2);
    char *room = NEW_ARRAY(&scratch, char, size);
    const char *name;
    do
        name = table->add_next(table, stream, room, size);
    while (name && *name != '+' && *name != '-');
    fclose(stream);
    /* With such a line, the source `compat` brings in another source's accounts, or hides some. */
    if (name)
        drop_index(table);
}

/* NULL, with errno 0, if the library must be asked. */
static const void *find(Table *table, const Map *index, Str key)
{
    if (!file_stamp_holds(&table->file, table->path) || !file_stamp_holds(&table->settings, SETTINGS_FILE)) {
        drop_index(table);
        table->n_searches = 0;
        table->file = file_stamp_take(table->path);
        table->settings = file_stamp_take(SETTINGS_FILE);
    } else if (++table->n_searches == SEARCHES_BEFORE_INDEX &&
               table->file.status.st_size >= (off_t)INDEXED_SIZE_MIN) {
        build_index(table);
    }
    errno = 0;
    return map_get(index, key);
}

const struct passwd *name_service_user(const char *name)
{
    return find(&users, &users.by_name, str_from(name)) ?: getpwnam(name);
}

const struct passwd *name_service_user_by_id(uid_t uid)
{
    return find(&users, &users.by_id, id_key(&uid)) ?: getpwuid(uid);
}

const struct group *name_service_group(const char *name)
{
    return find(&groups, &groups.by_name, str_from(name)) ?: getgrnam(name);
}

const struct group *name_service_group_by_id(gid_t gid)
{
    return find(&groups, &groups.by_id, id_key(&gid)) ?: getgrgid(gid);
}

const struct spwd *name_service_shadow(const char *name)
{
    return find(&shadows, &shadows.by_name, str_from(name)) ?: getspnam(name);
}
