# The rows of the paper's Table 3, as options on top of base.yaml. Its scores are on newstest2013, without averaging.
#   python benchmarks/sweep.py configuration/base.yaml --average-last 1 \
#       --vary configuration/variants/table3.yaml --output-dir runs/table3
# d_k and d_v are d_model / num_heads unless given. Each comment has the paper's perplexity and BLEU.
base: ""                                   # 4.92 25.8
A-heads-1: --num-heads 1                   # 5.29 24.9
A-heads-4: --num-heads 4                   # 5.00 25.5
A-heads-16: --num-heads 16                 # 4.91 25.8
A-heads-32: --num-heads 32                 # 5.01 25.4
B-d_k-16: --d-k 16                         # 5.16 25.1
B-d_k-32: --d-k 32                         # 5.01 25.4
C-layers-2: --encoder-layers 2 --decoder-layers 2  # 6.11 23.7
C-layers-4: --encoder-layers 4 --decoder-layers 4  # 5.19 25.3
C-layers-8: --encoder-layers 8 --decoder-layers 8  # 4.88 25.5
C-d_model-256: --d-model 256               # 5.75 24.5
C-d_model-1024: --d-model 1024             # 4.66 26.0
C-d_ff-1024: --d-ff 1024                   # 5.12 25.4
C-d_ff-4096: --d-ff 4096                   # 4.75 26.2
D-dropout-0.0: --dropout 0                 # 5.77 24.6
D-dropout-0.2: --dropout 0.2               # 4.95 25.5
D-smoothing-0.0: --label-smoothing 0       # 4.67 25.3
D-smoothing-0.2: --label-smoothing 0.2     # 5.47 25.7
E-learned-positions: --positions learned   # 4.92 25.7
big: --preset big --dropout 0.3 --max-steps 300000  # 4.33 26.4
