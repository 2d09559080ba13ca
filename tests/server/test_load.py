"""Many requests, long ones and failing ones. A script holds the model, so nothing depends on timing."""

import gc
import http.client
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from modeling_vanilla.server.limits import Limits
from tests.server.running import (
    Holding,
    dictionary,
    raw_request,
    running,
    running_scripted,
    translate,
    upload,
    wait_until,
)

LONG = "Please hold on. " + " ".join(f"The cat sees {n} cows." for n in range(2, 500))


@pytest.fixture
def pool():
    with ThreadPoolExecutor(45) as pool:
        yield pool


def hold(server, script, pool, text="Please hold on."):
    held = pool.submit(translate, server, text)
    wait_until(script.reached.is_set)
    return held


def test_requests_that_arrive_together_get_the_translations_of_one_batch(bundled, pool):
    texts = [
        f"{who} {what}." for who in ("I", "We", "They", "You") for what in (f"have {n} books" for n in range(2, 12))
    ]
    with running(bundled) as server:
        answers = pool.map(lambda text: translate(server, text).json()["translatedText"], texts)
        assert list(answers) == bundled(texts)


@pytest.mark.parametrize("bad", [None, 17])
def test_waiting_requests_share_one_call_and_a_bad_one_fails_alone(pool, bad):
    texts = ["The poison." if n == bad else f"The cat sees {n} cows." for n in range(40)]
    with running_scripted(script := Holding()) as server:
        translator = server.service.directions.all[0].translator
        hold(server, script, pool)
        with patch.object(translator, "n_best", wraps=translator.n_best) as n_best:
            waiting = [pool.submit(translate, server, text) for text in texts]
            wait_until(lambda: len(server.service.scheduler.shorts) == 40)
            script.released.set()
            answers = [one.result().json().get("translatedText") for one in waiting]
    assert answers == [None if n == bad else dictionary(text) for n, text in enumerate(texts)]
    assert n_best.call_count == 1 if bad is None else n_best.call_count <= 13


@pytest.mark.parametrize("as_file", [False, True])
def test_a_short_request_goes_before_the_rest_of_a_long_paragraph(pool, as_file):
    with running_scripted(script := Holding()) as server:
        long = pool.submit(upload, server, "a.txt", LONG.encode()) if as_file else pool.submit(translate, server, LONG)
        wait_until(script.reached.is_set)
        short = pool.submit(translate, server, "A cow.")
        wait_until(lambda: server.service.scheduler.shorts)
        script.released.set()
        assert short.result().status_code == long.result().status_code == 200
        assert server.seen.index("A cow.") < 20 < 499 < len(server.seen)


def test_a_full_queue_refuses_at_once_and_then_recovers(pool):
    with running_scripted(script := Holding(), limits=Limits(queue=1, long_queue=1)) as server:
        accepted = [hold(server, script, pool), pool.submit(translate, server, LONG)]
        wait_until(lambda: server.service.long_places.taken)
        for refused in (translate(server, "A cow."), translate(server, LONG), upload(server, "a.txt", b"A cow.")):
            assert refused.status_code == 429 and refused.headers["retry-after"] == "1"
        assert server.client.get("/health").json() == {"status": "ok"}
        script.released.set()
        assert [one.result().status_code for one in accepted] == [200, 200]
        assert translate(server, "A cow.").status_code == 200


def test_a_body_that_is_too_large_or_stops_coming_is_refused():
    with running_scripted(limits=Limits(file_megabytes=1, silence_seconds=1)) as server:
        with raw_request(server, "q=", length=10**10) as connection:
            assert connection.recv(1000).startswith(b"HTTP/1.1 413")
        with raw_request(server, "q=", length=10) as connection:
            assert connection.recv(1000).startswith(b"HTTP/1.1 408")
        assert server.client.post("/translate", content=(b"a" * 2**20 for _ in range(4))).status_code == 413
        assert upload(server, "a.txt", b"a" * 2**21).status_code == 413


def test_clients_that_leave_cost_no_more_time():
    with running_scripted(script := Holding()) as server:
        scheduler = server.service.scheduler
        with raw_request(server, f"source=en&target=de&q={LONG}"):
            wait_until(script.reached.is_set)
            with raw_request(server, "source=en&target=de&q=A cow."):
                wait_until(lambda: scheduler.shorts)
        wait_until(scheduler.shorts[0].answer.cancelled)
        server.client.get("/health")  # by its answer, the other connection's end has been seen too
        script.released.set()
        wait_until(lambda: server.service.is_idle)
        assert "A cow." not in server.seen and len(server.seen) < 20


def test_stopping_finishes_what_was_accepted_and_waits_for_its_download(pool):
    with running_scripted(script := Holding()) as server:
        accepted = pool.submit(upload, server, "a.txt", LONG.encode())
        wait_until(script.reached.is_set)
        server.should_exit = True
        wait_until(lambda: server.client.get("/health").status_code == 503)
        assert translate(server, "A cow.").status_code == 503
        script.released.set()
        assert server.client.get(accepted.result().json()["translatedFileUrl"]).text == dictionary(LONG)


def test_requests_leave_nothing_behind():
    def objects_after(count):
        for number in range(count):
            connection.request("POST", "/translate", f"q=The+cat+{number}.&source=en&target={('de', 'fr')[number % 2]}")
            connection.getresponse().read()
        server.seen.clear()
        gc.collect()
        return len(gc.get_objects())

    with running_scripted() as server:
        connection = http.client.HTTPConnection(*server.socket.getsockname())
        before = objects_after(20)
        assert objects_after(400) - before < 100
        connection.close()
