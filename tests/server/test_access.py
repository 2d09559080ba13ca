import pytest

from modeling_vanilla.errors import UserError
from modeling_vanilla.server.access import Access
from tests.server.running import EN_DE, Holding, running_scripted, translate, upload

FIELDS = {"q": "The cat.", **EN_DE}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.1"])
def test_an_address_beyond_this_computer_needs_a_key_or_a_choice(address):
    with pytest.raises(UserError, match="--api-key"):
        Access().check_address(address)
    Access("secret").check_address(address)
    Access(is_open=True).check_address(address)


@pytest.mark.parametrize(
    "options", [{"api_key": ""}, {"origins": ["app.example"]}, {"origins": ["https://a.example/b"]}]
)
def test_a_setting_that_would_not_work_is_refused(options):
    with pytest.raises(UserError):
        Access(**options)


def test_all_work_needs_the_key():
    with running_scripted(access=Access("sécret")) as server:
        for path in ("/translate", "/detect", "/translate_file", "/explain"):
            assert server.client.post(path, data=FIELDS).status_code == 400
            assert server.client.post(path, data=FIELDS | {"api_key": "secret"}).status_code == 403
        assert server.seen == []
        assert translate(server, "The cat.", api_key="sécret").status_code == 200
        for path in ("/", "/health", "/languages", "/frontend/settings"):
            assert "cret" not in server.client.get(path).raise_for_status().text


def test_only_allowed_sites_and_names_reach_the_model():
    access = Access(origins=["https://App.example:443/"], hosts=["mt.example"])
    with running_scripted(access=access) as server:
        refused = [
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
            {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
        ]
        for headers in refused:
            answer = server.client.post("/translate", data=FIELDS, headers=headers)
            assert answer.status_code == 403 and "access-control-allow-origin" not in answer.headers
        image = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
        assert server.client.get("/explain?q=cat", headers=image).status_code == 403
        assert server.seen == []

        assert server.client.get("/", headers=image | {"Sec-Fetch-Dest": "document"}).status_code == 200
        assert server.client.get("/health", headers={"Host": "other.example"}).status_code == 200
        for headers in [
            {"Origin": server.url},
            *({"Host": host} for host in ("mt.example:80", "[::1]:5", "container")),
        ]:
            assert server.client.post("/translate", data=FIELDS, headers=headers).status_code == 200
        ours = {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}
        asking = ours | {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type"}
        for answer in (
            server.client.options("/translate", headers=asking),
            server.client.post("/translate", headers=ours),
        ):
            assert answer.headers["access-control-allow-origin"] == "https://app.example"


def test_no_text_is_logged_even_when_it_fails(capfd, caplog):
    word = "confidential"
    with running_scripted(Holding()) as server:
        assert translate(server, f"The {word} poison.").status_code == 500
        assert translate(server, f"The {word} poison. " * 200).status_code == 500
        assert upload(server, f"{word}.txt", f"The {word} poison.".encode()).status_code == 500
        assert upload(server, f"{word}.yml", b"en:\n  a: The cat.\n").json()["notices"]
        server.client.get("/explain", params={"q": word, "target": "fr"})
    logged = "".join(capfd.readouterr()) + caplog.text
    assert "RuntimeError" in logged and word not in logged
