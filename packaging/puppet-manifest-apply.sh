#!/bin/sh
# Takes the place of StarlingX's script of this name: the same arguments, carried out by the agent.

fail() {
    printf '[FAILED]\nExiting, %s\n' "$1"
    exit 1
}

# In shadow mode a run must depend neither on the agent nor on the rest of agent.conf, so the key is read here.
# Outside strings and comments, any value but false counts.
is_shadow_on() {
    LC_ALL=C grep -Pzqs '(?:"(?:[^"\\\n]|\\.)*"|(?:#|//).*|/\*(?s:.*?)\*/)(*SKIP)(*F)|(?<![\w*-])shadow\s*[=:](?!(?:\s|(?:#|//).*+|/\*(?s:.*?)\*/)*+(?i:false)\b)' \
        /etc/manifest-agent/agent.conf
}

# In a checkout, use its own build.
agent=$(readlink -f "$0")
agent=${agent%/*/*}/build/agent
# Boot scripts may call with a short PATH.
[ -x "$agent" ] || agent=$(PATH=$PATH:/usr/local/bin:/usr/bin command -v agent)

if is_shadow_on; then
    original=/usr/local/bin/puppet-manifest-apply.sh.puppet
    [ -x "$original" ] || fail "shadow mode is on, and StarlingX's own script '$original' cannot be run"
    # With no Puppet that script would print [DONE], and the agent's own `puppet` command would apply.
    case $(readlink -f "$(command -v puppet)") in
    '' | */agent) fail 'shadow mode is on: Puppet is not installed' ;;
    esac
    if [ -n "$agent" ]; then
        agent=$(readlink -f "$agent")
        MANIFEST_AGENT_SHADOW=$(printf '%s\n' "$agent" manifest-apply --beside-puppet -- "$@")
        export MANIFEST_AGENT_SHADOW RUBYLIB="${agent%/*}/ruby/shadow${RUBYLIB:+:$RUBYLIB}"
    fi
    exec "$original" "$@"
fi

[ -n "$agent" ] || fail 'the program "agent" (package manifest-agent) is not installed'
exec "$agent" manifest-apply -- "$@"
