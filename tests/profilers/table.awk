# Turns the dispatch log into one profiler's table. Counters other than hits, misses and writes read 7.

BEGIN {
    if (flaw == "no-misses") gsub(/[^ ]*(MISS|miss)[^ ]*/, "", counters)
    count = split(counters, names, " ")
    if (layout == "v1") {
        header = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr," \
            "arch_vgpr,accum_vgpr,sgpr,wave_size,sig,obj"
    } else if (layout == "v2") {
        header = "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup," \
            "Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Wave_Size,Kernel_Name," \
            "Start_Timestamp,End_Timestamp,Correlation_ID"
    } else if (layout == "v3") {
        header = "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size," \
            since(63, "Kernel_Id,") "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size," \
            "VGPR_Count," since(64, "Accum_VGPR_Count,") "SGPR_Count,Counter_Name,Counter_Value" \
            since(63, ",Start_Timestamp,End_Timestamp")
    } else {
        header = "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size," \
            "Grid Size,Device,CC,Section Name,Metric Name,Metric Unit,Metric Value"
    }
    if (layout ~ /v[12]/) {
        # v1 and v2 do not keep the order that was asked for.
        for (i = count; i >= 1; i--) header = header "," names[i]
    } else {
        gsub(/,/, "\",\"", header)
        header = "\"" header "\""
    }
    print header
}

function since(release, text) { return rocm >= release ? text : "" }

# From the log's last column, if it has that of the writes. Vega20's two interfaces share them, and
# ncu counts 32 bytes for each.
function writes(name,    all) {
    all = NF < 15 || flaw == "zeros" ? 0 : flaw == "negative-writes" ? -3 : $NF + 0
    if (name ~ /bytes/) return 32 * all
    if (name ~ /EA1_/) return int(all / 2)
    return gpu == "gfx906" ? all - int(all / 2) : all
}

function value(name,    counts, channels, total, i) {
    if (name ~ /WRREQ|bytes_write/) return writes(name)
    if (name !~ /HIT|MISS|_hit|_miss/) return 7
    if (flaw == "zeros") return 0
    channels = split(name ~ /HIT|_hit/ ? $11 : $12, counts, " ")
    if (match(name, /\[[0-9]+/)) return counts[substr(name, RSTART + 1, RLENGTH - 1) + 1] + 0
    for (i = 1; i <= channels; i++) total += counts[i]
    return total + 0
}

function thousands(n) { return n < 1000 ? n : thousands(int(n / 1000)) sprintf(",%03d", n % 1000) }

$1 == "pid" { next }
# Filtered kernels take an id too. The agent is never the HIP device number.
{ id++; agent = $2 + 2 + (flaw == "two-agents" && id > 2) }
filter != "" && $3 !~ filter { next }

layout ~ /v[12]/ {
    launch = $1 "," $1 "," $4 "," $5 "," $6 ",0," $7 ",0," $8 ",64"
    if (layout == "v1") printf "%d,\"%s.kd\",%d,0,%d,%s,0x0,0x7f00", id - 1, $3, agent, id, launch
    else printf "%d,%d,1,%s,\"%s (.kd)\",%s,%s,0", id, agent, launch, $3, $9, $10
    for (i = count; i >= 1; i--) printf(names[i] ~ /\]/ ? ",%d" : ",%.10f", value(names[i]))
    print ""
}

layout == "v3" {
    for (i = 1; i <= count; i++) {
        n = value(names[i])
        printf "%d,%d,%s,1,%s,%s,%s,%s\"%s\",%s,%s,0,%s,%s%s,\"%s\",%s%s\n", id, id,
            (rocm >= 70 ? "\"Agent " agent "\"" : agent), $1, $1, $4, since(63, "9,"), $3, $5, $6, $7,
            since(64, "0,"), $8, names[i], sprintf(rocm < 63 ? "%d" : n < 1 ? "%.8e" : "%.6f", n),
            since(63, "," $9 "," $10)
    }
}

layout == "ncu" {
    for (i = 1; i <= count; i++) {
        n = value(names[i])
        unit = names[i] ~ /bytes/ ? "byte" : "request"
        shown = thousands(n)
        if (unit == "byte" && units != "base" && n >= 1000) {
            unit = "Kbyte"
            shown = sprintf("%.2f", n / 1000)
        }
        printf "\"%d\",\"%s\",\"worker\",\"localhost\",\"%s\",\"1\",\"7\",\"(1, 1, 1)\",\"(1, 1, 1)\"," \
            "\"%d\",\"9.0\",\"Metrics\",\"%s\",\"%s\",\"%s\"\n", \
            profiled, $1, $3, agent, names[i], unit, shown
    }
    profiled++
}
