"""Times `vanilla serve` beside the Python call, and beside CTranslate2 behind the same server.

    python benchmarks/serving.py --text test.en [--model runs/en-de]
    python benchmarks/serving.py --text test.en --memory 100000

CTranslate2 takes the place of `Translator`, so it gets the same HTTP code and the same batches. It runs no checks.
Each engine has a process of its own, the clients share this one, and the engines take turns.
"""

import argparse
import asyncio
import json
import os
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles

import psutil

CLIENTS, LONG_CHARACTERS = 40, 100_000
translator = None  # this process's


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", type=Path, required=True, help="source sentences, one a line")
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=10, help=f"each of {CLIENTS} sentences")
    parser.add_argument("--engines", nargs="+", default=["vanilla", "ctranslate2"])
    parser.add_argument("--memory", type=int, metavar="REQUESTS", help="only watch the memory over so many requests")
    return parser.parse_args()


# In an engine's process


def start(engine, model, threads):
    import torch

    from modeling_vanilla import Translator
    from modeling_vanilla.server.serving import Server
    from modeling_vanilla.translation import writing
    from modeling_vanilla.translation.batching import Hypothesis

    global translator
    torch.set_num_threads(threads)
    translator = Translator.from_pretrained(model, device="cpu", precision="int8")
    if engine == "ctranslate2":
        translator.n_best = with_ctranslate2(model, threads)
    elif engine == "copying":  # everything runs but the search
        writing.search = lambda model, sources, **_: [[Hypothesis(ids[:-1], -1.0, False)] for ids in sources]
    server = Server(translator, port=0)
    threading.Thread(target=server.run, daemon=True).start()
    config = translator.model.config
    return os.getpid(), server.socket.getsockname()[1], {"source": config.source_lang, "target": config.target_lang}


def with_ctranslate2(model, threads):
    """Workers of one thread each, which decoding.py finds to be its best layout, even for a lone short sentence."""
    import ctranslate2

    from modeling_vanilla.export.exporting import export_model
    from modeling_vanilla.translation.results import Translation

    with tempfile.TemporaryDirectory() as folder:
        export_model(model, "ctranslate2", path := f"{folder}/model")
        workers = ctranslate2.Translator(path, compute_type="int8", inter_threads=threads, intra_threads=1)
    tokenizer, ids = translator.tokenizer.backend_tokenizer, translator.tokenizer.get_vocab()
    beams = translator.model.generation_config.num_beams

    def n_best(texts, n, **options):
        results = workers.translate_batch(
            [encoding.tokens for encoding in tokenizer.encode_batch(texts)],
            max_batch_size=-(-len(texts) // threads),
            beam_size=beams,
            length_penalty=0.6,
        )
        written = tokenizer.decode_batch([[ids[token] for token in result.hypotheses[0]] for result in results])
        return [[Translation((text.strip(),))] for text in written]

    return n_best


def call(texts):
    began = time.perf_counter()
    found = translator.translate(texts)
    return time.perf_counter() - began, [one.text for one in found]


# The clients. An HTTP library would take more of the processor than the server does.


class Client:
    async def connect(self, port, languages):
        self.languages = languages
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def translate(self, text):
        """The seconds that it took, and the translation."""
        began, body = time.perf_counter(), json.dumps({"q": text, **self.languages}).encode()
        head = b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d"
        self.writer.write(head % len(body) + b"\r\n\r\n" + body)
        headers = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
        return time.perf_counter() - began, json.loads(answer)["translatedText"]


class Engine:
    async def start(self, name, args):
        self.process, self.seconds, self.differences = ProcessPoolExecutor(1, get_context("spawn")), {}, 0
        self.pid, *address = self.process.submit(start, name, args.model, args.threads).result()
        self.clients = [await Client().connect(*address) for _ in range(CLIENTS)]
        return self

    def note(self, what, *seconds):
        self.seconds.setdefault(what, []).extend(seconds)

    async def one_by_one(self, texts):
        for text in texts:
            self.note("One sentence, Python call", direct := self.process.submit(call, [text]).result()[0])
            self.note("One sentence, served", served := (await self.clients[0].translate(text))[0])
            self.note("One sentence, served less the call", served - direct)

    async def all_at_once(self, texts):
        seconds, expected = self.process.submit(call, texts).result()
        self.note(f"{CLIENTS} sentences, one Python call", seconds)
        began = time.perf_counter()
        answers = await asyncio.gather(*map(Client.translate, self.clients, texts))
        self.note(f"{CLIENTS} clients at once, until the last answer", time.perf_counter() - began)
        self.differences += sum(text != wanted for (_, text), wanted in zip(answers, expected, strict=True))

    async def without_pause(self, texts):
        """Each client sends its next sentence when it has the last one's answer."""

        async def keep_sending(client):
            return [(await client.translate(text))[0] for text in remaining]

        remaining = iter(texts)
        return [seconds for some in await asyncio.gather(*map(keep_sending, self.clients)) for seconds in some]

    async def beside_a_long_text(self, sentences):
        text = " ".join(sentences)[:LONG_CHARACTERS]
        self.note(f"{len(text):,} characters, Python call", self.process.submit(call, [text]).result()[0])
        self.note(f"{len(text):,} characters, served", (await self.clients[1].translate(text))[0])
        long, remaining = asyncio.create_task(self.clients[1].translate(text)), cycle(sentences)
        while not long.done():
            self.note("One sentence, served beside them", (await self.clients[0].translate(next(remaining)))[0])


async def compare(args, sentences):
    engines = {name: await Engine().start(name, args) for name in args.engines}
    remaining = cycle(sentences)
    for turn in range(-1, args.rounds):
        texts, more = list(islice(remaining, CLIENTS)), list(islice(remaining, 10 * CLIENTS))
        for engine in engines.values():
            await asyncio.sleep(0.05)  # until the last engine's threads have stopped spinning
            await engine.one_by_one(texts)
            await engine.all_at_once(texts)
            engine.note(f"One sentence, among {CLIENTS} busy clients", *await engine.without_pause(more))
            if turn < 0:  # it only warmed up
                engine.seconds.clear()
    if "vanilla" in engines:
        await engines["vanilla"].beside_a_long_text(sentences)

    print(f"| Milliseconds | {' | '.join(f'{name}: median | 99th percentile' for name in engines)} |")
    print("|---" * (1 + 2 * len(engines)) + "|")
    for what in dict.fromkeys(what for engine in engines.values() for what in engine.seconds):
        print(f"| {what} | {' | '.join(cells(engine.seconds.get(what, [])) for engine in engines.values())} |")
    for name, engine in engines.items():
        print(f"\n{name}: {engine.differences} of {CLIENTS * (args.rounds + 1)} translations differ from the batch's.")


def cells(seconds):
    middle = f"{1000 * median(seconds):,.1f}" if seconds else ""
    tail = f"{1000 * quantiles(seconds, n=100, method='inclusive')[-1]:,.1f}" if len(seconds) >= 20 else ""
    return f"{middle} | {tail}"


async def watch_memory(args, sentences):
    """No two requests are alike, so a cache without a limit would show."""
    engine, step = await Engine().start("copying", args), args.memory // 10
    texts = (f"{sentence} Order {number}." for number, sentence in enumerate(cycle(sentences)))
    print("| Requests | Resident memory, MB |\n|---|---|")
    for done in range(step, args.memory + 1, step):
        await engine.without_pause(islice(texts, step))
        print(f"| {done:,} | {psutil.Process(engine.pid).memory_info().rss / 1e6:,.1f} |", flush=True)


if __name__ == "__main__":
    args = parse_arguments()
    sentences = [line for line in args.text.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    asyncio.run((watch_memory if args.memory else compare)(args, sentences))
