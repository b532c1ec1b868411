#!/bin/bash
# An agent light enough to run by the thousand. It draws captured screens of Claude Code.
#   crowd.sh idle|busy FOLDER
#   crowd.sh turns FOLDER HOOK TRANSCRIPT   works for 3 s in every 30, with hooks and a transcript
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
    local message="{\"id\": \"$id\", \"role\": \"$1\", \"content\": [{\"type\": \"text\", \"text\": \"$id $filling\"}]}"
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

draw "$ready"
case $mode in
    idle) while read -rn1 _; do draw "$busy"; done ;;
    busy) draw "$busy" && while true; do stream && pause 0.25; done ;;
    turns)
        until [ -e "$2/go" ]; do pause 2; done
        pause "$((RANDOM % 30)).$RANDOM"
        while true; do take_turn; pause 27; done
        ;;
esac
