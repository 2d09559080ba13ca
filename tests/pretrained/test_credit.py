import pytest

from modeling_vanilla import UserError
from modeling_vanilla.pretrained.credit import Credit, read_credit


def card(folder, text, encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_bytes(text.encode(encoding))
    return folder


def test_a_hub_model_is_credited_itself_with_the_licence_of_that_revision(tmp_path, hub):
    first = hub.serve(card(tmp_path, "---\nlicense: mit\nbase_model: its/parent\n---\n"), "some/model")
    hub.serve(card(tmp_path, "---\nlicense: apache-2.0\n---\n"), "some/model")
    assert read_credit("some/model") == Credit("some/model", "apache-2.0")
    assert read_credit("some/model", first) == Credit("some/model", "mit")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_folder_passes_on_the_credit_in_its_card(tmp_path, encoding, newline):
    text = "---\nlicense: other\nlicense_name: own\nlicense_link: LICENSE\nbase_model:\n- some/model\n---\nText"
    card(tmp_path, text.replace("\n", newline), encoding)
    (tmp_path / "LICENSE").write_text("Terms")
    assert read_credit(tmp_path) == Credit("some/model", "other", "own", "LICENSE", (tmp_path / "LICENSE",))


@pytest.mark.parametrize("recorded", ["runs/en-de", "./earlier", "/home/me/model", "C:\\models\\en-de", "[a/b, c/d]"])
def test_a_path_is_never_the_base_model(tmp_path, monkeypatch, recorded):
    monkeypatch.chdir(tmp_path)
    card(tmp_path / "runs/en-de", f"---\nbase_model: {recorded}\n---\n")
    assert read_credit("runs/en-de") == Credit()


def test_no_card_or_no_header_gives_no_credit(tmp_path):
    assert read_credit(tmp_path) == read_credit(card(tmp_path, "# Just text")) == Credit()


def test_a_broken_header_is_named_and_not_taken_for_no_licence(tmp_path):
    with pytest.raises(UserError, match=r"README\.md: its YAML header"):
        read_credit(card(tmp_path, "---\nlicense: [mit\n---\n"))
