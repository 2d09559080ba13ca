#!/bin/sh
# Checks and times everything that needs a GPU, and ends with the tables for docs/gpu.md.
#   benchmarks/on_gpu.sh [--quick] DATA OUT [PART ...]
# DATA holds newstest/newstest20??.{en,de} and multi30k/{train,val,test_2016_flickr}.{en,de},
# with the tokenised files in multi30k/tok.
# A part is stopped after ten minutes, and a failure does not stop the rest. Repeating a part resumes its runs.
# --quick runs every part at a toy size, which needs no GPU. Its figures mean nothing.
set -u
PARTS="tests base decoding multi30k small_batches big stock seeds heads ablations"
SECONDS_A_PART=600
python=${PYTHON:-python} here=$(dirname "$0")

# The options for --quick come last, so they replace those before them.
tests() { "$python" -m pytest "$here/../tests" -m gpu -q; }
training() {
    "$python" "$here/training.py" --source "$news"/*.en --target "$news"/*.de --steps 100 "$@" \
        ${quick:+--preset tiny --vocab-size 500 --batch-tokens 256 --steps 1}
}
base() { training --only ours bucketed compiled; }
small_batches() { training --only ours bucketed --batch-tokens 4096; }
big() { training --only ours bucketed --preset big; }
stock() { training --only ours stock stock-on-ours $("$python" -c "import eole; print('eole')" 2> /dev/null); }
decoding() {
    lend_cublas
    "$python" "$here/decoding.py" --text "$news/newstest2014.en" --shapes 1x4x30 64x4x30 512x4x30 \
        ${quick:+--preset tiny --shapes 2x2x4 --rounds 1 --engines vanilla:fp32 ctranslate2:fp32}
}
multi30k() {
    "$python" -m vanilla_cli train --train "$multi30k/train.en" "$multi30k/train.de" --source-lang en --target-lang de \
        --valid "$multi30k/val.en" "$multi30k/val.de" --output-dir "$out/runs/multi30k" \
        --max-minutes 2 ${quick:+--max-minutes 0.02} >&2 &&
        "$python" -m vanilla_cli evaluate --model "$out/runs/multi30k" \
            --test "$multi30k/test_2016_flickr.en" "$multi30k/test_2016_flickr.de"
}
sweep() {
    "$python" "$here/sweep.py" "$here/../configuration/multi30k.yaml" --output-dir "$out/runs" \
        --train "$multi30k"/tok/train.*.en "$multi30k"/tok/train.*.de \
        --valid "$multi30k"/tok/val.*.en "$multi30k"/tok/val.*.de "$@" \
        ${quick:+--max-steps 2 --eval-steps 2 --warmup-steps 1 --batch-tokens 256 --vocab-size 500}
}
seeds() { sweep --test "$multi30k"/tok/test_2016*.en "$multi30k"/tok/test_2016*.de --seeds 42 1 2 ${quick:+--seeds 1}; }
table3() { sweep --r-drop 0 --vary "$here/../configuration/variants/table3-multi30k.yaml" --only "$@" ${quick:+--only $2}; }
heads() { table3 base A-heads-1 A-heads-2 A-heads-8 A-heads-16; }
ablations() { table3 B-d_k-8 E-learned-positions B-d_k-16 D-dropout-0.0 D-dropout-0.3; }

# CTranslate2 asks for CUDA 12's cuBLAS. Where torch has brought another, that one serves under the old name.
lend_cublas() {
    packages=$("$python" -c "import sysconfig; print(sysconfig.get_path('platlib'))")
    for library in $(find "$packages/nvidia" -name 'libcublas.so.1?' 2> /dev/null | sort | head -1); do
        mkdir -p "$out/lib" && ln -sf "$library" "$out/lib/libcublas.so.12"
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$out/lib:$(dirname "$library")"
    done
}

keep_first_lines() {
    (cd "$data" && find newstest multi30k -type f) | while read -r file; do
        mkdir -p "$(dirname "$out/data/$file")"
        case $file in *train*) lines=200 ;; *) lines=12 ;; esac
        head -n $lines "$data/$file" > "$out/data/$file"
    done
}

run_part() {
    began=$(date +%s)
    ON_GPU_PART=$1 timeout -k 30 $SECONDS_A_PART sh "$0" ${quick:+--quick} "$data" "$out" \
        > "$out/$1.md" 2> "$out/$1.log" < /dev/null &
    wait $!
    case $? in
        0) result=passed ;;
        124 | 137) result="ran out of time" ;;
        *) result=failed ;;
    esac
    if [ "$result" = passed ] && grep -q -e " failed:" -e "goes on without" "$out/$1.md" "$out/$1.log"; then
        result="passed in part"
    fi
    echo "| $1 | $result | $(($(date +%s) - began)) |" | tee "$out/$1.row" >&2
}

report() {
    "$python" -c "import torch; print(torch.cuda.get_device_name() if torch.cuda.is_available() else 'No GPU', \
'with torch', torch.__version__)"
    printf '\n| Part | Result | Seconds |\n|---|---|---|\n'
    for part in $PARTS; do [ -f "$out/$part.row" ] && cat "$out/$part.row"; done
    for part in $PARTS; do [ -s "$out/$part.md" ] && printf '\n## %s\n\n' "$part" && cat "$out/$part.md"; done
}

quick=
[ "${1:-}" = --quick ] && quick=yes && shift
[ $# -ge 2 ] && [ -d "$1/newstest" ] && [ -d "$1/multi30k" ] || { sed -n '2,7s/^# //p' "$0" >&2; exit 2; }
data=$1 out=$2 news=$1/newstest multi30k=$1/multi30k
shift 2
if [ -n "${ON_GPU_PART:-}" ]; then
    "$ON_GPU_PART"
    exit
fi

for part in "$@"; do
    case " $PARTS " in *" $part "*) ;; *) echo "There is no part $part. Choose from: $PARTS" >&2; exit 2 ;; esac
done
mkdir -p "$out"
if [ "$quick" ]; then
    keep_first_lines
    data=$out/data
    export TORCH_COMPILE_DISABLE=1
fi
trap 'kill $! 2> /dev/null; exit 130' INT TERM  # a part has a process group of its own, which Ctrl-C does not reach
status=0
for part in ${*:-$PARTS}; do
    run_part "$part"
    [ "$result" = passed ] || status=1
done
report | tee "$out/results.md"
exit $status
