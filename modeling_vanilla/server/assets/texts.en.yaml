title: Translate
direction: Languages
key: API key
source: Your text
placeholder: Type or paste here. The translation follows as you type.
target: Translation
copy: Copy
copied: Copied
attention: Show attention
chosen_sentence: "For the sentence at the cursor: {sentence}"
review: To review
all_clear: The checks found nothing. They look at numbers, terms, tags and length, and cannot judge the meaning.
unsure: The model was unsure of at least one sentence.
file_title: A file
choose: Choose a file
drop: or drop one on this page
file_help: "{formats}. Up to {megabytes} MB. It comes back in the same format, and is deleted after {minutes} minutes."
file_options: Encoding and table columns
encoding: Encoding
columns: Columns to translate, separated by commas
working: Translating {name}…
finished: "Segments translated: {segments}. To review: {flagged}."
download: Download {name}
more: "{count} more are not shown."
one_file: Drop one file at a time.
too_large: The file is larger than {megabytes} MB.
too_long: The text is longer than {limit} characters. Send it as a file.
needs_key: Enter the API key above.
offline: The server did not answer. Is it still running?
busy: The server is busy. Try again soon.
failed: This could not be translated.
no_attention: The attention page could not be made
to_front: Go to the front page
findings: {}  # the server's own messages are in English
