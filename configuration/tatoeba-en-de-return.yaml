# The third stage of the bundled model: a short return to the corpus, with enough swaps to keep it copying.
#   vanilla train configuration/tatoeba-en-de-return.yaml --output-dir runs/tatoeba-en-de-return
model: runs/tatoeba-en-de-copying/_run/checkpoints/checkpoint-3600  # the last weights of the second stage
train: [data/tatoeba-en-de/train.en.gz, data/tatoeba-en-de/train.de.gz]
valid: [data/tatoeba-en-de/dev.en, data/tatoeba-en-de/dev.de]
license: cc-by-2.0

swaps: 0.15

batch_tokens: 4096
max_steps: 400
muon: true
learning_rate: 0.0005
schedule: trapezoid
warmup_steps: 20
eval_steps: 400
