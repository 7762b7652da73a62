#include "base/own_words.h"

#include <ctype.h>
#include <link.h>

/* How many letters around a word must be the agent's too. */
#define CONTEXT_LETTERS_MIN 3

/* The sanitizer puts guards between constants, and these functions read across them. */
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

READS_ALL_CONSTANTS OwnUses own_words_find(Run *run, Str word)
{
    OwnUses uses = {0};
    for (size_t i = 0; i < word.len; i++)
        if (!isalpha((unsigned char)word.ptr[i]) && word.ptr[i] != '_' && word.ptr[i] != ' ')
            return uses;
    Str constants = {0};
    dl_iterate_phdr(find_constants, &constants);
    for (size_t at = 1; at + word.len < constants.len; at++) {
        size_t same = 0;
        while (same < word.len && constants.ptr[at + same] == word.ptr[same])
            same++;
        if (same == word.len)
            vec_push(run, &uses, constants.ptr + at);
    }
    return uses;
}

/* The letters in which the text before and after a word agrees with one of the program's strings. */
READS_ALL_CONSTANTS static size_t agreeing_letters(const char *use, size_t size, Str before, Str after)
{
    size_t letters = 0;
    for (size_t i = 1; i <= before.len && *(use - i) && *(use - i) == before.ptr[before.len - i]; i++)
        letters += isalpha((unsigned char)before.ptr[before.len - i]) != 0;
    for (size_t i = 0; i < after.len && use[size + i] && use[size + i] == after.ptr[i]; i++)
        letters += isalpha((unsigned char)after.ptr[i]) != 0;
    return letters;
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
        if (agreeing_letters(*use, size, before, after) >= CONTEXT_LETTERS_MIN)
            return true;
    return uses->count && names_property(before, str_slice(str_skip(text, at), 0, size), after);
}
