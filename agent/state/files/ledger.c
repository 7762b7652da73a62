#include "state/files/ledger.h"

#include "base/buf.h"
#include "base/map.h"

#include <string.h>

#define RUN_KEY "ledger_run"

static const Str field_end = {"", 1};

static void add_field(Buf *buf, const char *text)
{
    buf_add(buf, (Str){text, strlen(text) + 1});
}

/* The key, file and line of each, with a NUL after each field. */
static Str pack_reads(Run *run, const LedgerReads *reads)
{
    Buf packed = {.run = run};
    FOR_EACH (read, reads) {
        add_field(&packed, read->key);
        add_field(&packed, read->file);
        buf_printf(&packed, "%lld%c", (long long)read->line, 0);
    }
    return buf_str(&packed);
}

/* Of all that is stored of a class, so that an unchanged one costs one look-up. */
static Digest fingerprint_of(Run *run, const LedgerClass *class, Str reads)
{
    Digest digest = digest_of_text(reads);
    Buf buf = {.run = run};
    FOR_EACH (stored, &class->claims) {
        const Claim *claim = &stored->claim;
        const int64_t numbers[] = {stored->line,    claim->path_flags, claim->aspects,  claim->kind,
                                   claim->meta.uid, claim->meta.gid,   claim->meta.mode};
        add_field(&buf, stored->step);
        add_field(&buf, stored->file);
        add_field(&buf, claim->path);
        add_field(&buf, claim->real_path);
        buf_add(&buf, (Str){(const char *)numbers, sizeof numbers});
        buf_add(&buf, digest_bytes(&claim->digest));
        buf_add(&buf, claim->selector);
        if (buf.len >= 4 * KIB || stored == &class->claims.items[class->claims.count - 1]) {
            buf_add(&buf, digest_bytes(&digest));
            digest = digest_of_text(buf_str(&buf));
            buf.len = 0;
        }
    }
    return digest;
}

static int insert_claim(Run *run, State *state, const LedgerClass *class, const LedgerClaim *stored)
{
    const Claim *claim = &stored->claim;
    return state_execute(
        run, state, "INSERT INTO claims VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        SQL_TEXT(class->name), SQL_TEXT(class->scope), SQL_TEXT(stored->step), SQL_TEXT(stored->label),
        SQL_TEXT(stored->file), SQL_INT(stored->line), SQL_TEXT(claim->path), SQL_TEXT(claim->real_path),
        SQL_INT(claim->path_flags), SQL_INT(claim->aspects), SQL_INT(claim->kind), SQL_INT(claim->meta.uid),
        SQL_INT(claim->meta.gid), SQL_INT(claim->meta.mode), SQL_BLOB(claim->selector),
        SQL_BLOB(digest_bytes(&claim->digest)));
}

/* 1 if the class has a stored claim on a path that it no longer claims. */
static int gives_up_path(Run *run, State *state, const LedgerClass *class)
{
    Rows rows;
    Map claimed = {0};
    TRY(state_query(run, state, &rows, "SELECT real_path FROM claims WHERE class = ? AND scope = ?",
                    SQL_TEXT(class->name), SQL_TEXT(class->scope)));
    FOR_EACH (stored, &class->claims)
        map_set(run, &claimed, str_from(stored->claim.real_path), NULL);
    FOR_EACH (row, &rows)
        if (!map_has(&claimed, (*row)->text))
            return 1;
    return 0;
}

int ledger_store_class(Run *run, State *state, const LedgerClass *class)
{
    Cell name = SQL_TEXT(class->name), scope = SQL_TEXT(class->scope);
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row,
                        "SELECT fingerprint FROM claiming_classes WHERE class = ? AND scope = ?", name,
                        scope));
    if (!row && class->claims.count == 0)
        return 0;
    Str reads = pack_reads(run, &class->reads);
    Digest fingerprint = fingerprint_of(run, class, reads);
    if (row && str_equal(row[0].text, digest_bytes(&fingerprint)))
        return 0;

    int gives_up = row ? gives_up_path(run, state, class) : 0;
    TRY(gives_up);
    if (class->whole)
        TRY(state_execute(run, state, "DELETE FROM claims WHERE class = ? AND scope = ?", name, scope));
    for (size_t i = 0; !class->whole && i < class->steps.count; i++)
        TRY(state_execute(run, state, "DELETE FROM claims WHERE class = ? AND scope = ? AND step = ?", name,
                          scope, SQL_TEXT(class->steps.items[i])));
    FOR_EACH (claim, &class->claims)
        TRY(insert_claim(run, state, class, claim));
    TRY(state_execute(run, state, "INSERT OR REPLACE INTO claiming_classes VALUES (?, ?, ?, ?)", name, scope,
                      SQL_BLOB(class->whole ? digest_bytes(&fingerprint) : STR("")), SQL_BLOB(reads)));
    return gives_up;
}

int ledger_rebase(Run *run, State *state, const LedgerClaim *stored, const Claim *observed)
{
    unsigned aspects = observed->aspects;
    if (observed->selector.len == 0 && observed->kind == FILE_ABSENT && !(aspects & CLAIM_OPTIONAL))
        aspects |= CLAIM_KIND;
    TRY(state_execute(
        run, state,
        "UPDATE claims SET aspects = ?, kind = ?, uid = ?, gid = ?, mode = ?, digest = ? WHERE id = ?",
        SQL_INT(aspects), SQL_INT(observed->kind), SQL_INT(observed->meta.uid), SQL_INT(observed->meta.gid),
        SQL_INT(observed->meta.mode), SQL_BLOB(digest_bytes(&observed->digest)), SQL_INT(stored->id)));
    return state_execute(run, state,
                         "UPDATE claiming_classes SET fingerprint = NULL WHERE class = ? AND scope = ?",
                         SQL_TEXT(stored->class_name), SQL_TEXT(stored->scope));
}

int ledger_note_change(Run *run, State *state, const char *real_path, const LastChange *change)
{
    return state_execute(run, state, "INSERT OR REPLACE INTO last_changes VALUES (?, ?, ?, ?, ?, ?, ?)",
                         SQL_TEXT(real_path), SQL_INT(change->run), SQL_INT(change->request),
                         SQL_INT(change->time_ms), SQL_TEXT(run_kind_name(change->kind)),
                         SQL_TEXT(change->config_uuid), SQL_TEXT(change->step));
}

int ledger_sweep(Run *run, State *state)
{
    return state_execute(run, state,
                         "DELETE FROM last_changes WHERE real_path NOT IN (SELECT real_path FROM claims)");
}

int ledger_forget(Run *run, State *state, const char *class_or_path)
{
    Cell name = SQL_TEXT(class_or_path);
    TRY(state_execute(run, state,
                      "UPDATE claiming_classes SET fingerprint = NULL WHERE class IN"
                      " (SELECT class FROM claims WHERE ?1 IN (class, path, real_path))",
                      name));
    int count = state_execute(run, state, "DELETE FROM claims WHERE ?1 IN (class, path, real_path)", name);
    TRY(count);
    TRY(ledger_sweep(run, state));
    return count;
}

/* '0' is the character after '/'. */
#define BELOW "real_path > ?1 || '/' AND real_path < ?1 || '0'"

int ledger_forget_below(Run *run, State *state, const char *real_path)
{
    TRY(state_execute(run, state,
                      "UPDATE claiming_classes SET fingerprint = NULL WHERE class IN"
                      " (SELECT class FROM claims WHERE " BELOW ")",
                      SQL_TEXT(real_path)));
    TRY(state_execute(run, state, "DELETE FROM last_changes WHERE " BELOW, SQL_TEXT(real_path)));
    return state_execute(run, state, "DELETE FROM claims WHERE " BELOW, SQL_TEXT(real_path));
}

static LedgerClaims claims_from_rows(Run *run, const Rows *rows)
{
    LedgerClaims claims = {.items = NEW_ARRAY(run, LedgerClaim, rows->count), .capacity = rows->count};
    FOR_EACH (item, rows) {
        const Cell *row = *item;
        LedgerClaim *stored = &claims.items[claims.count++];
        *stored = (LedgerClaim){.id = row[0].integer,
                                .class_name = row[1].text.ptr,
                                .scope = row[2].text.ptr,
                                .step = row[3].text.ptr,
                                .label = row[4].text.ptr,
                                .file = row[5].text.ptr,
                                .line = row[6].integer};
        stored->claim =
            (Claim){.path = row[7].text.ptr,
                    .real_path = row[8].text.ptr,
                    .path_flags = (unsigned)row[9].integer,
                    .aspects = (unsigned)row[10].integer,
                    .kind = (FileKind)MIN_OF((uint64_t)row[11].integer, FILE_DEVICE),
                    .meta = {(uid_t)row[12].integer, (gid_t)row[13].integer, (mode_t)row[14].integer},
                    .selector = row[15].text};
        if (row[16].text.len == sizeof(Digest))
            memcpy(&stored->claim.digest, row[16].text.ptr, sizeof(Digest));
    }
    return claims;
}

int ledger_has_at_most(Run *run, State *state, int64_t count)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, "SELECT 1 FROM claims LIMIT 1 OFFSET ?", SQL_INT(count));
    return found < 0 ? -1 : !found;
}

int ledger_all_claims(Run *run, State *state, LedgerClaims *ret_claims)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT * FROM claims ORDER BY real_path, id"));
    *ret_claims = claims_from_rows(run, &rows);
    return 0;
}

int ledger_claims_on(Run *run, State *state, const char *real_path, LedgerClaims *ret_claims)
{
    Rows rows;
    TRY(state_query(run, state, &rows, "SELECT * FROM claims WHERE real_path = ?", SQL_TEXT(real_path)));
    *ret_claims = claims_from_rows(run, &rows);
    return 0;
}

int ledger_claims_naming(Run *run, State *state, const char *path, const char *real_path,
                         LedgerClaims *ret_claims)
{
    Rows rows;
    TRY(state_query(run, state, &rows,
                    "SELECT * FROM claims WHERE path = ? OR real_path = ? ORDER BY id DESC", SQL_TEXT(path),
                    SQL_TEXT(real_path)));
    *ret_claims = claims_from_rows(run, &rows);
    return 0;
}

int ledger_reads(Run *run, State *state, const LedgerClaim *claim, LedgerReads *ret_reads)
{
    const Cell *row = NULL;
    TRY(state_query_row(run, state, &row, "SELECT reads FROM claiming_classes WHERE class = ? AND scope = ?",
                        SQL_TEXT(claim->class_name), SQL_TEXT(claim->scope)));
    LedgerReads reads = {0};
    Str rest = row ? row[0].text : (Str){0}, key, file, line;
    while (str_cut(rest, field_end, &key, &rest) && str_cut(rest, field_end, &file, &rest) &&
           str_cut(rest, field_end, &line, &rest)) {
        LedgerRead read = {.key = key.ptr, .file = file.ptr};
        str_to_int(line, 10, &read.line);
        vec_push(run, &reads, read);
    }
    *ret_reads = reads;
    return 0;
}

int ledger_last_change(Run *run, State *state, const char *real_path, LastChange *ret_change)
{
    const Cell *row;
    int found = state_query_row(run, state, &row, "SELECT * FROM last_changes WHERE real_path = ?",
                                SQL_TEXT(real_path));
    if (found > 0)
        *ret_change = (LastChange){.run = row[1].integer,
                                   .request = row[2].integer,
                                   .time_ms = row[3].integer,
                                   .kind = run_kind_from_name(row[4].text),
                                   .config_uuid = row[5].text.ptr,
                                   .step = row[6].text.ptr};
    return found;
}

int ledger_get_run(Run *run, State *state, int64_t *ret_number)
{
    const char *text;
    TRY(state_get(run, state, RUN_KEY, &text));
    if (!str_to_int(str_from(text), 10, ret_number))
        *ret_number = 0;
    return 0;
}

int ledger_set_run(Run *run, State *state, int64_t number)
{
    return state_set(run, state, RUN_KEY, text_format(run, "%lld", (long long)number));
}
