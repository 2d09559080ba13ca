# The paper's base model on WMT14 English-German (sections 5 and 6.1).
#   vanilla train configuration/base.yaml --output-dir runs/base
# The data is https://huggingface.co/datasets/wmt/wmt14. To use files instead, add --train and --valid.
dataset: wmt/wmt14
dataset_config: de-en
valid_split: validation  # newstest2013
source_lang: en
target_lang: de

preset: base
vocab_size: 37000
dropout: 0.1
label_smoothing: 0.1
swaps: 0  # the corpus as it is
gnmt_alpha: 0.6  # the length penalty

batch_tokens: 25000  # a step, however many GPUs share it
max_steps: 100000
muon: false
adam_beta1: 0.9
adam_beta2: 0.98
adam_epsilon: 1.0e-9
weight_decay: 0
max_grad_norm: 0  # no clipping
schedule: paper
warmup_steps: 4000

# The paper averages 5 checkpoints written 10 minutes apart, at 0.4 s a step.
eval_steps: 1500
average_last: 5
