# shellcheck shell=sh
# What the stand-in profilers share. They accept what the real ones document and nothing else, run
# the program, and write its dispatches, which it logs to $STANDIN_LOG, in the real ones' layouts.
#
# The file `settings` beside the links to them may set:
#   rocm         62, 63, 64 or 70
#   gpu          gfx900, gfx906, gfx908, gfx90a, gfx942, gfx950, gfx1030, gfx1100 or gfx1201
#   faults       words such as rocprofv3=hang; search for `faulty` to see the kinds
#   bad_counter  a counter that faults the GPU
# Each call is appended to `calls` there.

here=${0%/*} tool=${0##*/}
rocm=70 gpu=gfx908 faults='' bad_counter=''
# shellcheck source=/dev/null
. "$here/settings"
echo "$tool $*" >>"$here/calls"
# Names such as TCC_HIT[0] are not patterns.
set -f

case $gpu in
gfx900 | gfx906) block=TCC per_die=16 dies=1 reads=EA_RDREQ ;;
gfx908 | gfx90a) block=TCC per_die=32 dies=1 reads=EA_RDREQ ;;
gfx942 | gfx950) block=TCC per_die=16 dies=8 reads=EA0_RDREQ ;;
gfx1030) block=GL2C per_die=16 dies=1 reads=MC_RDREQ ;;
gfx1100) block=GL2C per_die=24 dies=1 reads=MC_RDREQ ;;
gfx1201) block=GL2C per_die=32 dies=1 reads=MC_RDREQ ;;
esac
case $tool:$gpu in
rocprofv3:gfx1201) reads=EA_RDREQ ;;
# These add each channel up over the dies.
rocprof:* | rocprofv2:*) dies=1 ;;
esac
writes=${reads%RDREQ}WRREQ counters='' filter='' units=auto

refuse() {
    echo "$tool: $*" >&2
    exit 1
}

faulty() {
    case " $faults " in *" $tool=$1 "*) return 0 ;; *) return 1 ;; esac
}

# With a child and a grandchild that ignore polite signals.
hang() {
    trap '' INT TERM
    sh -c 'sleep 600 & echo $$ $! >>"$1"; wait' sh "$here/pids" &
    echo "$$" >>"$here/pids"
    echo "waiting for the queue to drain" >&2
    wait
}

# Whether this GPU has the counter, as a sum, a channel or a bare event.
is_known() {
    event=${1%_sum} index=0
    case $1 in *\]) event=${1%\[*} index=${1#*\[} index=${index%\]} ;; esac
    case $tool:$rocm:$gpu:$1 in rocprofv3:62:gfx900:*_sum) return 1 ;; esac
    case $event in
    "${block}_HIT" | "${block}_MISS" | "${block}_$reads") ;;
    TCC_REQ | TCC_READ | TCC_WRITE) case $gpu in gfx908 | gfx942) ;; *) return 1 ;; esac ;;
    "${block}_$writes") ! faulty no-writes || return 1 ;;
    TCC_EA1_WRREQ) [ "$gpu" = gfx906 ] && ! faulty no-writes || return 1 ;;
    SQ_WAVES | FETCH_SIZE | TA_BUSY_avr | TCP_TCC_NC_ATOMIC_REQ) ;;
    *) return 1 ;;
    esac
    [ "$index" -lt $((per_die * dies)) ]
}

fits_one_pass() {
    # shellcheck disable=SC2086
    events=$(printf '%s\n' $counters | sed -n "/^${block}_/{s/_sum\$//;s/\[.*//;p;}" | sort -u | wc -l)
    [ "$events" -le 4 ]
}

# The input file of v1 and v2, which want a sum or a channel of each L2 event.
read_input() {
    [ "$(grep -c '^ *pmc *:' "$1")" -eq 1 ] || refuse "each pmc line would run the program again"
    counters=$(sed -n 's/^ *pmc *://p' "$1" | tr ',' ' ')
    filter=$(sed -n 's/^ *kernel *: *//p' "$1")
    for name in $counters; do
        case $name in
        *\]) ! faulty no-channels || refuse "metric $name is not supported" ;;
        *_sum) ;;
        "$block"_*) refuse "metric $name needs an instance" ;;
        esac
        is_known "$name" || refuse "metric $name is not supported"
    done
    fits_one_pass || refuse "Input metrics out of HW limit"
}

# Runs its arguments as the profiled program.
profile() {
    export STANDIN_LOG="$here/dispatches.$$"
    : >"$STANDIN_LOG"
    if faulty hang; then hang; fi
    for name in $counters; do
        [ "$name" != "$bad_counter" ] || refuse "Memory access fault by GPU node-2"
    done
    "$@" || exit
    if faulty crash; then
        echo "$tool: caught a signal while finalizing" >&2
        kill -s KILL $$
    fi
    if faulty silent; then exit 0; fi
    if faulty leaves-children; then sh -c 'sleep 600 & echo $! >>"$1"' sh "$here/pids"; fi
}

# Appends the dispatches in layout $1 to file $2.
write_table() {
    flaw=''
    for kind in zeros no-misses two-agents negative-writes; do
        if faulty $kind; then flaw=$kind; fi
    done
    mkdir -p "${2%/*}"
    awk -F, -v layout="$1" -v counters="$counters" -v filter="$filter" -v rocm="$rocm" \
        -v gpu="$gpu" -v units="$units" -v flaw="$flaw" -f "$here/table.awk" "$STANDIN_LOG" >>"$2"
    if faulty cut-short; then printf '9,"setclash_cou' >>"$2"; fi
}
