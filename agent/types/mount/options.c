#include "types/mount/options.h"

/* An atime mode is turned off by choosing another. */
static const struct {
    MountFlag flag;
    const char *on, *off;
} flag_words[] = {
    {FLAG_READ_ONLY, "ro", "rw"},
    {FLAG_NOSUID, "nosuid", "suid"},
    {FLAG_NODEV, "nodev", "dev"},
    {FLAG_NOEXEC, "noexec", "exec"},
    {FLAG_NOSYMFOLLOW, "nosymfollow", "symfollow"},
    {FLAG_NODIRATIME, "nodiratime", "diratime"},
    {FLAG_NOATIME, "noatime", "atime"},
    {FLAG_RELATIME, "relatime", NULL},
    {FLAG_STRICTATIME, "strictatime", NULL},
    {FLAG_SYNC, "sync", "async"},
    {FLAG_LAZYTIME, "lazytime", "nolazytime"},
};

StrList options_split(Run *run, Str options)
{
    StrList list = {0};
    bool is_quoted = false;
    for (size_t start = 0, i = 0; i <= options.len; i++) {
        if (i < options.len && options.ptr[i] == '"')
            is_quoted = !is_quoted;
        if (i < options.len && (is_quoted || options.ptr[i] != ','))
            continue;
        if (i > start)
            vec_push(run, &list, str_slice(options, start, i));
        start = i + 1;
    }
    return list;
}

bool options_have(Run *run, Str options, const char *option)
{
    StrList list = options_split(run, options);
    return str_list_has(&list, str_from(option));
}

Str options_value(Run *run, Str options, const char *name)
{
    Str found = STR(""), key, value;
    StrList list = options_split(run, options);
    FOR_EACH (option, &list)
        if (str_cut(*option, STR("="), &key, &value) && str_is(key, name))
            found = value;
    return str_replace(run, found, STR("\""), STR(""));
}

bool word_is_among(Str word, const char *words)
{
    for (Str rest = str_from(words), each; rest.len;) {
        str_cut(rest, STR(","), &each, &rest);
        if (str_equal(each, word))
            return true;
    }
    return false;
}

bool type_is_fuse(Str type)
{
    return str_starts_with(type, STR("fuse")) && !str_is(type, "fusectl");
}

static bool is_of_propagation(Str option)
{
    return word_is_among(option, "shared,rshared,slave,rslave,private,rprivate,unbindable,runbindable");
}

StrList options_of_propagation(Run *run, Str options)
{
    StrList found = {0}, list = options_split(run, options);
    FOR_EACH (option, &list)
        if (is_of_propagation(*option))
            vec_push(run, &found, *option);
    return found;
}

bool options_reach_file_system(Run *run, Str options)
{
    StrList list = options_split(run, options);
    FOR_EACH (option, &list) {
        FlagWish wish = options_flags(run, *option);
        if (!((wish.on | wish.off) & FLAGS_OWN) && !is_of_propagation(*option) &&
            !word_is_among(*option, "defaults,auto,noauto,nofail,_netdev,loop") &&
            !str_equal_fold(str_slice(*option, 0, 2), STR("x-")))
            return true;
    }
    return false;
}

FlagWish options_flags(Run *run, Str options)
{
    FlagWish wish = {0};
    StrList list = options_split(run, options);
    FOR_EACH (option, &list) {
        /* "ro=recursive" is "ro", and more. */
        Str name, value;
        str_cut(*option, STR("="), &name, &value);
        unsigned on = 0, off = 0;
        for (size_t i = 0; i < COUNT_OF(flag_words); i++) {
            on |= str_is(name, flag_words[i].on) ? flag_words[i].flag : 0;
            off |= flag_words[i].off && str_is(name, flag_words[i].off) ? flag_words[i].flag : 0;
        }
        if (str_is(*option, "user") || str_is(*option, "users"))
            on = FLAG_NOSUID | FLAG_NODEV | FLAG_NOEXEC;
        if (str_is(*option, "owner") || str_is(*option, "group"))
            on = FLAG_NOSUID | FLAG_NODEV;
        wish = (FlagWish){.on = (wish.on | on) & ~off, .off = (wish.off | off) & ~on};
    }
    wish.has_several_modes = __builtin_popcount(wish.on & FLAGS_ATIME_MODE) > 1;
    if (wish.has_several_modes)
        wish.on &= ~(unsigned)FLAGS_ATIME_MODE;
    return wish;
}

bool entry_is_bind(Run *run, const FstabEntry *entry)
{
    Str options = entry->fields[FSTAB_OPTIONS];
    return options_have(run, options, "bind") || options_have(run, options, "rbind");
}

unsigned live_flags(Run *run, const LiveMount *live)
{
    unsigned flags = options_flags(run, live->own_options).on |
                     (options_flags(run, live->shared_options).on & (FLAG_READ_ONLY | ~(unsigned)FLAGS_OWN));
    return flags & FLAGS_ATIME_MODE ? flags : flags | FLAG_STRICTATIME;
}

StrList flags_words(Run *run, FlagWish wish)
{
    StrList words = {0};
    for (size_t i = 0; i < COUNT_OF(flag_words); i++)
        if (wish.on & flag_words[i].flag)
            vec_push(run, &words, str_from(flag_words[i].on));
        else if ((wish.off & flag_words[i].flag) && flag_words[i].off)
            vec_push(run, &words, str_from(flag_words[i].off));
    return words;
}
