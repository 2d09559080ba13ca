import json
import os

import pytest
from datasets import Dataset, DatasetDict, Features, Translation

from modeling_vanilla import UserError
from modeling_vanilla.data.cleaning import clean
from tests import hub_server
from tests.data.files import PAIRS, corpus, pairs_of, read, records, write

TEST_PAIRS = [("Goodbye", "Tschüss")]


def translations(pairs, languages=("de", "en")):
    rows = [{"translation": dict(zip(languages, pair[::-1], strict=True))} for pair in pairs]
    return Dataset.from_list(rows, Features({"translation": Translation(list(languages))}))


def write_like_wmt14(folder, separator="/"):
    """A configuration for each pair of languages, each with its splits in Parquet shards."""
    shards = {"train-00000-of-00002": PAIRS[:2], "train-00001-of-00002": PAIRS[2:], "test-00000-of-00001": TEST_PAIRS}
    configs = []
    for config in ("cs-en", "de-en"):
        for name, pairs in shards.items():
            path = folder / f"{config}{separator}{name}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            translations(pairs, config.split("-")).to_parquet(path)
        files = [{"split": split, "path": f"{config}{separator}{split}-*"} for split in ("train", "test")]
        configs.append({"config_name": config, "data_files": files})
    write(folder / "README.md", f"---\nconfigs: {json.dumps(configs)}\n---\n")
    return folder


@pytest.fixture
def dataset_hub(hub, monkeypatch):
    """The loopback Hub, also answering for datasets. The library's two calls to other services are off."""
    routes = [
        (
            method,
            pattern.replace("/api/models/", "/api/datasets/") if "/api/" in pattern else f"/datasets{pattern}",
            name,
        )
        for method, pattern, name in hub_server.ROUTES
        if name in ("model_info", "tree", "resolve")
    ]
    routes.append(("POST", f"/api/datasets/{hub_server.REPO}/paths-info/(?P<revision>.+)", "paths_info"))

    def paths_info(self, repo_id, revision):
        return [entry for entry in self.tree(repo_id, revision, None) if entry["path"].encode() in self.body]

    monkeypatch.setattr(hub_server, "ROUTES", routes + hub_server.ROUTES)
    monkeypatch.setattr(hub_server.Handler, "paths_info", paths_info, raising=False)
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)
    return hub


def test_a_dataset_on_the_hub_is_read_by_name(tmp_path, dataset_hub):
    dataset_hub.serve(write_like_wmt14(tmp_path / "wmt", separator="_"), "your-name/news")
    assert pairs_of(clean(corpus(dataset="your-name/news"), tmp_path)[0]) == PAIRS
    assert read(dataset="your-name/news", dataset_config="de-en", split="test") == TEST_PAIRS
    with pytest.raises(UserError, match="your-name/missing"):
        read(dataset="your-name/missing")


def test_a_folder_in_the_hubs_layout_is_read_by_configuration_and_split(tmp_path):
    folder = write_like_wmt14(tmp_path)
    assert read(dataset=folder) == PAIRS
    assert read(dataset=folder, dataset_config="de-en", split="test") == TEST_PAIRS
    with pytest.raises(UserError, match="--split to one of train, test"):
        read(dataset=folder, split="dev")
    with pytest.raises(UserError, match=r"(?s)cs-en.*--dataset-config"):
        read(dataset=folder, target_lang="ko")


def test_objects_and_saved_datasets_are_read(tmp_path):
    splits = DatasetDict(train=translations(PAIRS), test=translations(TEST_PAIRS))
    splits.save_to_disk(tmp_path)
    assert read(dataset=splits) == read(dataset=tmp_path) == read(dataset=tmp_path / "train") == PAIRS
    assert read(dataset=tmp_path, split="test") == TEST_PAIRS
    assert read(dataset=splits["train"].select([2, 0])) == [PAIRS[2], PAIRS[0]]


def test_a_changed_dataset_is_never_served_from_the_cache(tmp_path):
    (tmp_path / "data").mkdir()
    for target in ("null", "Null"):
        os.utime(write(tmp_path / "data/train.csv", f"en,de\n007,{target}\n"), (0, 0))
        for dataset in (tmp_path / "data", Dataset.from_list(records([("007", target)]))):
            assert pairs_of(clean(corpus(dataset=dataset), tmp_path / "cache")[0]) == [("007", target)]


def write_configs(folder, configs, card=True):
    """Each configuration maps its splits to their records."""
    listed = []
    for config, splits in configs.items():
        for split, rows in splits.items():
            (folder / config / split).mkdir(parents=True)
            Dataset.from_list(rows).to_parquet(folder / config / split / "0000.parquet")
        listed.append({"config_name": config, "data_files": [{"split": s, "path": f"{config}/{s}/*"} for s in splits]})
    write(folder / "README.md", f"---\nconfigs: {json.dumps(listed)}\n---\n" if card else "# A dataset")
    return folder


@pytest.mark.parametrize("card", [True, False])
def test_opus_books_numbers_are_not_indonesian(tmp_path, card):
    rows = {code: [{"id": "0", "translation": {"en": "dog", code: code}}] for code in ("id", "no", "zh_TW", "zh_CN")}
    write_configs(tmp_path, {f"en-{code}": {"train": rows[code]} for code in rows}, card)
    for wanted, code in {"id": "id", "nb": "no", "zh": "zh_CN", "zh-Hant": "zh_TW"}.items():
        assert read(dataset=tmp_path, target_lang=wanted) == [("dog", code)]


@pytest.mark.parametrize("card", [True, False])
def test_iwslt_gives_each_pair_once_though_it_has_both_directions(tmp_path, card):
    splits = {"train": records(PAIRS), "validation": records(PAIRS[:1]), "test": records(TEST_PAIRS)}
    write_configs(tmp_path, {"iwslt2017-de-en": splits, "iwslt2017-en-de": splits}, card)
    assert read(dataset=tmp_path) == PAIRS
    assert read(dataset=tmp_path, dataset_config="iwslt2017-de-en", split="test") == TEST_PAIRS


@pytest.mark.parametrize(
    ("layout", "card"), [("eng_Latn-deu_Latn", True), ("all", True), ("all", False), ("by language", True)]
)
def test_flores_in_each_of_its_layouts(tmp_path, layout, card):
    def splits(make_row):
        return {"dev": [make_row(0, PAIRS[0])], "devtest": [make_row(*row) for row in enumerate(PAIRS)]}

    configs = {layout: splits(lambda i, pair: {"id": i, "sentence_eng_Latn": pair[0], "sentence_deu_Latn": pair[1]})}
    if layout == "by language":
        sides = {"eng_Latn": 0, "deu_Latn": 1, "fra_Latn": 0}
        configs = {
            code: splits(lambda i, pair, side=side: {"id": i, "text": pair[side]}) for code, side in sides.items()
        }
    flores = corpus(dataset=write_configs(tmp_path / "flores", configs, card), split="devtest")
    assert pairs_of(clean(flores, tmp_path)[0]) == PAIRS


def test_languages_whose_sentences_differ_are_not_joined(tmp_path):
    write_configs(tmp_path, {code: {"train": [{"id": code, "text": "a"}]} for code in ("en", "de")})
    with pytest.raises(UserError, match="cannot be paired"):
        read(dataset=tmp_path)
