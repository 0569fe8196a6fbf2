"""The local language model on both runtimes, in turn, and how far each strays from the published weights.

    python benchmarks/local_model.py [--model NAME] [--original PYTHON]

Times are by the client's clock. PYTHON is one that has torch and transformers. The prompts are model-written.
"""

import argparse
import asyncio
import json
import math
import subprocess
import time
from pathlib import Path
from statistics import mean

from openai import AsyncOpenAI

from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.local.runtimes import LLAMA_CPP, ONNX_RUNTIME
from autograms_sheet.llm.names import DEFAULT_MODEL

NOTICE = (
    "The Harbour Street pottery studio runs beginners' evenings on Tuesdays and Thursdays, "
    "from half past six to half past eight. "
    "A course of six evenings costs 140 pounds, which includes clay, glaze and firing. "
    "There are six wheels, so each course takes at most six people. Aprons are provided, but nails should be "
    "short. Finished pots can be collected three weeks after the last evening. A place can be cancelled "
    "with a full refund up to seven days before the course starts. Children under sixteen must come with an "
    "adult. There is a ramp at the side door, and free parking behind the library after six."
)
BOOKING = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("full_name", "email", "evening", "special_needs")},
    "required": ["full_name", "email", "evening", "special_needs"],
    "additionalProperties": False,
}
WORK = {
    "free writing": [
        "Write a paragraph about autumn in a mountain village.",
        "Explain to a child why the sea is salty.",
        "Give a nervous applicant some advice about interviews.",
    ],
    "a reply from a notice": [
        f"A visitor asks: {question} Answer from this notice.\n\n{NOTICE}"
        for question in (
            "What does it cost, and what if I can't come after all?",
            "Can I bring my son, who is twelve and uses a wheelchair?",
            "When is it, and where do I leave the car?",
        )
    ],
    "values as JSON": [
        f"Give this booking as JSON, with {', '.join(BOOKING['required'])}.\n\n{message}"
        for message in (
            "Hi, it's Amara Okonkwo, amara.ok@example.org. Thursdays please. I'm left-handed.",
            "tuesday is best. name is Piotr Zielinski (pz1984@example.com), I need the ramp",
            "Book Mei-Ling Chan for Thursday. Write to chan.family@example.net. She is hard of hearing.",
        )
    ],
}
QUESTIONS = [
    *(prompt for prompts in WORK.values() for prompt in prompts),
    *(
        f"{question} Answer yes or no."
        for question in (
            "Is the sky blue on a clear day?", "Is 91 a prime number?", "Can penguins fly?",
            "Is Sydney the capital of Australia?", "Does 'I'd rather not' mean agreement?",
            "Is a kilogram more than two pounds?", "¿Es Lima la capital del Perú?",
            "Someone says 'my parcel never came'. Are they asking about billing?",
        )
    ),
    *(
        f"{NOTICE}\n\n{question}"
        for question in (
            "Is there a class on Wednesday?", "How much is one evening?", "Should I bring an apron?",
            "Can a group of eight come together?", "Summarise this in five words.",
            "Translate this into French.",
        )
    ),
    "What is 17 times 23?", "Name a fruit.", "Greet a customer who is late.", "Wie spät ist es in Berlin?",
    "Which is right: 'fewer people' or 'less people'?", "Tell me a joke about teachers.",
    "日本の首都はどこですか。",
]  # fmt: skip
LIKELIEST = 20


def messages(prompt: str, system: str = "You are a helpful assistant.") -> list[dict[str, str]]:
    return [{"role": "system", "content": system}, {"role": "user", "content": prompt}]


async def ask(model: EmbeddedModel, asked: list[dict[str, str]], **options: object) -> dict[str, object]:
    url, key = await model.endpoint()
    async with AsyncOpenAI(base_url=url, api_key=key) as client:
        sent, first, rivals = time.perf_counter(), None, {}
        async for piece in await client.chat.completions.create(
            model="", messages=asked, stream=True, stream_options={"include_usage": True}, **options
        ):
            usage, choice = piece.usage, piece.choices[0] if piece.choices else None
            if choice and choice.delta.content:
                first = first or time.perf_counter()
            if choice and choice.logprobs and not rivals:
                rivals = {
                    each.token: math.exp(each.logprob) for each in choice.logprobs.content[0].top_logprobs
                }
    ended = time.perf_counter()
    return {
        "read": usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens,
        "reading": (first or ended) - sent,
        "written": usage.completion_tokens - 1,
        "writing": ended - (first or ended),
        "rivals": rivals,
    }


async def speeds(models: dict[str, EmbeddedModel]) -> None:
    for work, prompts in WORK.items():
        schema = {"type": "json_schema", "json_schema": {"name": "booking", "schema": BOOKING}}
        options = {"response_format": schema} if "JSON" in work else {}
        runs = {name: [] for name in models}
        for prompt in prompts:
            for name, model in models.items():
                runs[name].append(await ask(model, messages(prompt), max_tokens=64, seed=0, **options))
        for name, each in runs.items():
            total = {key: sum(run[key] for run in each) for key in ("read", "reading", "written", "writing")}
            print(
                f"{work}, {name}: reads {total['read'] / total['reading']:.1f} and writes "
                f"{total['written'] / total['writing']:.1f} tokens a second; "
                f"{(total['reading'] + total['writing']) / len(each):.1f} s a request"
            )


async def distances(models: dict[str, EmbeddedModel], name: str, python: str) -> None:
    asked = [messages(question) for question in QUESTIONS]
    side = [python, Path(__file__).with_name("sides") / "on_transformers.py", name]
    originals = json.loads(subprocess.check_output(side, input=json.dumps(asked).encode()))
    for runtime, model in models.items():
        apart, same = [], 0
        for each, original in zip(asked, originals, strict=True):
            answer = await ask(
                model, each, max_tokens=1, temperature=0, logprobs=True, top_logprobs=LIKELIEST
            )
            ours = answer["rivals"]
            apart.append(sum(abs(share - original.get(token, 0)) for token, share in ours.items()) / 2)
            same += max(ours, key=ours.get) == max(original, key=original.get)
        print(f"{runtime}: the same first token in {same} of {len(asked)}; distance {mean(apart):.3f}")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--original", metavar="PYTHON")
    arguments = parser.parse_args()
    models = {each.name: EmbeddedModel(arguments.model, each) for each in (LLAMA_CPP, ONNX_RUNTIME)}
    try:
        for name, model in models.items():
            await model._file.obtain()
            began = time.perf_counter()
            await ask(model, messages("Hello."), max_tokens=1)
            print(f"{name}: {time.perf_counter() - began:.1f} s from its start to a first token")
        await speeds(models)
        for name, model in models.items():
            status = Path(f"/proc/{model._process._process.pid}/status").read_text(encoding="ascii")
            print(f"{name}: {int(status.split('VmHWM:')[1].split()[0]) / 1e6:.1f} GB at most")
        if arguments.original:
            await distances(models, arguments.model, arguments.original)
    finally:
        for model in models.values():
            await model.close()


if __name__ == "__main__":
    asyncio.run(main())
