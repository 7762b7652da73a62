#include "state/files/journal_format.h"
#include "base/path.h"

const char *journal_directory(Run *run, const Config *config)
{
    return path_join(run, config->paths.state, "journal");
}

const char *journal_path(Run *run, const Config *config, int64_t number)
{
    return text_format(run, "%s/journal/%lld", config->paths.state, (long long)number);
}

const char *journal_bin_path(Run *run, const Config *config, int64_t number)
{
    return text_format(run, "%s" JOURNAL_BIN_SUFFIX, journal_path(run, config, number));
}
