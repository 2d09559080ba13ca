"""The protocol, on the bundled model."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_vanilla.errors import UserError
from modeling_vanilla.server.directions import Directions
from modeling_vanilla.server.limits import Limits
from tests.server.running import EN_DE, running, running_scripted, translate, upload, wait_until
from tests.translation.scripted import scripted, well_read

JSON = {"Content-Type": "application/json"}


def test_every_way_of_sending_a_text_gives_the_same(server, bundled):
    text, post = "I like the café.\n\nIt costs €5.", server.client.post
    fields = {"q": text, **EN_DE}
    answers = [
        post("/translate", json=fields),
        post("/translate", content=json.dumps(fields).encode("utf-8-sig"), headers=JSON),
        post("/translate", data=fields),
        post("/translate", data=fields | {"q": text.replace("\n", "\r\n")}),
        post("/translate", content=f"q={text}&source=en&target=de".encode()),  # as `curl -d` sends it
        post("/translate", files={name: (None, value) for name, value in fields.items()}),
        post("/translate", params=fields),
        post("/translate", json=fields | {"source": "EN-us", "target": "de_DE", "format": None, "alternatives": "0"}),
    ]
    assert [answer.json()["translatedText"] for answer in answers] == [bundled(text)] * len(answers)
    assert list(answers[0].json()) == ["translatedText", "findings", "confidence"]


def test_a_list_has_an_entry_for_each_text_with_its_findings(server):
    answer = translate(server, ["I have a dog.", "", "Pay 30 euros."]).json()
    assert answer["translatedText"] == ["Ich habe einen Wauwau.", "", "Zahlen Sie 40 Euro."]
    assert answer["findings"][:2] == [[], []]
    assert (answer["findings"][2][0]["kind"], answer["findings"][2][0]["subject"]) == ("number", "30")


def test_html_keeps_its_tags_and_has_the_glossary_and_the_memory(server):
    pages = ["<p>I have a <b>dog</b>.</p><script>say('Hello')</script>", "<li>Pay 30 euros.</li>", "<hr>"]
    answer = translate(server, pages, format="html", source="auto", alternatives=1).json()
    assert answer["translatedText"] == [
        "<p>Ich habe einen <b>Wauwau</b>.</p><script>say('Hello')</script>",
        "<li>Zahlen Sie 40 Euro.</li>",
        "<hr>",
    ]
    assert [bool(found) for found in answer["findings"]] == [False, True, False]
    assert answer["alternatives"] == [[], [], []]


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_long_text_gets_the_translation_of_the_python_call(server, bundled, format):
    from modeling_vanilla.documents.translating import translate_content

    text = " ".join(f"Tom sent <b>{n} letters</b> to {{name}}. Is that true?\n" for n in range(2, 50))
    expected = bundled(text) if format == "text" else translate_content(bundled, text, "html").content
    assert len(text) > 2000 and translate(server, text, format=format).json()["translatedText"] == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Welcome", "en"),
        ("Das ist mein Haus.", "de"),
        ("나는 학생입니다.", "ko"),
        ("Où est la gare, s'il vous plaît ?", "fr"),
    ],
)
def test_detection(server, text, language):
    assert server.client.post("/detect", json={"q": text}).json()[0]["language"] == language
    answer = translate(server, text, source="auto")
    if language in ("en", "de"):
        assert answer.json()["detectedLanguage"]["language"] == language
        assert (answer.json()["translatedText"] == text) == (language == "de")
    else:
        assert answer.status_code == 400 and repr(language) in answer.json()["error"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"q": ""}, "missing q"),
        ({"q": []}, "missing q"),
        ({"source": None}, "missing source"),
        ({"target": "fr"}, "This server has en to de"),
        ({"source": "de", "target": "en"}, "not supported"),
        ({"source": "auto", "target": "fr"}, "not supported"),
        ({"format": "pdf"}, "format 'pdf'"),
        ({"q": ["Hi", 3]}, "text 2: expected a string"),
        ({"q": "a\ud800"}, "not valid Unicode"),
        ({"alternatives": "many"}, "must be a number"),
        ({"alternatives": 11}, "10 or less"),
        ({"q": "a" * 200_001}, "limit is 200,000"),
        ({"q": ["a"] * 5001}, "limit is 5,000"),
    ],
)
def test_a_mistake_gets_400_and_its_cause(server, fields, message):
    answer = server.client.post("/translate", content=json.dumps({"q": "Hi", **EN_DE} | fields), headers=JSON)
    assert answer.status_code == 400 and message in answer.json()["error"]


@pytest.mark.parametrize(
    ("body", "headers", "message"),
    [
        (b"[1]", JSON, "must be an object"),
        (b"[" * 100_000, JSON, "Invalid JSON"),
        (b'{"q": "caf\xe9"}', JSON, "Invalid JSON"),
        (b"q=caf%E9", {}, "not in UTF-8"),
        (b'{"q": "Hi"}', {}, "Content-Type"),
        (b"q=a&" * 6000, {}, "5,000 texts"),
        (b"nonsense", {"Content-Type": "multipart/form-data; boundary=x"}, "multipart"),
    ],
    ids=range(7),
)
def test_a_malformed_body_gets_400_and_its_cause(server, body, headers, message):
    answer = server.client.post("/translate", content=body, headers=headers)
    assert answer.status_code == 400 and message in answer.json()["error"]


TEXT = st.text(st.characters(), max_size=12)
VALUES = st.recursive(st.none() | st.booleans() | st.floats() | TEXT, lambda x: st.lists(x) | st.dictionaries(TEXT, x))


@given(
    st.dictionaries(st.sampled_from(["q", "source", "target", "format", "alternatives", "api_key"]), VALUES, max_size=2)
)
def test_no_value_of_a_field_fails_the_server(server, fields):
    answer = server.client.post("/translate", content=json.dumps({"q": "Hi", **EN_DE} | fields), headers=JSON)
    assert (answer.status_code, next(iter(answer.json()))) in [(200, "translatedText"), (400, "error")]


def test_other_errors_have_the_same_shape(server):
    assert server.client.get("/translate").json() == {"error": "Method Not Allowed"}
    assert server.client.get("/assets/texts.en.yaml").json() == {"error": "Not Found"}


def test_several_models_are_found_by_their_languages():
    with scripted(parts=well_read()) as german, scripted(parts=well_read("kor_Hang", "eng")) as korean:
        with running(german, korean) as server:
            languages = server.client.get("/languages").json()
            assert [one["targets"] for one in languages] == [["de"], [], ["en"]]
            assert (languages[2]["code"], languages[2]["name"]) == ("ko", "Korean")
            answer = translate(server, "나는 학생입니다.", source="auto", target="en").json()
            assert answer["detectedLanguage"]["language"] == "ko"
        with pytest.raises(UserError, match="Two models translate en into de"):
            Directions([german, german])


def test_a_file_comes_back_with_what_to_review(server):
    content = json.dumps({"pet": "I have a dog.", "bill": "Pay 30 euros."})
    answer = upload(server, "en.JSON", content.encode(), source="auto").json()
    download = server.client.get(answer["translatedFileUrl"])
    assert download.json() == {"pet": "Ich habe einen Wauwau.", "bill": "Zahlen Sie 40 Euro."}
    assert (answer["segments"], answer["segmentsToReview"]) == (2, 1)
    assert "bill" in answer["review"][0]["place"]
    assert download.headers["content-type"] == "application/octet-stream"


@pytest.mark.parametrize(
    ("sent", "received"),
    [
        ("../../a.txt", "a.de.txt"),
        ("C:\\Users\\me\\보고서 1.txt", "보고서 1.de.txt"),
        ("50% #1?;.txt", "50% #1?;.de.txt"),
        ("a" * 300 + ".txt", "a" * 100 + ".de.txt"),
    ],
    ids=range(4),
)
def test_a_files_name_only_names_its_translation(server, sent, received):
    url = upload(server, sent, b"Thank you.").json()["translatedFileUrl"]
    assert server.client.get(url).headers["content-disposition"] == f"attachment; filename*=UTF-8''{quote(received)}"
    assert server.client.get(url.replace("/download_file/", "/download_file/x")).status_code == 404


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF", "save it as docx"),
        ("a", b"Hello", "must end in one of"),
        ("a.docx", b"Hello", "a.docx cannot be opened"),
        ("a.txt", "café".encode("cp1252"), "a.txt, line 1"),
    ],
)
def test_a_file_that_cannot_be_read_gets_400(server, name, content, message):
    answer = upload(server, name, content)
    assert answer.status_code == 400 and message in answer.json()["error"]


def test_a_files_encoding_and_columns_can_be_given(server):
    answer = upload(server, "a.csv", "n°,note\n1,Thank you.\n".encode("cp1252"), encoding="cp1252", text_columns="note")
    content = server.client.get(answer.json()["translatedFileUrl"]).content.decode("cp1252")
    assert content.startswith("n°,note,note (de)\n1,Thank you.,Dank")


def test_translated_files_are_limited_and_then_deleted():
    with running_scripted(limits=Limits(download_megabytes=1, download_seconds=2)) as server:
        url = upload(server, "a.html", b"<p>The cat.</p><!--" + b"-x" * 2**19 + b"-->").json()["translatedFileUrl"]
        assert upload(server, "b.txt", b"The cow.").status_code == 429
        wait_until(lambda: server.client.get(url).status_code == 404)
        assert upload(server, "b.txt", b"The cow.").status_code == 200
