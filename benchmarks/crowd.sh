#!/bin/bash
# An agent light enough to run by the thousand. It draws captured screens of Claude Code.
#   crowd.sh idle|busy FOLDER
#   crowd.sh turns FOLDER HOOK TRANSCRIPT   works for 3 s in every 30, with hooks and a transcript
#   crowd.sh tools FOLDER HOOK TRANSCRIPT   never rests: a tool call every 2 s, and ten to a turn
mode=$1 hook=$3 transcript=$4
ready=$(<"$2/ready") busy=$(<"$2/busy")
stty -echo
printf -v filling '%.0sThe cart now rounds to whole cents. ' {1..30}

pause() { read -rt "$1" _; }
draw() { printf '\e[H\e[2J%s' "$1"; }
stream() { printf '\e7\e[1;1H● Step %s%s of the work.\e[K\e8' "$RANDOM" "${filling:RANDOM%30:9}"; }
report() { eval "$hook $1" >/dev/null <<<"{\"session_id\": \"$$\", \"transcript_path\": \"$transcript\", $2}"; }

write() {
    TZ=UTC printf -v now '%(%FT%TZ)T'
    local id="$$-$((++lines))"
    local text="{\"type\": \"text\", \"text\": \"$id $filling\"}"
    local message="{\"id\": \"$id\", \"role\": \"$1\", \"content\": [${2:-$text}]}"
    echo "{\"type\": \"$1\", \"uuid\": \"$id\", \"sessionId\": \"$$\", \"timestamp\": \"$now\", \"message\": $message}" >>"$transcript"
}

take_turn() {
    draw "$busy"
    write user
    report UserPromptSubmit '"prompt": "Go on."'
    for _ in 1 2 3; do
        for _ in 1 2 3 4; do stream && pause 0.25; done
        write assistant
    done
    report Stop '"last_assistant_message": "Done."'
    draw "$ready"
}

use_tools() {
    local call input='{"command": "make test"}'
    draw "$busy"
    write user
    report UserPromptSubmit '"prompt": "Go on."' && echo >>"$1"
    for _ in {1..10}; do
        call="\"call-$$-$lines\""
        write assistant "{\"type\": \"tool_use\", \"id\": $call, \"name\": \"Bash\", \"input\": $input}"
        report PreToolUse "\"tool_name\": \"Bash\", \"tool_input\": $input" && echo >>"$1"
        stream && pause 1
        write user "{\"type\": \"tool_result\", \"tool_use_id\": $call, \"content\": \"$filling\"}"
        report PostToolUse "\"tool_name\": \"Bash\", \"tool_input\": $input" && echo >>"$1"
        stream && pause 1
    done
    write assistant
    report Stop '"last_assistant_message": "Done."' && echo >>"$1"
    draw "$ready"
}

draw "$ready"
case $mode in
    idle) while read -rn1 _; do draw "$busy"; done ;;
    busy) draw "$busy" && while true; do stream && pause 0.25; done ;;
    turns)
        until [ -e "$2/go" ]; do pause 2; done
        pause "$((RANDOM % 30)).$RANDOM"
        while true; do take_turn; pause 27; done
        ;;
    tools)
        until [ -e "$2/go" ]; do pause 1; done
        pause "$((RANDOM % 5)).$RANDOM"
        while true; do use_tools "$2/events"; pause 1; done
        ;;
esac
