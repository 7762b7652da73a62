/* Reading a journal, and the recipe at its start. The records' checks are put right first, or no change of a
 * seed would get past them. */
#include "apply/undo/recipe.h"
#include "base/io.h"
#include "state/journal_format.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static void use_journal(Run *run, const Config *config, const Journal *journal)
{
    Recipe recipe;
    Digest digest;
    recipe_from_text(run, config, journal->description, &recipe);
    FOR_EACH (entry, &journal->files) {
        const FileHistory *history = entry->value;
        FOR_EACH (change, history)
            if (!history_explains(history, &change->after, true) && (change->flags & RECORD_REPLACES))
                abort();
        if (content_digest(run, history->items[0].content, &digest) < 0)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    char folder[] = "/tmp/fuzz-journal-XXXXXX";
    Config config = {.paths.state = mkdtemp(folder)};
    char *bytes = memcpy(NEW_ARRAY(&run, char, size), data, size);
    repair_checks(bytes, size);

    const char *path = journal_path(&run, &config, 1);
    io_make_directories(&run, journal_directory(&run, &config), 0700);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    Journal journal;
    if (io_write_all(&run, fd, (Str){bytes, size}) < 0 || journal_read(&run, &config, 1, &journal) != 1)
        abort();
    use_journal(&run, &config, &journal);
    unlink(path);
    rmdir(journal_directory(&run, &config));
    rmdir(folder);
    return 0;
}
