#include "types/mount/fstab.h"

#include "base/buf.h"
#include "base/io.h"
#include "base/path.h"

#include <ctype.h>

#define ESCAPE_SIZE 4 /* "\040" */

Str fstab_unescape(Run *run, Str text)
{
    if (!str_contains(text, STR("\\")))
        return text;
    Buf out = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        int64_t code;
        if (text.ptr[i] == '\\' && i + ESCAPE_SIZE <= text.len && isdigit((unsigned char)text.ptr[i + 1]) &&
            str_to_int(str_slice(text, i + 1, i + ESCAPE_SIZE), 8, &code) && code <= UINT8_MAX) {
            buf_add_char(&out, (char)code);
            i += ESCAPE_SIZE - 1;
        } else {
            buf_add_char(&out, text.ptr[i]);
        }
    }
    return buf_str(&out);
}

static Str without_last_slashes(Str name)
{
    while (name.len > 1 && str_ends_with(name, STR("/")))
        name.len--;
    return name;
}

Str fstab_canonical_name(Run *run, Str name)
{
    name = fstab_unescape(run, name);
    return path_is_absolute(name) ? path_normalize(run, name) : without_last_slashes(name);
}

bool fstab_parse(Run *run, Str line, FstabEntry *ret_entry)
{
    FstabEntry entry = {
        {[FSTAB_OPTIONS] = STR("defaults"), [FSTAB_DUMP] = STR("0"), [FSTAB_PASS] = STR("0")}};
    size_t count = 0;
    for (Str word; count < FSTAB_FIELDS; count++) {
        /* The first field and the optional numbers are the only places where mount(8) takes a comment. */
        bool is_comment = str_starts_with(str_trim(line), STR("#")) && (count == 0 || count > FSTAB_OPTIONS);
        if (is_comment || !str_next_word(&line, &word))
            break;
        entry.fields[count] = fstab_unescape(run, word);
    }
    if (count <= FSTAB_NAME)
        return false;
    entry.fields[FSTAB_NAME] = without_last_slashes(entry.fields[FSTAB_NAME]);
    entry.rest = str_trim(line);
    *ret_entry = entry;
    return true;
}

int fstab_read(Run *run, const char *path, FstabEntryList *ret_entries)
{
    Str rest;
    TRY(io_read_file(run, path, FSTAB_SIZE_MAX, &rest));
    *ret_entries = (FstabEntryList){0};
    FstabEntry entry;
    for (Str line; str_next_line(&rest, &line);)
        if (fstab_parse(run, line, &entry))
            vec_push(run, ret_entries, entry);
    return 0;
}

Str fstab_format(Run *run, const FstabEntry *entry)
{
    Buf out = {.run = run};
    for (size_t field = 0; field < FSTAB_FIELDS; field++) {
        Str text = entry->fields[field].len ? entry->fields[field] : STR("auto");
        if (field > 0)
            buf_add_char(&out, '\t');
        for (size_t i = 0; i < text.len; i++) {
            unsigned char c = (unsigned char)text.ptr[i];
            if (c <= ' ' || c == '\\' || (c == '#' && field == FSTAB_DEVICE && i == 0) ||
                (c == '#' && field > FSTAB_OPTIONS))
                buf_printf(&out, "\\%03o", c);
            else
                buf_add_char(&out, (char)c);
        }
    }
    if (entry->rest.len) {
        buf_add_char(&out, '\t');
        buf_add(&out, entry->rest);
    }
    return buf_str(&out);
}
