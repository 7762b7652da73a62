/* Every table of the state database, and the way from each released format to the next. The functions give
 * SQLite's result codes, and leave the cause of a failure in the connection. */
#pragma once

#include <sqlite3.h>

/* "MAgt", in the file's header. */
#define SCHEMA_APPLICATION_ID 0x4D416774
/* The format that this agent writes, in `PRAGMA user_version`. */
#define SCHEMA_FORMAT 3
/* In `settings`: a wall time before all the runs in this database, and after those of any that it
 * replaced. */
#define SCHEMA_BEGINNING "beginning"

/* Brings a database of an older format, or an empty one, to SCHEMA_FORMAT, in one transaction. One that
 * another process has migrated meanwhile is left alone. After a failure, close the connection: that undoes it
 * all. */
int schema_migrate(sqlite3 *db);
