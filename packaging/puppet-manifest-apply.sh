#!/bin/sh
# Takes the place of StarlingX's script of this name: the same arguments, carried out by the agent.

# In a checkout, use its own build.
agent=$(readlink -f "$0")
agent=${agent%/*/*}/build/agent
if [ ! -x "$agent" ]; then
    # Boot scripts may call with a short PATH.
    agent=$(PATH=$PATH:/usr/local/bin:/usr/bin command -v agent) || {
        printf '[FAILED]\nExiting, the program "agent" (package manifest-agent) is not installed\n'
        exit 1
    }
fi
exec "$agent" manifest-apply -- "$@"
