# Table 3's ablations of heads, key size, dropout and positions, as options on top of multi30k.yaml.
#   python benchmarks/sweep.py configuration/multi30k.yaml --r-drop 0 \
#       --vary configuration/variants/table3-multi30k.yaml --output-dir runs/ablations
# The model has 4 heads of 32 where the paper's has 8 of 64, so the rows are scaled to it.
base: ""
A-heads-1: --num-heads 1
A-heads-2: --num-heads 2
A-heads-8: --num-heads 8
A-heads-16: --num-heads 16
B-d_k-8: --d-k 8
B-d_k-16: --d-k 16
D-dropout-0.0: --dropout 0
D-dropout-0.3: --dropout 0.3
E-learned-positions: --positions learned
