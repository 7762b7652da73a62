/* agent-reference DOCUMENT prints one generated document. It serves the build, and is not installed. */
#include "base/log.h"
#include "cli/command.h"
#include "reference/reference.h"

#include <string.h>

static const struct {
    const char *name;
    void (*write)(Buf *out);
} documents[] = {
    {"cli.md", reference_commands},
    {"resources.md", reference_resources},
    {"classes.schema.json", reference_class_schema},
    {"agent.bash", reference_bash_completion},
    {"agent.zsh", reference_zsh_completion},
    {"substvars", reference_package_versions},
};

int main(int argc, char **argv)
{
    AUTO_RUN Run run = {0};
    for (size_t i = 0; argc == 2 && i < COUNT_OF(documents); i++) {
        if (strcmp(argv[1], documents[i].name) != 0)
            continue;
        Buf out = {.run = &run};
        documents[i].write(&out);
        if (run.error) {
            log_error(&run, run.error);
            return EXIT_FAILED;
        }
        return cli_print(&run, "%s", buf_str(&out).ptr) < 0 ? EXIT_FAILED : EXIT_OK;
    }
    log_write(&run, LOG_AT_ERROR, "name one document, such as %s", documents[0].name);
    return EXIT_USAGE;
}
