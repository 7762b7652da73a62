#include "types/cron/listing.h"

#include "base/io.h"
#include "sys/accounts.h"
#include "sys/draft/seen_file.h"
#include "types/cron/crontab.h"
#include "types/generate.h"

#include <fcntl.h>
#include <unistd.h>

#define SPOOLED_SIZE_MAX (64 * MIB)
#define KNOWN_TABLES STR("crontabs")

typedef struct KnownTable {
    CronListing listing;
    SeenFile spool;
    bool is_spooled; /* The listing is the end of the spool, at this version and this count of acts: */
    size_t version, n_acts;
} KnownTable;

/* Only root may name a user, even itself. */
int cron_listing_command(Run *run, const Step *step, const char *user, const char *operand,
                         Command *ret_command)
{
    bool is_own = strcmp(user, accounts_user_name(run, geteuid())) == 0;
    TextList argv = is_own ? ARGV(run, "crontab", operand) : ARGV(run, "crontab", "-u", user, operand);
    return step_tool(run, step, argv, ret_command);
}

/* From Debian 12 on, `crontab -l` spells out a CR and a backspace, and to write that back would change the
 * jobs. The spool has the bytes, below a header that the listing lacks. */
static int undo_escapes(Run *run, const char *user, Str *listing)
{
    if (geteuid() != 0 || !(str_contains(*listing, STR("\\r")) || str_contains(*listing, STR("\\b"))))
        return 0;
    Str spooled = {0}, line;
    TRY(io_read_file_if_exists(run, text_format(run, CRON_SPOOL_PATH "/%s", user), SPOOLED_SIZE_MAX,
                               &spooled));
    for (size_t count = lines_count(spooled), listed = lines_count(*listing); count > listed; count--)
        str_next_line(&spooled, &line);
    Str escaped = str_replace(run, str_replace(run, spooled, STR("\r"), STR("\\r")), STR("\b"), STR("\\b"));
    if (str_equal(escaped, *listing))
        *listing = spooled;
    return 0;
}

static int list(Run *run, const Step *step, const char *user, Str *ret_text)
{
    Command command;
    CommandResult result;
    TRY(cron_listing_command(run, step, user, "-l", &command));
    TRY(command_ask(run, &command, &result));
    if (result.exit_code != 0 && !str_contains(result.output, STR("no crontab for")))
        return spawn_fail(run, &command, &result, NULL);
    *ret_text = result.data;
    return undo_escapes(run, user, ret_text);
}

/* False if it cannot be read, as by anyone but root. */
static bool read_spool(Run *run, const char *user, SeenFile *spool)
{
    AUTO_CLOSE int fd =
        open(text_format(run, CRON_SPOOL_PATH "/%s", user), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && seen_file_read(run, spool, fd, SPOOLED_SIZE_MAX) == 0)
        return true;
    error_take(run);
    return false;
}

int cron_listing_read(Run *run, const Step *step, const char *user, CronListing **ret_listing)
{
    User account;
    int exists = accounts_find_user(run, user, &account);
    TRY(exists);
    if (!exists) {
        *ret_listing = NEW(run, CronListing);
        (*ret_listing)->text = STR("");
        return 0;
    }
    Map *tables = host_table(run, step->host, KNOWN_TABLES);
    KnownTable *known = map_get(tables, str_from(user));
    if (!known)
        map_set(run, tables, str_copy(run, str_from(user)), known = NEW(run, KnownTable));
    bool has_spool = read_spool(run, user, &known->spool);
    if (!has_spool || !known->is_spooled || known->n_acts != step->host->n_acts ||
        known->version != known->spool.version) {
        Str text = {0};
        known->is_spooled = false;
        TRY(list(run, step, user, &text));
        known->listing = (CronListing){.text = text};
        known->is_spooled = has_spool && text.len > 0 && str_ends_with(draft_text(known->spool.draft), text);
        known->version = known->spool.version;
        known->n_acts = step->host->n_acts;
    }
    *ret_listing = &known->listing;
    return 0;
}
