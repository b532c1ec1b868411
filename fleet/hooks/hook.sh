#!/bin/sh
# What a runtime's hooks run: fleet hook HOME RUNTIME HOOK [PART]
# Fleet Handoffs writes this file, and replaces it when its worker starts.
#
# It leaves the event in HOME/events, rings the worker, and prints the worker's answer. An agent
# waits for it twice in each tool call, so it starts two programs and no more. It never fails:
# some runtimes take that as an order to stop. fleet/hooks/mailbox.py is the other side.

fleet=@fleet@
home=$2
hook=$4
mailbox=$home/events
set -f
umask 077

# Sets key, name, state and parent. A process's key is its id and its start time.
look_at() {
    read -r stat 2>/dev/null <"/proc/$1/stat" || return 1
    name=${stat#*(}
    name=${name%)*}
    set -- "$1" ${stat##*) }
    key=$1-${21}
    state=$2
    parent=$3
}

# Sets own, speaker (the program that ran this hook) and bound (the agent's process).
find_agent() {
    look_at $$ || return 1
    own=$key
    speaker=
    while look_at "$parent"; do
        case $name in
            @shells@) ;;
            *) speaker=${speaker:-$key} ;;
        esac
        if [ -e "$home/identities/$key.json" ]; then
            bound=$key
            return
        fi
    done
    return 1
}

worker_listens() {
    read -r worker 2>/dev/null <"$mailbox/listener" || return 1
    if [ ! -e /proc/self/stat ]; then
        kill -0 "${worker%-*}" 2>/dev/null
        return
    fi
    look_at "${worker%-*}" && [ "$key" = "$worker" ] && [ "$state" != T ] && [ "$state" != Z ]
}

stop_waiting() {
    trap '' USR1 USR2
    if [ -n "$timer" ]; then
        kill "$timer" 2>/dev/null
    fi
}

print_answer() {
    stop_waiting
    if [ -s "$event.answer" ]; then
        cat "$event.answer"
    fi
    exit 0
}

answer_from_files() {
    stop_waiting
    true 2>/dev/null >"$event.late"
    # The worker may take an answer back just now. Then the files decide.
    if [ -e "$event.answer" ] && cat "$event.answer" 2>/dev/null; then
        exit 0
    fi
    printf %s "$payload" | FLEET_HOOK_UNANSWERED=$bound "$fleet" "$@" 2>/dev/null
    exit 0
}

mailbox_is_full() {
    set +f
    set -- "$mailbox/$bound".*[0-9]
    set -f
    [ $# -ge @most_events@ ]
}

case $3:$hook in
    @briefing_hooks@) patience=45 ;;
    @silent_hooks@) patience=0 ;;
    *) patience=5 ;;
esac

if [ -n "$FLEET_HOOK_KEYS" ]; then
    # Python has found the agent.
    own=${FLEET_HOOK_KEYS%% *}
    bound=${FLEET_HOOK_KEYS##* }
    speaker=${FLEET_HOOK_KEYS#* }
    speaker=${speaker% *}
elif [ -n "@hosted@" ] && [ -x "$fleet" ]; then
    # The conversation is in a server that many panes share, so its ancestors may be another's.
    FLEET_HOOK_HOSTED=1 exec "$fleet" "$@"
elif ! find_agent; then
    if [ -n "$FLEET_TOKEN" ] || [ ! -e /proc/self/stat ]; then
        [ -x "$fleet" ] && exec "$fleet" "$@"
    fi
    cat >/dev/null
    exit 0
fi

payload=$(cat)

event=$mailbox/$bound.$own
timer=
trap print_answer USR1
trap 'answer_from_files "$@"' USR2

case $3:$hook in
    @routine_hooks@)
        if mailbox_is_full; then
            echo 2>/dev/null >"$mailbox/$bound.overflow"
            printf %s "$payload" | FLEET_HOOK_UNANSWERED=$bound "$fleet" "$@" 2>/dev/null
            exit 0
        fi
        ;;
esac

# The worker takes the event once its last line is there.
last_line="#fleet $3 $hook ${5:-1} ${speaker:-$bound}"
if printf '%s\n%s\n' "$payload" "$last_line" 2>/dev/null >"$event" && worker_listens; then
    if [ "$patience" = 0 ]; then
        echo "$bound" 2>/dev/null 1<>"$mailbox/bell"
        exit 0
    fi
    {
        echo "$bound" 1<>"$mailbox/bell"
        exec sleep "$patience"
    } >/dev/null 2>&1 &
    timer=$!
    wait "$timer"
    timer=
fi
[ "$patience" = 0 ] || answer_from_files "$@"
