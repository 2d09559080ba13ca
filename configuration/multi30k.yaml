# Multi30k English-German, tokenised and lowercased as papers score it: one model, text only, no outside data.
#   vanilla train configuration/multi30k.yaml --output-dir runs/multi30k
# The data is data/task1/tok in https://github.com/multi30k/dataset.
# Copy it to data/multi30k, or add --train and --valid.
train: [data/multi30k/train.lc.norm.tok.en, data/multi30k/train.lc.norm.tok.de]
valid: [data/multi30k/val.lc.norm.tok.en, data/multi30k/val.lc.norm.tok.de]
source_lang: en
target_lang: de
bleu_tokenizer: none

# 2.4 million parameters
preset: tiny
d_ff: 512
vocab_size: 4000
dropout: 0.15
r_drop: 3
swaps: 0
gnmt_alpha: 0.6

batch_tokens: 4096
max_steps: 5000
muon: true
learning_rate: 0.005
weight_decay: 0.2
schedule: trapezoid
warmup_steps: 200
eval_steps: 250
