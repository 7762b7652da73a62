#include "state/cells.h"
#include "base/log.h"
#include "base/utf8.h"
#include "state/requests/history.h"

/* Times are wall time in milliseconds, and only for people: what came first is decided by run numbers.
 * The numbers in `state` columns are those of the C enums. */
const char state_core_schema[] =
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"

    "CREATE TABLE runs (number INTEGER PRIMARY KEY, kind TEXT, state INTEGER, started, finished, classes "
    "TEXT,"
    " manifest TEXT, config_uuid TEXT, reason TEXT, hieradata TEXT, request, unchanged, changed, failed,"
    " skipped, boot_id TEXT, steps TEXT);"

    "CREATE TABLE requests (number INTEGER PRIMARY KEY, state INTEGER, config_uuid TEXT, config_dict TEXT,"
    " classes TEXT, personality TEXT, hieradata TEXT, reboot_required, dry_run, transport TEXT,"
    " delivery_id TEXT, context TEXT, accepted, run, reason TEXT, digest BLOB, first_boot TEXT);"
    "CREATE INDEX requests_open ON requests (number) WHERE state < 2;"
    "CREATE INDEX requests_digest ON requests (digest);"
    "CREATE UNIQUE INDEX requests_delivery ON requests (transport, delivery_id) WHERE delivery_id IS NOT "
    "NULL;"

    /* One row for each class that was ever asked for. A run counts if its number is above after_run. */
    "CREATE TABLE demands (class TEXT PRIMARY KEY, state INTEGER, request, since, after_run, hieradata TEXT,"
    " reboot_from TEXT, reason TEXT) WITHOUT ROWID;"

    "CREATE TABLE alarms (id TEXT PRIMARY KEY, severity TEXT, reason TEXT, raised) WITHOUT ROWID;"
    "CREATE TABLE alarm_events (number INTEGER PRIMARY KEY AUTOINCREMENT, alarm TEXT, message TEXT);"

    "CREATE TABLE refreshes (label BLOB PRIMARY KEY) WITHOUT ROWID;";

Str tables_join(Run *run, const StrList *names)
{
    return str_join(run, names, STR("\n"));
}

StrList tables_split(Run *run, Str cell)
{
    StrList names = str_split(run, cell, STR("\n"));
    FOR_EACH (name, &names)
        *name = str_copy(run, *name);
    return names;
}

const char *tables_free_text(Run *run, Str text)
{
    if (text.len == 0)
        return NULL;
    /* Masked before it is cut, or the start of a secret could be left. */
    text = log_clean(run, text);
    if (text.len <= HISTORY_REASON_SIZE_MAX)
        return text.ptr;
    Str start = str_slice(text, 0, HISTORY_REASON_SIZE_MAX - sizeof "...");
    while (!utf8_is_valid(start))
        start.len--;
    return str_concat(run, start, STR("...")).ptr;
}
