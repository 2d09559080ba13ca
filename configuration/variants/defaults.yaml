# Alternatives to what `vanilla train` chooses by itself, to try on a corpus. docs/quality.md has some outcomes.
#   python benchmarks/sweep.py --train train.en train.de --source-lang en --target-lang de \
#       --vary configuration/variants/defaults.yaml --output-dir runs/sweep
default: ""
no-weight-decay: --weight-decay 0
weight-decay-1.5: --weight-decay 1.5
dropout-0.05: --dropout 0.05
dropout-0.2: --dropout 0.2
r-drop: --r-drop 5
