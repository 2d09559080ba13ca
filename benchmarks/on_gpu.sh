#!/bin/sh
# Checks and times everything that needs a GPU. Each part leaves a log in OUT, and a failure does not stop the rest.
#   benchmarks/on_gpu.sh DATA OUT [PART ...]
# DATA holds newstest/newstest20??.{en,de} and multi30k/{train,val,test_2016_flickr}.{en,de},
# with the tokenised files in multi30k/tok.
set -u
news=$1/newstest multi30k=$1/multi30k out=$2
shift 2
mkdir -p "$out"

tests() { python -m pytest -m gpu -q; }
ours() { python benchmarks/training.py --source "$news"/*.en --target "$news"/*.de --all --only ours; }
peers() { python benchmarks/training.py --source "$news"/*.en --target "$news"/*.de --all --steps 100; }
decoding() { python benchmarks/decoding.py --text "$news/newstest2014.en"; }
multi30k() {
    model=$(mktemp -d)
    python -m vanilla_cli train --train "$multi30k/train.en" "$multi30k/train.de" --source-lang en --target-lang de \
        --valid "$multi30k/val.en" "$multi30k/val.de" --max-minutes 2 --output-dir "$model" &&
        python -m vanilla_cli evaluate --model "$model" \
            --test "$multi30k/test_2016_flickr.en" "$multi30k/test_2016_flickr.de"
}
sweep() {
    python benchmarks/sweep.py configuration/multi30k.yaml --output-dir "$(mktemp -d)" \
        --train "$multi30k"/tok/train.*.en "$multi30k"/tok/train.*.de \
        --valid "$multi30k"/tok/val.*.en "$multi30k"/tok/val.*.de "$@"
}
seeds() { sweep --seeds 42 1 2 --test "$multi30k"/tok/test_2016*.en "$multi30k"/tok/test_2016*.de; }
ablations() { sweep --r-drop 0 --vary configuration/variants/table3-multi30k.yaml; }

for part in ${*:-tests ours decoding multi30k peers seeds ablations}; do
    echo "== $part"
    "$part" 2>&1 | tee "$out/$part.log"
done
