"""For scripts on a throwaway host that apply one manifest after another."""

FUNCTIONS = """
# The trace must not land in the output that is searched.
exec 9>&2
BASH_XTRACEFD=9
# applies STATUS CODE [OPTION]...
applies() {
    local status=0
    agent apply --detailed-exitcodes -e "$2" "${@:3}" >output 2>&1 || status=$?
    cat output >&2
    [[ $status == "$1" ]]
}
# settles CODE: it changes something, and then nothing.
settles() { applies 2 "$1"; applies 0 "$1"; }
# says TEXT: the last run printed that.
says() { grep -qF -- "$1" output; }
is() { [[ $1 == "$2" ]]; }
fails() { if "$@"; then return 1; fi; }
"""


def on_host(site, script):
    return site.throwaway(FUNCTIONS + site.expand(script))
