"""How well the answer action answers and declines with no key, and how its time grows with the pages.

    python benchmarks/documents.py --data FOLDER [--languages en es] [--half test] [--questions 20]
    python benchmarks/documents.py --data FOLDER --languages --pages 1000

FOLDER holds xquad.en.jsonl and xquad.es.jsonl. Alternate articles are the tuning half and the test half.
Each question is asked of its half three times: whole, without its paragraph, and without its article.
The peer is BM25 over the same passages. Its threshold is the lowest that, on the tuning half, declines
as many questions as we aim to.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shelve
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import bm25s
import numpy as np
import pydyf

from autograms_sheet.embeddings import embedder
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.knowledge.documents import read_shelf
from autograms_sheet.knowledge.passages import passage_at
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models

CASES = Path(__file__).parent / "cases"
FLOW = "name,action,instruction,transitions\nhello,end,,\nreply(question),answer,$question,return\n"
KINDS = ("answered", "paragraph removed", "other subject")
AIMS = (0.88, 0.70, 0.95)

# The documents by name, and questions with their kind and their answer.
Round = tuple[dict[str, str], list[tuple[str, str, str]]]


def new_agent(folder: Path, language: str = "en") -> Interpreter:
    (folder / "Flow.csv").write_text(FLOW)
    (folder / "Settings.csv").write_text(f"setting,value\ndocuments,docs\nlanguage,{language}\n")
    graph, _ = load_graph(folder)
    return Interpreter(graph, Models(graph, "local"))


def read_articles(data: Path, language: str) -> list[dict]:
    return [json.loads(line) for line in (data / f"xquad.{language}.jsonl").read_text("utf-8").splitlines()]


def article_rounds(articles: list[dict], most: int) -> Iterator[Round]:
    def as_file(article: dict, without: int | None = None) -> dict[str, str]:
        kept = [text for number, text in enumerate(article["paragraphs"]) if number != without]
        return {re.sub(r"\W", " ", article["title"]) + ".txt": "\n\n".join(kept)}

    whole = {name: text for article in articles for name, text in as_file(article).items()}
    for article in articles:
        asked = random.Random(0).sample(article["questions"], min(most, len(article["questions"])))
        yield whole, [(KINDS[0], each["question"], each["answer"]) for each in asked]
        for number in sorted({each["paragraph"] for each in asked}):
            own = [(KINDS[1], each["question"], "") for each in asked if each["paragraph"] == number]
            yield whole | as_file(article, number), own
        others = {name: text for name, text in whole.items() if name not in as_file(article)}
        yield others, [(KINDS[2], each["question"], "") for each in asked]


def handbook_round(name: str) -> Round:
    lines = [line.split(" | ") for line in (CASES / f"{name}.txt").read_text("utf-8").splitlines()]
    kinds = {"-": KINDS[1], "--": KINDS[2]}
    asked = [(kinds.get(line[1], KINDS[0]), *line) for line in lines if line[1:]]
    return {f"{name}.md": (CASES / f"{name}.md").read_text("utf-8")}, asked


def lay_out(folder: Path, documents: dict[str, str]) -> None:
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    for path in (folder / "docs").iterdir():
        if documents.get(path.name) != path.read_text("utf-8"):
            path.unlink()
    for name, text in documents.items():
        if not (folder / "docs" / name).exists():
            (folder / "docs" / name).write_text(text, "utf-8")


def by_bm25(folder: Path, rounds: list[Round], language: str) -> dict[str, list[tuple[float, bool]]]:
    """Each question's best score, and whether that passage has the answer."""
    found = defaultdict(list)
    for documents, asked in rounds:
        lay_out(folder, documents)
        shelf = read_shelf(folder, ["docs"]).documents
        passages = {
            passage_at(name, each.sentences, n): name
            for name, each in shelf.items()
            for n in range(len(each.sentences))
        }
        texts = [f"{each.heading or name} {each.text}" for each, name in passages.items()]
        peer = bm25s.BM25()
        peer.index(bm25s.tokenize(texts, stopwords=language, show_progress=False), show_progress=False)
        for kind, question, answer in asked:
            words = bm25s.tokenize([question], stopwords=language, show_progress=False)
            best, scores = peer.retrieve(words, k=1, show_progress=False)
            found[kind].append((scores[0, 0], answer in [*passages][best[0, 0]].text))
    return found


async def quality(title: str, folder: Path, rounds: list[Round], tuning: list[Round], language: str) -> None:
    tuned = by_bm25(folder, tuning, language)
    least = max(np.quantile([score for score, _ in tuned[KINDS[n]]], AIMS[n]) for n in (1, 2))
    peer = by_bm25(folder, rounds, language)
    agent, ours, lengths, wrong = new_agent(folder, language), defaultdict(list), [], 0
    for documents, asked in rounds:
        lay_out(folder, documents)
        for kind, question, answer in asked:
            outcome = await agent.call("reply", [question], {})
            text, words = outcome.result, len(outcome.state.reply.split())
            is_right = text is None if kind != KINDS[0] else answer in (text or "") and words <= 110
            ours[kind].append(is_right)
            lengths += [words] if text else []
            wrong += kind == KINDS[0] and bool(text) and not is_right
    print(f"{title}: replies have a median of {median(lengths):.0f} words, and at most {max(lengths)}")
    for kind, aim in zip(KINDS, AIMS, strict=True):
        plain = mean(
            bool(score > least and has if kind == KINDS[0] else score <= least) for score, has in peer[kind]
        )
        print(f"  {kind:18} {mean(ours[kind]):6.1%} of {len(ours[kind]):3}; BM25 {plain:6.1%}; aim {aim:.0%}")
    print(f"  {wrong} of the questions that have an answer got another passage", flush=True)


def write_pdf(path: Path, pages: int, articles: list[dict]) -> None:
    """Each page has about 400 words. Sentences are spliced, so that none is embedded from the cache."""
    text = " ".join(each for article in articles for each in article["paragraphs"])
    sentences = [each.split() for each in re.sub(r"[^ -~]|[()\\]", "", text).split(". ") if len(each) > 60]
    chance, pdf = random.Random(pages), pydyf.PDF()
    font = pydyf.Dictionary({"Type": "/Font", "Subtype": "/Type1", "BaseFont": "/Helvetica"})
    resources = pydyf.Dictionary({"Font": pydyf.Dictionary({"F": font})})
    for _ in range(pages):
        lines = []
        for _ in range(4):
            pairs = [chance.sample(sentences, 2) for _ in range(4)]
            made = [" ".join(one[: len(one) // 2] + two[len(two) // 2 :]) + "." for one, two in pairs]
            lines += [*textwrap.wrap(" ".join(made), 95), ""]
        page = pydyf.Stream(["BT /F 10 Tf 13 TL 60 760 Td", *(f"({line}) Tj T*" for line in lines), "ET"])
        pdf.add_object(page)
        entries = {"Type": "/Page", "Parent": pdf.pages.reference, "MediaBox": pydyf.Array([0, 0, 595, 842])}
        pdf.add_page(pydyf.Dictionary({**entries, "Contents": page.reference, "Resources": resources}))
    with path.open("wb") as file:
        pdf.write(file)


async def speed(folder: Path, pages: int, articles: list[dict]) -> None:
    """In processor time. The model's own share is timed inside the same indexing."""
    in_model, embed, agents = [], embedder._embed, {}

    def timed(*arguments: object) -> embedder.Vectors:
        start = time.process_time()
        vectors = embed(*arguments)
        in_model.append(time.process_time() - start)
        return vectors

    embedder._embed = timed
    for count in (10, pages):
        (docs := folder / str(count) / "docs").mkdir(parents=True)
        write_pdf(docs / "manual.pdf", count, articles)
        in_model.clear()
        start = time.process_time()
        agents[count] = new_agent(docs.parent)
        await agents[count].prepare()
        await agents[count].call("reply", ["Is the first answer slower?"], {})
        taken = time.process_time() - start
    print(f"{pages} pages read and indexed: {taken:.1f} s, {taken / sum(in_model):.2f} of the model's own")
    answers = defaultdict(list)
    for article in articles:
        for count, agent in agents.items():
            start = time.process_time()
            await agent.call("reply", [article["questions"][0]["question"]], {})
            answers[count].append(time.process_time() - start)
    few, many = median(answers[10]), median(answers[pages])
    print(f"an answer: {few:.2f} s over 10 pages, {many:.2f} s over {pages}, {many / few:.2f} times as long")
    (docs / "note.txt").write_text("The office is closed on the first Monday of May.")
    start = time.process_time()
    await agents[pages].call("reply", ["When is the office closed?"], {})
    print(f"the first answer after a document is added: {time.process_time() - start:.2f} s")


def keep_rankings(kept: shelve.Shelf) -> None:
    rank = embedder._rank

    async def remembering(ranker: embedder.Ranker, question: str, texts: list[str]) -> list[float]:
        keys = {text: f"{ranker.model.name}\n{question}\n{text}" for text in texts}
        kept.update(
            {key: rank(ranker.model, question, [text])[0] for text, key in keys.items() if key not in kept}
        )
        return [kept[keys[text]] for text in texts]

    embedder.Ranker.rank = remembering


async def main(arguments: argparse.Namespace, folder: Path) -> None:
    if arguments.pages:
        await speed(folder, arguments.pages, read_articles(arguments.data, "en"))
    with shelve.open(arguments.keep or str(folder / "rankings")) as kept:
        keep_rankings(kept)
        for name in ("tenancy", "course") if "en" in arguments.languages else ():
            await quality(name, folder / name, [handbook_round(name)], [handbook_round("tenancy")], "en")
        for language in arguments.languages:
            articles = read_articles(arguments.data, language)
            tuning, test = ([*article_rounds(articles[n::2], arguments.questions)] for n in (0, 1))
            rounds = test if arguments.half == "test" else tuning
            await quality(f"XQuAD {language}, {arguments.half}", folder / language, rounds, tuning, language)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--languages", nargs="*", default=["en", "es"])
    parser.add_argument("--half", choices=("tuning", "test"), default="test")
    parser.add_argument("--questions", type=int, default=1000, help="at most so many from each article")
    parser.add_argument("--pages", type=int, default=0)
    parser.add_argument("--keep", help="a file for the ranker's scores, which makes the next run quick")
    with TemporaryDirectory() as scratch:
        os.environ["AUTOGRAMS_SHEET_CACHE"] = f"{scratch}/cache"
        asyncio.run(main(parser.parse_args(), Path(scratch)))
