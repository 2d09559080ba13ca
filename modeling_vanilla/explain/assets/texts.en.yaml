# Plain text. A {name} is a field of the model's config, or a value that the script supplies.
title: Attention at work
other_language: 한국어
theme: Light / dark
another_sentence: Try another sentence
explain: Explain
introduction: >-
  Every number on this page comes from the model as it handles this sentence. It has {encoder_layers} encoder and
  {decoder_layers} decoder layers with {num_heads} heads each, and it holds each token (a word, or a piece of one) as
  {d_model} numbers. Choose a word, a layer and a head below, and every figure follows. The page's address keeps your
  choice, so you can send it to someone.
footer: >-
  The model is the Transformer of “Attention Is All You Need” (Vaswani et al., 2017). <s> starts a translation and
  </s> ends a sentence. A label such as “뷁 2/3” is the second of the three bytes of a character that has no token of
  its own. Numbers are rounded.

attention: Attention
layer: Layer
head: Head
token: Token
source: Source
translation: Translation
pieces: Its pieces
show_pieces: Pieces
position: position
reads: reads
writes: writes
strongest: looks most at
total: Sum
layer_number: Layer {layer}
head_number: Head {head}
head_name: "{kind}, layer {layer}, head {head}"
layer_name: "{kind}, layer {layer}, all heads"
encoder_layer: Encoder layer {layer}
decoder_layer: Decoder layer {layer}
before_layers: Before the first layer
after_layers: After the last layer
mean_of_layer: Cross-attention, layer {layer}, mean of its heads
mean_of_all: Cross-attention, mean of all layers and heads
encoder_token: token “{token}”
decoder_token: reads “{token}”, writes “{next}”
all_layers: Average over all the layers
encoder: Encoder self-attention
decoder: Decoder self-attention
cross: Cross-attention
encoder_short: Encoder
decoder_short: Decoder
cross_short: Cross
masked: hidden by the mask
lone_byte: (part of a character)
first_numbers: The first {shown} of {length} numbers.
all_keys: Show all {count} tokens
heaviest_keys: Show the {shown} heaviest
other_keys: "{count} others"
for_key: "For “{word}”:"

alignment_title: Where did each word come from?
alignment_text: >-
  Before it writes a word, the decoder looks back at the source. A thicker line means more attention, averaged over the
  heads. Nobody told the model which words match. Attention shows where it looked, which is not always why it chose.

overview_title: Every layer and head
overview_text: >-
  Each square is one head. A row is a word that looks, a column is a word that is looked at, and each row adds up to
  1. All the maps of weights on this page share one colour scale. Choose a square to enlarge it below.
encoder_summary: The source looks at itself.
decoder_summary: The translation looks at what it has written so far. The mask hides the grey triangle.
cross_summary: The translation looks at the source.
row_of_source: Where “{word}” looks
row_of_target: Where the decoder looks as it writes “{word}”
words_note: >-
  The model works on pieces of words. A whole word's column is the sum of its pieces' columns, and its row is the mean
  of their rows. Tick “Pieces” in the bar to see them apart.

shift_title: The decoder is one step behind
shift_text: >-
  The decoder cannot read a token that it has yet to write. Each position reads the token before and predicts the
  next, so the two rows here are the same sentence, shifted by one. When you choose a word of the translation, you
  follow the position that writes it.

walk_title: Follow one word
walk_text: >-
  Watch the chosen word pass through one head, one piece at a time. Steps 3 to 7 are the paper's equation 1, softmax(Q
  Kᵀ / √d_k) V. A strip is a vector: blue is positive, orange is negative, and stronger is larger. Select a strip to
  read its numbers.
by_hand_text: >-
  You can check steps 3 to 6 with a calculator. Each number there is worked out from the rounded numbers shown before
  it, so its last digits may differ a little from the model's own.

embed_title: Embedding plus position
embed_text: >-
  Each token has a learned vector, its embedding. Attention by itself has no idea of order, so a second vector, which
  depends only on the position, is added to it.
embed_note: “{word}” is row {id} of the embedding matrix.
embedding: embedding
scaled_embedding: embedding × √{d_model}
plus_position: + position {position}
equals_input: = input

project_title: Query, key and value
project_text: >-
  Three learned matrices give a token three roles. The query q is what it is looking for. The key k is what others can
  find it by. The value v is what it hands over when it is found. Every head has its own three matrices.
x_first: x is the vector of “{word}” as it enters the first layer.
x_later: x is the vector of “{word}” after all the attention and feed-forward steps before this one.
memory_note: Here keys and values come from the encoder's output. m is its vector for “{word}”.
project_note: "The first number of q is x times the first column of W_Q: {sum}"

dot_title: Dot products
dot_text: >-
  The query is compared with every key: multiply them number by number, and add up. Where the signs agree the score
  rises, and where they differ it falls. Why a dot product? It measures agreement, and one matrix product gives it for
  every pair of tokens at once.
q_of: q of “{word}”
k_of: k of “{word}”
pick_a_key: Choose a row to see where its score comes from.
terms_caption: "All {d_k} terms: q of “{query}” × k of “{key}”"
dot_sum: Sum of the {d_k} products = {sum}

scale_title: Divide by √d_k
scale_text: >-
  A sum of {d_k} unrelated products tends to be √{d_k} = {root_d_k} times as large as one of them. Dividing undoes
  that, so the scores are of a similar size however wide the head is.
divided: "÷\u00a0{root_d_k}"

mask_title: The mask
mask_text: >-
  In training the decoder is given the whole translation at once, and could simply copy the next word. Adding −∞ to
  the scores of later words prevents that: their weight becomes exactly 0.
mask: mask
plus_mask: with mask
mask_encoder: The whole source is known, so nothing is hidden. Choose decoder self-attention to see the mask act.
mask_cross: The decoder may read all of the source. Choose decoder self-attention to see the mask act.
mask_decoder: "Later tokens hidden from this one: {count}."

softmax_title: Softmax
softmax_text: >-
  Raise e to the power of each score, then divide by the sum. The results are never negative and add up to 1. A score
  that is higher by 1 gets 2.7 times the weight. Only differences matter, so the largest score is first taken from all
  of them, which keeps the powers small.
lowered: x = score − largest
rounded_weights: The weights miss 1 only because each is rounded.
weights_by_word: The same weights, added up for each word
own_weights: >-
  The model itself got {weight}, because it rounds to 16 bits or its attention differs from the paper's. The maps and
  the next steps use the model's own weights.
weight: weight

mix_title: The weighted sum
mix_text: >-
  Each value is multiplied by its weight, and they are added. This is the only step at which information moves from
  one token to another.
equals_head: = the head's output
lighter_terms: + the other {count}

join_title: Join the heads
join_text: >-
  Every head has done the same with its own matrices. Their outputs are laid end to end, and W_O mixes them into
  {d_model} numbers. The result is added to the token's vector, so attention amends it and does not replace it.
  LayerNorm brings a vector back to a steady mean and spread.
joined: end to end, × W_O
add: + residual
add_and_norm: + x, LayerNorm

feed_title: The feed-forward network
feed_text: >-
  Each token now works alone on what it has gathered. Its vector is widened, the negative numbers are
  suppressed, and it is narrowed again. That ends the layer.
cross_comes_first: In the decoder, cross-attention comes between the last step and this one.
feed_note: "{active} of the {d_ff} units are above 0 for this token."

predict_title: The next word
predict_text: >-
  After the decoder's last layer, a dot product with each of the {vocab_size} tokens' output vectors gives a score, its
  logit. One more softmax turns the logits into probabilities.
logit: Logit
probability: Probability
other_tokens: All the other tokens share the remaining {rest}.
search_note: >-
  After “{word}” the search wrote “{next}”. It compares whole sentences, so it does not always take the likeliest token.
given_note: After “{word}”, the translation that you gave continues with “{next}”.
encoder_predicts_nothing: >-
  The encoder predicts nothing: its output becomes the keys and values of cross-attention. This is how much each word
  of the translation attends to “{word}”. Choose cross-attention to follow one of them.

questions_title: Four questions
clearest_example: Go to the clearest example
scaling_title: What if we did not divide by √d_k?
scaling_text: >-
  Softmax magnifies differences. With large scores one token takes nearly all the weight, a small change in the scores
  changes almost nothing, and training has little to learn from. Here are the chosen word's scores both ways.
with_scaling: divided
without_scaling: not divided
scaling_note: “{word}” gets {scaled}% with the division, and would get {unscaled}% without it.

symmetry_title: Aren't Q and K the same thing?
symmetry_text: >-
  In self-attention both are made from the same vectors, but by different matrices. With one matrix, a's score for b
  would always equal b's score for a, and these two tables would be identical. With two, a verb can seek its object
  while the object seeks something else.
q_against_k: "Q Kᵀ: the row's query, the column's key"
k_against_q: "K Qᵀ: the row's key, the column's query"
symmetry_needs_one_sentence: >-
  This needs the same words on both sides, so it shows the encoder's head of the same number.
some_tokens: These are the tokens at positions {first} to {last}.
symmetry_note: “{first}” gives “{second}” a score of {there}, but “{second}” gives “{first}” {back}.

heads_title: What does a second head add?
heads_text: >-
  One head has one set of weights to share out, so whatever it reads is blended into one average. Several heads can look
  in different places at the same time and keep their findings apart. Some may also learn much the same thing.

waves_title: How does the model know the order of the words?
waves_text: >-
  From the vector added in step 1. In the paper it is made of sines and cosines that turn at different speeds, like the
  hands of a clock: fast ones tell neighbours apart, and slow ones tell distant positions apart.
waves_caption: Positions 0 to {last} run down, and the {d_model} dimensions across. The chosen word's row is outlined.
waves_interleaved: Sines and cosines alternate, from the fastest on the left to the slowest on the right.
waves_halves: This model keeps the sines in the left half and the cosines in the right, each from fast to slow.
waves_learned: This model uses no sinusoids. It learned a vector for each position, as it did for each token.
waves_none: This model adds no position vector, so the table is all zeros. Any sense of order comes from its attention.
