# The second stage of the bundled model, in which it learns to copy numbers, names, codes, placeholders and tags.
#   vanilla train configuration/tatoeba-en-de-copying.yaml --output-dir runs/tatoeba-en-de-copying
model: runs/tatoeba-en-de  # the result of tatoeba-en-de.yaml
train: [data/tatoeba-en-de/train.en.gz, data/tatoeba-en-de/train.de.gz]
valid: [data/tatoeba-en-de/dev.en, data/tatoeba-en-de/dev.de]
license: cc-by-2.0

swaps: 1.0  # as many tokens as the corpus itself has

batch_tokens: 4096
max_steps: 3600
muon: true
learning_rate: 0.0015
weight_decay: 0.18
schedule: trapezoid
warmup_steps: 100
eval_steps: 460
