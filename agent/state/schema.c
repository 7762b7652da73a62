/* `tables` is the present format. A migration changes what an older format has otherwise, and `tables` then
 * adds what it lacks. To change the format, change `tables`, add a migration, raise SCHEMA_FORMAT, and store
 * a sample with tests/e2e/stored/record.
 *
 * A run of the release before must still be able to end, and to roll itself back: it may be the one that
 * upgrades the agent. So nothing that it uses is renamed or removed, and a table that it fills by position
 * gets no new column.
 *
 * requests/history.c adds an index once the history is long. Nothing else depends on it.
 *
 * Times are wall time in milliseconds, and only for people: what came first is decided by run numbers. The
 * numbers in `state` columns are those of the C enums. */
#include "state/schema.h"
#include "base/clock.h"
#include "request/origin.h"

/* clang-format off */
static const char tables[] =
    "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"

    /* requests/history.c. `hieradata`, and a rollback's `manifest`, are for people. */
    "CREATE TABLE IF NOT EXISTS runs (number INTEGER PRIMARY KEY, kind TEXT, state INTEGER, started, finished, classes TEXT,"
    " manifest TEXT, config_uuid TEXT, reason TEXT, hieradata TEXT, request, unchanged, changed, failed,"
    " skipped, boot_id TEXT, steps TEXT, origin BLOB, undone_run INTEGER, inputs TEXT, log_loss TEXT,"
    " signer TEXT, site TEXT);"

    /* requests/queue.c */
    "CREATE TABLE IF NOT EXISTS requests (number INTEGER PRIMARY KEY, state INTEGER, config_uuid TEXT, config_dict TEXT,"
    " classes TEXT, personality TEXT, hieradata TEXT, reboot_required, dry_run, transport TEXT,"
    " delivery_id TEXT, context TEXT, accepted, run, reason TEXT, digest BLOB, first_boot TEXT);"
    "CREATE INDEX IF NOT EXISTS requests_open ON requests (number) WHERE state < 2;"
    "CREATE INDEX IF NOT EXISTS requests_digest ON requests (digest);"
    "CREATE UNIQUE INDEX IF NOT EXISTS requests_delivery ON requests (transport, delivery_id) WHERE delivery_id IS NOT NULL;"
    "CREATE TABLE IF NOT EXISTS request_terms (number INTEGER PRIMARY KEY, purpose INTEGER, signer TEXT, asker TEXT,"
    " site TEXT, plan TEXT, keeps_plan INTEGER, undoes TEXT, force INTEGER);"

    /* requests/inbox.c */
    "CREATE TABLE IF NOT EXISTS inbox (number INTEGER PRIMARY KEY AUTOINCREMENT, fleet TEXT NOT NULL, id TEXT NOT NULL,"
    " asker TEXT NOT NULL, round INTEGER NOT NULL, envelope TEXT NOT NULL);"

    /* requests/demands.c: in the first two, a row for each class that was ever asked for. */
    "CREATE TABLE IF NOT EXISTS demands (class TEXT PRIMARY KEY, state INTEGER, request, since, after_run, hieradata TEXT,"
    " reboot_from TEXT, reason TEXT) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS placements (class TEXT PRIMARY KEY, hieradata TEXT, origin BLOB, asked TEXT,"
    " source TEXT, after_request, doubted_by, may_be_purged, ready_boot TEXT, disturbed_boot TEXT,"
    " inputs TEXT,"
    " input_list TEXT, in_place, shapes BLOB, entry_shapes BLOB);"
    "CREATE TABLE IF NOT EXISTS input_lists (name TEXT PRIMARY KEY, settings TEXT, list BLOB);"
    "CREATE TABLE IF NOT EXISTS earlier_demands (class TEXT, covered_by INTEGER, is_past INTEGER, state INTEGER,"
    " request, since, after_run, reboot_from TEXT, reason TEXT, origin BLOB, asked TEXT, source TEXT, after_request,"
    " doubted_by, may_be_purged, ready_boot TEXT, disturbed_boot TEXT, inputs TEXT, input_list TEXT, in_place,"
    " shapes BLOB, entry_shapes BLOB, PRIMARY KEY (class, covered_by));"

    /* requests/restore_points.c */
    "CREATE TABLE IF NOT EXISTS restore_points (request INTEGER PRIMARY KEY, id TEXT, asker TEXT, config_uuid TEXT,"
    " classes TEXT, stage INTEGER, covers_target INTEGER, earlier_target TEXT, site TEXT, earlier_site TEXT,"
    " settled TEXT, run INTEGER, has_changed INTEGER, earlier_applied TEXT, newcomers TEXT);"

    /* alarm.c */
    "CREATE TABLE IF NOT EXISTS alarms (id TEXT PRIMARY KEY, severity TEXT, reason TEXT, raised) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS alarm_events (number INTEGER PRIMARY KEY AUTOINCREMENT, alarm TEXT, message TEXT);"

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

    /* files/repairs.c */
    "CREATE TABLE IF NOT EXISTS class_runs (class TEXT PRIMARY KEY, asked TEXT, source TEXT, origin BLOB) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS repairs (class TEXT, real_path TEXT, since INTEGER, count INTEGER, stopped INTEGER,"
    " PRIMARY KEY (class, real_path)) WITHOUT ROWID;"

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
    "CREATE TABLE IF NOT EXISTS refreshes (label BLOB PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS owed_refreshes (cause BLOB, target BLOB, class BLOB, done INTEGER,"
    " PRIMARY KEY (cause, target)) WITHOUT ROWID;";

static const char from_format_1[] =
    "ALTER TABLE runs ADD COLUMN origin BLOB;"
    "ALTER TABLE runs ADD COLUMN undone_run INTEGER;"
    "ALTER TABLE runs ADD COLUMN inputs TEXT;"
    "ALTER TABLE runs ADD COLUMN log_loss TEXT;"
    "UPDATE runs SET origin = origin_from_format_1(hieradata) WHERE hieradata IS NOT NULL;"
    "UPDATE runs SET undone_run = CAST(substr(manifest, length('run ') + 1) AS INTEGER) WHERE kind = 'rollback';"
    "INSERT INTO settings SELECT '" SCHEMA_BEGINNING "', ifnull(min(started), 0) FROM runs;";

static const char from_format_2[] =
    "ALTER TABLE runs ADD COLUMN signer TEXT;"
    "ALTER TABLE runs ADD COLUMN site TEXT;";
/* clang-format on */

/* The first starts from format 1. */
static const char *const migrations[] = {from_format_1, from_format_2};
_Static_assert(COUNT_OF(migrations) == SCHEMA_FORMAT - 1, "each older format has its migration");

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

static int bring_up_to_date(sqlite3 *db, int64_t format)
{
    AUTO_RUN Run run = {0};
    int code = SQLITE_OK;
    for (int64_t from = format; code == SQLITE_OK && from > 0 && from < SCHEMA_FORMAT; from++)
        code = sqlite3_exec(db, migrations[from - 1], NULL, NULL, NULL);
    const char *rest = text_format(&run,
                                   "%s INSERT OR IGNORE INTO settings VALUES ('" SCHEMA_BEGINNING "', %lld);"
                                   "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                                   tables, (long long)clock_wall_ms(), SCHEMA_APPLICATION_ID, SCHEMA_FORMAT);
    return code == SQLITE_OK ? sqlite3_exec(db, rest, NULL, NULL, NULL) : code;
}

int schema_migrate(sqlite3 *db)
{
    int64_t format = 0;
    int code =
        sqlite3_create_function(db, "origin_from_format_1", 1, SQLITE_UTF8, NULL, convert_origin, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(db, "BEGIN IMMEDIATE; PRAGMA user_version", take_format, &format, NULL);
    if (code == SQLITE_OK && format < SCHEMA_FORMAT)
        code = bring_up_to_date(db, format);
    return code == SQLITE_OK ? sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) : code;
}
