"""Two clients that were written for LibreTranslate, unchanged."""

import asyncio

import libretranslate_aio
import pytest
from libretranslatepy import LibreTranslateAPI

from modeling_vanilla.server.access import Access
from tests.server.running import running

TEXTS = ["Where is the station?", "I like coffee & tea."]


def test_libretranslatepy(bundled):
    with running(bundled, access=Access("secret")) as server:
        client = LibreTranslateAPI(server.url, api_key="secret")
        assert client.translate(TEXTS[0], "en", "de") == "Wo ist der Bahnhof?"
        assert client.translate(TEXTS[1], "auto", "de") == bundled(TEXTS[1])
        assert client.detect("Ich möchte eine Tasse Kaffee.")[0]["language"] == "de"
        assert client.languages() == [
            {"code": "en", "name": "English", "targets": ["de"]},
            {"code": "de", "name": "German", "targets": []},
        ]


def test_libretranslate_aio(bundled, tmp_path):
    (path := tmp_path / "notes.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    with running(bundled, access=Access("secret")) as server:
        with libretranslate_aio.LibreTranslate(server.url, api_key="secret") as client:
            assert client.health()
            found = client.translate(TEXTS, "auto", "de", alternatives=2)
            assert found.translated_text == bundled(TEXTS)
            assert found.alternatives == [[one.text for one in best[1:]] for best in bundled.n_best(TEXTS, 3)]
            assert [one.language for one in found.detected_language] == ["en", "en"]
            html = client.translate(f"<p class=a>{TEXTS[0]}</p>", "en", "de", format="html")
            assert html.translated_text == "<p class=a>Wo ist der Bahnhof?</p>"
            url = client.translate_file(path, "en", "de").translated_file_url
            assert server.client.get(url).text == "\n".join(bundled(TEXTS))
            settings = client.frontend_settings()
            assert settings.key_required and ".docx" in settings.supported_files_format
            with pytest.raises(libretranslate_aio.BadRequestError, match="not supported"):
                client.translate("Hello", "en", "fr")
            with pytest.raises(libretranslate_aio.ForbiddenError):
                client.suggest("Hello", "Hallo", "en", "de")

        async def with_a_wrong_key():
            async with libretranslate_aio.AsyncLibreTranslate(server.url, api_key="wrong") as client:
                await client.translate("Hello", "en", "de")

        with pytest.raises(libretranslate_aio.ForbiddenError):
            asyncio.run(with_a_wrong_key())
