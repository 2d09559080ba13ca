# The last stage of the bundled model, which wins back most of the score that learning to copy has cost.
#   vanilla train configuration/tatoeba-en-de-final.yaml --output-dir runs/tatoeba-en-de-final
model: runs/tatoeba-en-de-return  # the result of tatoeba-en-de-return.yaml
train: [data/tatoeba-en-de/train.en.gz, data/tatoeba-en-de/train.de.gz]
valid: [data/tatoeba-en-de/dev.en, data/tatoeba-en-de/dev.de]
license: cc-by-2.0

swaps: 0.15
gnmt_alpha: 0.6

batch_tokens: 4096
max_steps: 2000
muon: true
learning_rate: 0.0008
weight_decay: 0.05
schedule: trapezoid
warmup_steps: 40
eval_steps: 250
