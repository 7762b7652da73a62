#include "sys/mode.h"

#include <string.h>
#include <sys/stat.h>

#define OCTAL_DIGITS_MAX 4

/* The three classes of user, by the position of their bits. */
typedef struct UserClass {
    char letter;
    unsigned shift;
    mode_t set_id; /* What `s` means for it. */
} UserClass;

static const UserClass user_classes[] = {{'u', 6, S_ISUID}, {'g', 3, S_ISGID}, {'o', 0, S_ISVTX}};

/* How many bytes at the start of the text are among `set`. */
static size_t span(Str text, const char *set)
{
    size_t count = 0;
    while (count < text.len && text.ptr[count] && strchr(set, text.ptr[count]))
        count++;
    return count;
}

bool mode_is_octal(Str text)
{
    size_t most = OCTAL_DIGITS_MAX + (str_starts_with(text, STR("0")) ? 1 : 0);
    return text.len > 0 && text.len <= most && span(text, "01234567") == text.len;
}

/* What is wrong with a clause such as "ug+rw"; NULL if nothing is. */
static const char *clause_fault(Str clause)
{
    Str actions = str_skip(clause, span(clause, "ugoa"));
    if (span(actions, "-+=") == 0)
        return "expected octal digits such as '0644', or clauses such as 'u=rw,go=r'";
    if (span(actions, "-+=rwxXstugo") != actions.len)
        return "a permission is one of r, w, x, X, s, t, u, g and o";
    char action = 0;
    for (size_t i = 0; i < actions.len; i++) {
        if (strchr("-+=", actions.ptr[i]))
            action = actions.ptr[i];
        else if (actions.ptr[i] == 'X' && action == '-')
            return "X can be given but not taken away";
    }
    return NULL;
}

int mode_check(Run *run, Str text)
{
    if (mode_is_octal(text))
        return 0;
    const char *fault = NULL;
    if (text.len > 0 && span(text, "0123456789") == text.len)
        fault = "expected at most four digits, each from 0 to 7";
    Str clause, rest = text;
    for (bool more = true; more && !fault;) {
        more = str_cut(rest, STR(","), &clause, &rest);
        fault = clause_fault(clause);
    }
    return fault ? error_set(run, NO_POS, "invalid mode '%.*s': %s", STR_ARG(text), fault) : 0;
}

/* The bits that one letter stands for. `start` is the mode before this clause. */
static mode_t letter_bits(char letter, const UserClass *who, mode_t start, bool searchable)
{
    for (size_t i = 0; i < COUNT_OF(user_classes); i++)
        if (letter == user_classes[i].letter)
            return (start >> user_classes[i].shift & 7) << who->shift;
    switch (letter) {
    case 'r':
        return 4U << who->shift;
    case 'w':
        return 2U << who->shift;
    case 'x':
        return 1U << who->shift;
    case 'X':
        return searchable ? 1U << who->shift : 0;
    case 's':
        return who->set_id;
    default:
        return S_ISVTX;
    }
}

/* Puppet's rules, which differ from chmod's: no umask applies, and `=` leaves the special bits. */
static mode_t clause_apply(Str clause, mode_t start, bool searchable)
{
    Str classes = str_slice(clause, 0, span(clause, "ugoa"));
    mode_t mode = start;
    for (const UserClass *who = user_classes; who < user_classes + COUNT_OF(user_classes); who++) {
        if (classes.len > 0 && !str_contains(classes, STR("a")) &&
            !str_contains(classes, (Str){&who->letter, 1}))
            continue;
        bool removing = false;
        for (size_t i = classes.len; i < clause.len; i++) {
            char letter = clause.ptr[i];
            if (letter == '=')
                mode &= ~(7U << who->shift);
            if (strchr("-+=", letter))
                removing = letter == '-';
            else if (removing)
                mode &= ~letter_bits(letter, who, start, searchable);
            else
                mode |= letter_bits(letter, who, start, searchable);
        }
    }
    return mode;
}

mode_t mode_apply(Str text, mode_t current, bool is_directory)
{
    int64_t number;
    if (mode_is_octal(text) && str_to_int(text, 8, &number))
        return (mode_t)(is_directory ? number | (number & 0444) >> 2 : number);

    bool searchable = is_directory || (current & 0111) != 0;
    mode_t mode = current & MODE_BITS;
    Str clause;
    for (bool more = true; more;) {
        more = str_cut(text, STR(","), &clause, &text);
        mode = clause_apply(clause, mode, searchable);
    }
    return mode;
}

const char *mode_text(Run *run, mode_t mode)
{
    return text_format(run, "%04o", mode & MODE_BITS);
}
