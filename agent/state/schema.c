/* The schema is the sum of the migrations. A new database goes through all of them, so it cannot differ from
 * one that was migrated. To change the format, add a migration, raise SCHEMA_FORMAT, and store a sample with
 * tests/e2e/stored/record. A migration that was released is never edited.
 *
 * A migration adds, and does not rename or remove what the release before it needs to end a run. Such a run
 * may be under way, since it may be the one that upgrades the agent.
 *
 * Times are wall time in milliseconds, and only for people: what came first is decided by run numbers. The
 * numbers in `state` columns are those of the C enums. */
#include "state/schema.h"
#include "request/origin.h"

/* clang-format off */
static const char format_1[] =
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"

    /* requests/history.c */
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, kind TEXT, state INTEGER, started, finished, classes TEXT,"
    " manifest TEXT, config_uuid TEXT, reason TEXT, hieradata TEXT, request, unchanged, changed, failed,"
    " skipped, boot_id TEXT, steps TEXT);"

    /* requests/queue.c */
    "CREATE TABLE requests (number INTEGER PRIMARY KEY, state INTEGER, config_uuid TEXT, config_dict TEXT,"
    " classes TEXT, personality TEXT, hieradata TEXT, reboot_required, dry_run, transport TEXT,"
    " delivery_id TEXT, context TEXT, accepted, run, reason TEXT, digest BLOB, first_boot TEXT);"
    "CREATE INDEX requests_open ON requests (number) WHERE state < 2;"
    "CREATE INDEX requests_digest ON requests (digest);"
    "CREATE UNIQUE INDEX requests_delivery ON requests (transport, delivery_id) WHERE delivery_id IS NOT NULL;"

    /* requests/owed_classes.c: a row for each class that was ever asked for. */
    "CREATE TABLE demands (class TEXT PRIMARY KEY, state INTEGER, request, since, after_run, hieradata TEXT,"
    " reboot_from TEXT, reason TEXT) WITHOUT ROWID;"

    /* alarm.c */
    "CREATE TABLE alarms (id TEXT PRIMARY KEY, severity TEXT, reason TEXT, raised) WITHOUT ROWID;"
    "CREATE TABLE alarm_events (number INTEGER PRIMARY KEY AUTOINCREMENT, alarm TEXT, message TEXT);"

    /* requests/owed_refreshes.c */
    "CREATE TABLE refreshes (label BLOB PRIMARY KEY) WITHOUT ROWID;";

static const char format_2[] =
    /* A database of format 1 has these tables only if it has had a use for them. */

    /* files/ledger.c */
    "CREATE TABLE IF NOT EXISTS claims (id INTEGER PRIMARY KEY, class TEXT, scope TEXT, step TEXT, label TEXT,"
    " file TEXT, line INTEGER, path TEXT, real_path TEXT, path_flags INTEGER, aspects INTEGER, kind INTEGER,"
    " uid INTEGER, gid INTEGER, mode INTEGER, selector BLOB, digest BLOB);"
    "CREATE INDEX IF NOT EXISTS claims_by_class ON claims (class, scope, step);"
    "CREATE INDEX IF NOT EXISTS claims_by_path ON claims (real_path);"
    "CREATE TABLE IF NOT EXISTS claiming_classes (class TEXT, scope TEXT, fingerprint BLOB, reads BLOB,"
    " PRIMARY KEY (class, scope));"
    "CREATE TABLE IF NOT EXISTS last_changes (real_path TEXT PRIMARY KEY, run INTEGER, request INTEGER,"
    " time_ms INTEGER, kind TEXT, config_uuid TEXT, step TEXT) WITHOUT ROWID;"

    /* requests/outbox.c */
    "CREATE TABLE IF NOT EXISTS outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, transport TEXT NOT NULL,"
    " report TEXT NOT NULL);"

    /* requests/seen.c: a fleet's ordinary requests, and its standing ones. */
    "CREATE TABLE IF NOT EXISTS seen_orders (id TEXT PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE INDEX IF NOT EXISTS seen_orders_by_expiry ON seen_orders (expires);"
    "CREATE TABLE IF NOT EXISTS standing_orders (fleet TEXT NOT NULL, name TEXT NOT NULL, id TEXT NOT NULL,"
    " issued INTEGER NOT NULL, matched INTEGER NOT NULL, rounds INTEGER NOT NULL, state TEXT, reason TEXT,"
    " PRIMARY KEY (fleet, name)) WITHOUT ROWID;"

    /* requests/owed_refreshes.c. `refreshes` has only those of format 1, whose causes are not known. */
    "CREATE TABLE owed_refreshes (cause BLOB, target BLOB, class BLOB, done INTEGER,"
    " PRIMARY KEY (cause, target)) WITHOUT ROWID;"

    /* These hold as data what `hieradata`, and a rollback's `manifest`, say to people. */
    "ALTER TABLE demands ADD COLUMN origin BLOB;"
    "ALTER TABLE runs ADD COLUMN origin BLOB;"
    "ALTER TABLE runs ADD COLUMN undone_run INTEGER;"
    "UPDATE demands SET origin = origin_from_format_1(hieradata);"
    "UPDATE runs SET origin = origin_from_format_1(hieradata) WHERE hieradata IS NOT NULL;"
    "UPDATE runs SET undone_run = CAST(substr(manifest, length('run ') + 1) AS INTEGER) WHERE kind = 'rollback';";
/* clang-format on */

/* By the format that each starts from. */
static const char *const migrations[] = {format_1, format_2};
_Static_assert(COUNT_OF(migrations) == SCHEMA_FORMAT, "each format has the migration that leads to it");

static void convert_origin(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
    AUTO_RUN Run run = {0};
    Str text = str_from((const char *)sqlite3_value_text(arguments[0]));
    Str packed = origin_pack(&run, origin_from_format_1(&run, text));
    sqlite3_result_blob64(context, packed.ptr, packed.len, SQLITE_TRANSIENT);
}

static int take_format(void *format, UNUSED int count, char **values, UNUSED char **names)
{
    return !str_to_int(str_from(values[0]), 10, format);
}

int schema_migrate(sqlite3 *db)
{
    int64_t format = 0;
    int code =
        sqlite3_create_function(db, "origin_from_format_1", 1, SQLITE_UTF8, NULL, convert_origin, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(db, "BEGIN IMMEDIATE; PRAGMA user_version", take_format, &format, NULL);
    for (; code == SQLITE_OK && format >= 0 && format < SCHEMA_FORMAT; format++) {
        AUTO_RUN Run run = {0};
        const char *script = text_format(&run, "%s PRAGMA application_id = %d; PRAGMA user_version = %d;",
                                         migrations[format], SCHEMA_APPLICATION_ID, (int)format + 1);
        code = sqlite3_exec(db, script, NULL, NULL, NULL);
    }
    return code == SQLITE_OK ? sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) : code;
}
