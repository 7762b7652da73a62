#include "base/own_words.h"
#include "base/map.h"

#include <ctype.h>
#include <link.h>

/* How many letters a phrase must have beside the word. */
#define CONTEXT_LETTERS_MIN 3
/* A longer constant is help or embedded source, and not a message. */
#define MESSAGE_SIZE_MAX 256

/* The sanitizer puts guards between constants, and the search reads across them. */
#define READS_ALL_CONSTANTS __attribute__((no_sanitize_address))

/* Finds the segment that holds this file's constants, and so those of the whole program. */
static int find_constants(struct dl_phdr_info *object, size_t size, void *ret_constants)
{
    (void)size;
    const char *constant = __func__;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)constant - (object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz) {
            *(Str *)ret_constants = (Str){constant - offset, segment->p_filesz};
            return 1;
        }
    }
    return 0;
}

static size_t count_letters(Str text)
{
    size_t letters = 0;
    for (size_t i = 0; i < text.len; i++)
        letters += isalpha((unsigned char)text.ptr[i]) != 0;
    return letters;
}

/* Moves past the text up to the next printf directive, which it gives, and past that directive. */
static Str take_phrase(Str *format)
{
    Str phrase = *format, rest = {0};
    str_cut(*format, STR("%"), &phrase, &rest);
    while (rest.len > 0 && strchr("-+#0123456789.*hlzj", rest.ptr[0]))
        rest = str_skip(rest, 1);
    *format = str_skip(rest, 1);
    return phrase;
}

static void add_uses(Run *run, Str message, Str word, OwnUses *uses)
{
    while (message.len > 0) {
        Str phrase = take_phrase(&message);
        for (size_t at = 0; at + word.len <= phrase.len; at++)
            if (str_starts_with(str_skip(phrase, at), word) &&
                count_letters(phrase) >= count_letters(word) + CONTEXT_LETTERS_MIN)
                vec_push(
                    run, uses,
                    (OwnUse){.before = str_slice(phrase, 0, at), .after = str_skip(phrase, at + word.len)});
    }
}

READS_ALL_CONSTANTS static OwnUses search_constants(Run *run, Str word)
{
    OwnUses uses = {0};
    Str constants = {0};
    dl_iterate_phdr(find_constants, &constants);
    for (size_t start = 0, end = 0; end < constants.len; end++) {
        if (constants.ptr[end])
            continue;
        Str message = {constants.ptr + start, end - start};
        if (message.len > word.len && message.len <= MESSAGE_SIZE_MAX && str_contains(message, word))
            add_uses(run, message, word, &uses);
        start = end + 1;
    }
    return uses;
}

OwnUses own_words_find(Str word)
{
    /* Only words that the program has anyway are kept. */
    static Run memory;
    static Map found;
    for (size_t i = 0; i < word.len; i++)
        if (!isalpha((unsigned char)word.ptr[i]) && word.ptr[i] != '_' && word.ptr[i] != ' ')
            return (OwnUses){0};
    OwnUses *kept = map_get(&found, word);
    OwnUses uses = kept ? *kept : search_constants(&memory, word);
    if (!kept && uses.count > 0) {
        kept = NEW(&memory, OwnUses);
        *kept = uses;
        map_set(&memory, &found, str_copy(&memory, word), kept);
    }
    return uses;
}

/* As in "User[root]/comment: comment changed". */
static bool names_property(Str before, Str word, Str after)
{
    if (str_starts_with(after, STR(" changed ")) && str_ends_with(before, STR(": "))) {
        before.len -= STR(": ").len;
        return str_ends_with(before, word);
    }
    return str_ends_with(before, STR("]/")) && str_starts_with(after, STR(":"));
}

bool own_words_cover(const OwnUses *uses, Str text, size_t at, size_t size)
{
    Str before = str_slice(text, 0, at), after = str_skip(text, at + size);
    FOR_EACH (use, uses)
        if (str_ends_with(before, use->before) && str_starts_with(after, use->after))
            return true;
    return uses->count && names_property(before, str_slice(str_skip(text, at), 0, size), after);
}
