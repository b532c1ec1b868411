# What tmux runs for Fleet Handoffs. `fleet tmux install` writes it anew.
export FLEET_HOME=@home@
fleet=@fleet@

case $1 in
segment) # the service keeps one line there: its process, until when the line holds, and the count
    pid='' until=''
    { read -r pid until count <"$FLEET_HOME/tmux/status"; } 2>/dev/null
    if [ -n "$pid" ] && ! kill -0 "$pid" 2>/dev/null; then
        echo '#[reverse] fleet: not running #[noreverse] '
    elif [ "$(date +%s)" -gt "${until:-0}" ] || [ "$count" = unknown ]; then
        echo 'fleet: unknown '
    elif [ "$count" = 0 ]; then
        echo 'fleet: ok '
    elif [ "$count" = 1 ]; then
        echo '#[reverse] fleet: 1 needs you #[noreverse] '
    else
        echo "#[reverse] fleet: $count need you #[noreverse] "
    fi
    ;;
next) # tmux would open any output over the pane, and sends to that pane would wait
    "$fleet" next --client "$2" >/dev/null 2>&1
    ;;
popup)
    size=$(stty size)
    export COLUMNS="${size#* }"
    if command -v less >/dev/null; then
        "$fleet" status 2>&1 | LESS= less '-Psq closes this'
    else
        "$fleet" status
        printf '\nEnter closes this.'
        read -r _
    fi
    ;;
esac
exit 0
