# The paper's big model on WMT14 English-French (sections 5 and 6.1).
#   vanilla train configuration/big-en-fr.yaml --output-dir runs/big-en-fr
# The data is https://huggingface.co/datasets/wmt/wmt14. To use files instead, add --train and --valid.
dataset: wmt/wmt14
dataset_config: fr-en
valid_split: validation  # newstest2013
source_lang: en
target_lang: fr

preset: big
vocab_size: 32000  # BPE here; the paper used word pieces for this pair
dropout: 0.1
label_smoothing: 0.1
swaps: 0  # the corpus as it is
gnmt_alpha: 0.6  # the length penalty

batch_tokens: 25000  # a step, however many GPUs share it
max_steps: 300000
muon: false
adam_beta1: 0.9
adam_beta2: 0.98
adam_epsilon: 1.0e-9
weight_decay: 0
max_grad_norm: 0  # no clipping
schedule: paper
warmup_steps: 4000

# The paper averages 20 checkpoints written 10 minutes apart, at 1 s a step.
eval_steps: 600
average_last: 20
