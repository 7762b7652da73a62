/* Reading a journal, and the recipe at its start. The records' checks are put right first, or no change of a
 * seed would get past them. */
#include "apply/recipe.h"
#include "scratch.h"
#include "state/files/journal.h"
#include "state/files/journal_format.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void repair_checks(char *bytes, size_t size)
{
    RecordHead head;
    for (size_t at = 0; at + sizeof head <= size;) {
        memcpy(&head, bytes + at, sizeof head);
        size_t end = at + sizeof head;
        for (size_t i = 0; i < FIELD_COUNT; i++)
            end += head.field_sizes[i];
        Digest check = digest_of_text(str_slice((Str){bytes, size}, at + sizeof check, end));
        memcpy(bytes + at, &check, sizeof check);
        at = end + MIN_OF(head.content_size, size);
    }
}

static void use_journal(Run *run, const Journal *journal)
{
    Recipe recipe;
    Digest digest;
    recipe_from_text(run, journal->description, &recipe);
    FOR_EACH (entry, &journal->files) {
        const FileHistory *history = entry->value;
        FOR_EACH (change, history)
            if (!file_history_explains(history, &change->after, true) && (change->flags & RECORD_REPLACES))
                abort();
        if (content_digest(run, history->items[0].content, &digest) < 0)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Config config = {.paths.state = scratch_folder()};
    char *bytes = memcpy(NEW_ARRAY(&run, char, size), data, size);
    repair_checks(bytes, size);

    io_make_directories(&run, journal_directory(&run, &config), 0700);
    scratch_write(&run, journal_path(&run, &config, 1), (Str){bytes, size});
    Journal journal;
    if (journal_read(&run, &config, 1, &journal) != 1)
        abort();
    use_journal(&run, &journal);
    return 0;
}
