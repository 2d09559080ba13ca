# The same keys and {names} as texts.en.yaml. No particle that depends on a final consonant may follow a {name}.
title: 어텐션 들여다보기
other_language: English
theme: 밝게 / 어둡게
another_sentence: 다른 문장 넣어 보기
explain: 살펴보기
introduction: >-
  이 페이지의 숫자는 모두 모델이 이 문장을 처리하면서 실제로 계산한 값입니다. 모델은 인코더
  {encoder_layers}층과 디코더 {decoder_layers}층으로 이루어져 있고, 층마다 헤드가
  {num_heads}개 있습니다. 토큰(단어 또는 단어의 조각) 하나는 숫자 {d_model}개로 나타냅니다. 아래에서
  단어와 층, 헤드를 고르면 모든 그림이 함께 바뀝니다. 고른 내용은 페이지 주소에 담기므로 다른 사람에게 보낼 수
  있습니다.
footer: >-
  이 모델은 “Attention Is All You Need”(Vaswani 외, 2017)의 트랜스포머입니다. <s>는 번역의 시작, </s>는 문장의 끝을
  뜻합니다. “뷁 2/3” 같은 표시는 어휘에 없어서 세 바이트로 나뉜 글자의 두 번째 바이트라는 뜻입니다. 숫자는 반올림한
  값입니다.

attention: 어텐션
layer: 층
head: 헤드
token: 토큰
source: 원문
translation: 번역문
pieces: 단어 조각
show_pieces: 조각별
position: 위치
reads: 읽음
writes: 씀
strongest: 가장 많이 봄
total: 합계
layer_number: "{layer}층"
head_number: 헤드 {head}
head_name: "{kind}, {layer}층, 헤드 {head}"
layer_name: "{kind}, {layer}층, 모든 헤드"
encoder_layer: 인코더 {layer}층
decoder_layer: 디코더 {layer}층
before_layers: 첫 번째 층에 들어가기 전
after_layers: 마지막 층을 지난 뒤
mean_of_layer: 크로스 어텐션, {layer}층, 헤드 평균
mean_of_all: 크로스 어텐션, 모든 층과 헤드의 평균
encoder_token: “{token}” 토큰
decoder_token: “{token}” 읽고 “{next}” 쓰기
all_layers: 모든 층의 평균으로 보기
encoder: 인코더 셀프 어텐션
decoder: 디코더 셀프 어텐션
cross: 크로스 어텐션
encoder_short: 인코더
decoder_short: 디코더
cross_short: 크로스
masked: 마스크로 가려짐
lone_byte: (글자의 일부)
first_numbers: 숫자 {length}개 중 처음 {shown}개입니다.
all_keys: 토큰 {count}개 모두 보기
heaviest_keys: 가중치가 큰 {shown}개만 보기
other_keys: 나머지 {count}개
for_key: "“{word}” 토큰의 경우:"

alignment_title: 각 단어는 어디에서 왔을까요?
alignment_text: >-
  디코더는 단어를 하나 쓸 때마다 원문을 돌아봅니다. 선이 굵을수록 많이 주목했다는 뜻이며, 모든 헤드의 평균입니다. 어느
  단어끼리 짝인지는 아무도 가르쳐 주지 않았습니다. 다만 어텐션은 어디를 보았는지를 보여 줄 뿐, 그것이 언제나 선택의
  이유인 것은 아닙니다.

overview_title: 모든 층과 헤드
overview_text: >-
  네모 하나가 헤드 하나입니다. 행은 바라보는 단어, 열은 그 대상이 되는 단어이고, 한 행을 모두 더하면 1입니다. 이
  페이지의 가중치 그림은 모두 같은 색 눈금을 씁니다. 네모를 고르면 아래에서 크게 볼 수 있습니다.
encoder_summary: 원문이 원문 자신을 봅니다.
decoder_summary: 번역문이 지금까지 쓴 부분만 봅니다. 회색 삼각형은 마스크가 가린 곳입니다.
cross_summary: 번역문이 원문을 봅니다.
row_of_source: “{word}”에서 바라보는 곳
row_of_target: 디코더가 “{word}” 부분을 쓸 때 바라보는 곳
words_note: >-
  모델은 단어의 조각을 단위로 계산합니다. 단어의 열은 그 조각들의 열을 더한 것이고, 단어의 행은 조각들의 행을 평균한
  것입니다. 위쪽 막대에서 “조각별”을 켜면 조각을 따로 볼 수 있습니다.

shift_title: 디코더는 한 걸음 뒤에 있습니다
shift_text: >-
  디코더는 아직 쓰지 않은 토큰을 읽을 수 없습니다. 각 위치는 바로 앞의 토큰을 읽고 다음 토큰을 예측하므로, 아래 두
  줄은 같은 문장이 한 칸 어긋난 것입니다. 번역문의 단어를 고르면 그 단어를 쓰는 위치를 따라가게 됩니다.

walk_title: 단어 하나 따라가기
walk_text: >-
  고른 단어가 한 조각씩 헤드를 통과하는 과정을 따라가 보세요. 3단계부터 7단계까지가 논문의 식 1, softmax(Q
  Kᵀ / √d_k) V입니다. 색 띠는 벡터입니다. 파랑은 양수, 주황은 음수이고, 진할수록 절댓값이 큽니다. 띠를 누르면
  숫자가 펼쳐집니다.
by_hand_text: 3단계부터 6단계까지는 계산기로 검산할 수 있습니다. 각 숫자를 그 앞에 나온 반올림한 숫자로 계산했기 때문에, 끝자리는 모델의 값과 조금 다를 수 있습니다.

embed_title: 임베딩에 위치 더하기
embed_text: >-
  토큰마다 학습된 벡터가 하나씩 있는데, 이것이 임베딩입니다. 어텐션만으로는 순서를 알 수 없으므로 위치에 따라 정해지는
  벡터를 여기에 더합니다.
embed_note: “{word}” 토큰은 임베딩 행렬의 {id}번 행입니다.
embedding: 임베딩
scaled_embedding: 임베딩 × √{d_model}
plus_position: + 위치 {position}
equals_input: = 입력

project_title: 쿼리, 키, 값
project_text: >-
  학습된 행렬 세 개가 토큰에 세 가지 역할을 줍니다. 쿼리 q는 내가 찾는 것, 키 k는 남이 나를 찾을 때 보는 이름표, 값 v는
  선택되었을 때 건네줄 내용입니다. 이 세 행렬은 헤드마다 따로 있습니다.
x_first: x는 첫 번째 층에 들어가는 “{word}” 토큰의 벡터입니다.
x_later: x는 앞선 어텐션과 피드포워드 단계를 모두 거친 “{word}” 토큰의 벡터입니다.
memory_note: 여기서는 키와 값을 인코더의 출력으로 만듭니다. m은 그중 “{word}” 토큰의 벡터입니다.
project_note: "q의 첫 번째 숫자는 x와 W_Q의 첫 번째 열을 곱한 것입니다: {sum}"

dot_title: 내적
dot_text: >-
  쿼리를 모든 키와 비교합니다. 같은 자리의 숫자끼리 곱한 뒤 모두 더하면 됩니다. 부호가 같으면 점수가 오르고 다르면
  내려갑니다. 왜 내적일까요? 두 벡터가 얼마나 잘 맞는지를 재면서도, 행렬 곱 한 번으로 모든 토큰 쌍을 계산할 수 있기
  때문입니다.
q_of: “{word}”의 q
k_of: “{word}”의 k
pick_a_key: 행을 고르면 그 점수가 어떻게 나왔는지 볼 수 있습니다.
terms_caption: "항 {d_k}개 전부: “{query}”의 q × “{key}”의 k"
dot_sum: 곱 {d_k}개의 합 = {sum}

scale_title: √d_k로 나누기
scale_text: >-
  서로 무관한 곱 {d_k}개를 더하면 그 크기는 곱 하나의 √{d_k} = {root_d_k}배쯤 됩니다. 그만큼 다시 나누어 주면 헤드의
  차원이 커져도 점수의 크기는 비슷하게 유지됩니다.
divided: "÷\u00a0{root_d_k}"

mask_title: 마스크
mask_text: >-
  학습할 때 디코더는 번역문 전체를 한꺼번에 받으므로 다음 단어를 그냥 베낄 수도 있습니다. 뒤에 오는 단어의 점수에 −∞를
  더하면 그 가중치가 정확히 0이 되어 미리 볼 수 없습니다.
mask: 마스크
plus_mask: 마스크 적용
mask_encoder: 원문은 이미 다 알고 있으므로 가리는 것이 없습니다. 마스크의 효과는 디코더 셀프 어텐션에서 볼 수 있습니다.
mask_cross: 디코더는 원문 전체를 읽어도 됩니다. 마스크의 효과는 디코더 셀프 어텐션에서 볼 수 있습니다.
mask_decoder: 이 토큰보다 뒤에 있어서 가려진 토큰은 {count}개입니다.

softmax_title: 소프트맥스
softmax_text: >-
  e를 각 점수만큼 거듭제곱한 뒤 그 합으로 나눕니다. 결과는 음수가 될 수 없고 모두 더하면 1입니다. 점수가 1 높으면
  가중치는 2.7배가 됩니다. 점수의 차이만 중요하므로, 수가 너무 커지지 않도록 먼저 모든 점수에서 최댓값을 뺍니다.
lowered: x = 점수 − 최댓값
rounded_weights: 가중치의 합이 정확히 1이 아닌 것은 하나하나 반올림했기 때문입니다.
weights_by_word: 같은 가중치를 단어별로 더한 것
own_weights: 모델이 실제로 얻은 값은 {weight}입니다. 16비트로 반올림하거나 어텐션이 논문과 다르기 때문입니다. 그림과 다음 단계에는 모델의 가중치를 씁니다.
weight: 가중치

mix_title: 가중합
mix_text: >-
  각 값에 가중치를 곱해서 모두 더합니다. 한 토큰에서 다른 토큰으로 정보가 옮겨 가는 곳은 이 단계뿐입니다.
equals_head: = 헤드의 출력
lighter_terms: + 나머지 {count}개

join_title: 헤드 합치기
join_text: >-
  다른 헤드들도 저마다의 행렬로 같은 계산을 했습니다. 그 출력을 나란히 이어 붙이고 W_O를 곱해 숫자 {d_model}개로
  섞습니다. 결과는 토큰의 원래 벡터에 더합니다. 어텐션은 벡터를 갈아 치우는 것이 아니라 고쳐 쓰는 셈입니다.
  층 정규화는 벡터의 평균과 퍼진 정도를 일정하게 맞춰 줍니다.
joined: 이어 붙여서 × W_O
add: + 잔차 연결
add_and_norm: + x, 층 정규화

feed_title: 피드포워드 신경망
feed_text: >-
  이제 각 토큰이 모아 온 정보를 혼자서 가공합니다. 벡터를 넓히고, 음수를 억제한 다음, 다시 좁힙니다.
  여기까지가 한 층입니다.
cross_comes_first: 디코더에서는 앞 단계와 이 단계 사이에 크로스 어텐션을 거칩니다.
feed_note: 이 토큰에서는 유닛 {d_ff}개 중 {active}개가 0보다 큽니다.

predict_title: 다음 단어
predict_text: >-
  디코더의 마지막 층을 지난 벡터를 토큰 {vocab_size}개의 출력 벡터와 각각 내적해서 점수(로짓)를 얻습니다. 소프트맥스를
  한 번 더 거치면 로짓이 확률이 됩니다.
logit: 로짓
probability: 확률
other_tokens: 나머지 토큰의 확률을 모두 더하면 {rest}입니다.
search_note: >-
  탐색은 “{word}” 다음에 “{next}” 토큰을 골랐습니다. 문장 전체를 비교하므로 언제나 확률이 가장 높은 토큰을 고르는 것은
  아닙니다.
given_note: 입력한 번역문에서는 “{word}” 다음에 “{next}” 토큰이 옵니다.
encoder_predicts_nothing: >-
  인코더는 단어를 예측하지 않습니다. 인코더의 출력은 크로스 어텐션의 키와 값이 됩니다. 아래는 번역문의 각 단어가
  “{word}” 토큰에 주목한 정도입니다. 그 단어들을 따라가려면 크로스 어텐션을 고르세요.

questions_title: 네 가지 질문
clearest_example: 가장 뚜렷한 예로 이동
scaling_title: √d_k로 나누지 않으면 어떻게 될까요?
scaling_text: >-
  소프트맥스는 차이를 키웁니다. 점수가 크면 토큰 하나가 가중치를 거의 독차지하고, 점수를 조금 바꿔도 결과가 거의 변하지
  않아 학습이 잘 되지 않습니다. 고른 단어의 점수로 두 경우를 비교해 보세요.
with_scaling: 나눌 때
without_scaling: 안 나눌 때
scaling_note: “{word}” 토큰의 가중치는 나누면 {scaled}%, 나누지 않으면 {unscaled}%입니다.

symmetry_title: Q와 K는 결국 같은 것 아닌가요?
symmetry_text: >-
  셀프 어텐션에서 둘은 같은 벡터에서 나오지만 곱하는 행렬이 다릅니다. 행렬이 하나뿐이라면 a가 b에 주는 점수와 b가 a에
  주는 점수가 늘 같아서 아래 두 표도 똑같을 것입니다. 행렬이 둘이기 때문에 동사는 목적어를 찾고, 목적어는 또 다른 것을
  찾을 수 있습니다.
q_against_k: "Q Kᵀ: 행의 쿼리와 열의 키"
k_against_q: "K Qᵀ: 행의 키와 열의 쿼리"
symmetry_needs_one_sentence: 양쪽에 같은 단어가 있어야 하므로, 같은 번호의 인코더 헤드를 보여 줍니다.
some_tokens: 위치 {first}부터 {last}까지의 토큰입니다.
symmetry_note: “{first}” 토큰은 “{second}” 토큰에 {there}점을 주지만, 반대 방향의 점수는 {back}점입니다.

heads_title: 헤드가 하나 더 있으면 무엇이 좋을까요?
heads_text: >-
  헤드 하나가 나누어 줄 가중치는 한 벌뿐이어서, 읽어 온 것이 모두 하나의 평균으로 섞입니다. 헤드가 여럿이면 동시에 서로
  다른 곳을 보고 그 결과를 따로 간직할 수 있습니다. 물론 비슷한 것을 배우는 헤드도 있습니다.

waves_title: 모델은 단어의 순서를 어떻게 알까요?
waves_text: >-
  1단계에서 더한 벡터 덕분입니다. 논문에서는 이 벡터를 시곗바늘처럼 서로 다른 속도로 도는 사인과 코사인으로 만듭니다.
  빠른 것은 이웃한 위치를, 느린 것은 멀리 떨어진 위치를 구별합니다.
waves_caption: 세로는 위치 0부터 {last}까지, 가로는 {d_model}개의 차원입니다. 고른 단어의 행에 테두리가 있습니다.
waves_interleaved: 사인과 코사인이 번갈아 놓여 있고, 왼쪽이 가장 빠르며 오른쪽으로 갈수록 느려집니다.
waves_halves: 이 모델은 사인을 왼쪽 절반에, 코사인을 오른쪽 절반에 각각 빠른 것부터 놓습니다.
waves_learned: 이 모델은 사인파를 쓰지 않습니다. 토큰의 벡터처럼 위치마다 벡터를 하나씩 학습했습니다.
waves_none: 이 모델은 위치 벡터를 더하지 않으므로 표가 모두 0입니다. 순서는 어텐션을 통해서만 알 수 있습니다.
