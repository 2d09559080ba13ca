title: 번역
direction: 언어
key: API 키
source: 원문
placeholder: 여기에 입력하거나 붙여 넣으세요. 입력하는 대로 번역됩니다.
target: 번역문
copy: 복사
copied: 복사됨
attention: 어텐션 보기
chosen_sentence: "커서가 있는 문장: {sentence}"
review: 검토할 점
all_clear: 검사에서 발견된 문제가 없습니다. 숫자, 용어, 태그, 길이만 검사하며 뜻이 맞는지는 판단하지 못합니다.
unsure: 모델이 확신하지 못한 문장이 있습니다.
file_title: 파일 번역
choose: 파일 선택
drop: 또는 이 페이지에 파일을 끌어다 놓으세요
file_help: "{formats}. 최대 {megabytes}MB. 같은 형식으로 돌려드리며 {minutes}분 뒤에 삭제됩니다."
file_options: 인코딩과 표의 열
encoding: 인코딩
columns: 번역할 열(쉼표로 구분)
working: "{name} 번역 중…"
finished: "번역한 세그먼트 {segments}개, 검토할 세그먼트 {flagged}개"
download: "{name} 내려받기"
more: 나머지 {count}개는 표시하지 않았습니다.
one_file: 파일은 한 번에 하나씩 놓아 주세요.
too_large: 파일이 {megabytes}MB보다 큽니다.
too_long: 글이 {limit}자를 넘습니다. 파일로 보내 주세요.
needs_key: 위에 API 키를 입력하세요.
offline: 서버가 응답하지 않습니다. 서버가 실행 중인지 확인하세요.
busy: 서버가 바쁩니다. 잠시 뒤에 다시 시도하세요.
failed: 번역하지 못했습니다.
no_attention: 어텐션 페이지를 만들지 못했습니다
to_front: 첫 페이지로 가기
findings:
  empty: 모델이 아무것도 쓰지 않아 원문을 그대로 두었습니다
  script: 모델이 배운 적 없는 문자여서 원문을 그대로 두었습니다
  limit: 길이 제한에서 번역이 멈췄습니다. 같은 말이 반복되거나 문장이 끝나지 않았을 수 있습니다
  loop: 번역문에 같은 말이 반복됩니다
  short: 번역문이 원문보다 훨씬 짧습니다. 빠진 내용이 있을 수 있습니다
  long: 번역문이 원문보다 훨씬 깁니다
  number: 숫자가 빠졌거나 바뀌었습니다
  span: 그대로 두어야 할 부분이 빠졌거나 바뀌었습니다
  term: 용어집의 용어가 빠졌습니다
  added: 원문에 없는 것이 번역문에 있습니다
  order: 순서를 지켜야 할 요소를 모델이 옮겼습니다. 뜻이 달라졌을 수 있습니다
  guessed: 모델이 쓰지 않아 위치를 추정해서 넣었습니다
