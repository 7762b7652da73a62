#include "cli/command.h"
#include "daemon/supervisor.h"

static int serve_main(Run *run, const Args *args)
{
    return supervisor_serve(run, args_text(args, "config"));
}

static const CliCommand serve_command = {
    .name = "serve",
    .synopsis = "",
    .summary = "Take requests on the socket, and apply them one at a time.",
    .main = serve_main,
};
REGISTER(commands, serve_command);
