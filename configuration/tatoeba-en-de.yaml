# The first stage of the bundled model: English to German, from Tatoeba alone. model_card.md is its card.
#   vanilla train configuration/tatoeba-en-de.yaml --output-dir runs/tatoeba-en-de
# docs/quality.md says where the data is published and how it was split. Or add --train and --valid.
train: [data/tatoeba-en-de/train.en.gz, data/tatoeba-en-de/train.de.gz]
valid: [data/tatoeba-en-de/dev.en, data/tatoeba-en-de/dev.de]
source_lang: en
target_lang: de
license: cc-by-2.0

# 5.5 million parameters, which take 11 MB in 16 bits
encoder_layers: 4
decoder_layers: 4
d_model: 192
d_ff: 768
num_heads: 4
vocab_size: 7000
dropout: 0.1
swaps: 0  # they come in the second stage
gnmt_alpha: 0.6

batch_tokens: 4096
max_steps: 11000
muon: true
learning_rate: 0.003
weight_decay: 0.18
schedule: trapezoid
warmup_steps: 400
eval_steps: 550
