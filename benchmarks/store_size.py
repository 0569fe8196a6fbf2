"""How big a served store grows, against the text that it holds.

    python benchmarks/store_size.py

The agent adds each message to a list. Every message has 100 random letters and an Idempotency-Key.
"""

import os
import random
import re
import secrets
import string
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

SHEET = """name,action,instruction,transitions,save as
,python,items = [],,
add,chat_exact,Next item?,,item
,python,items.append(item),add,
"""
TOKEN = secrets.token_hex(16)


def talk(client: httpx2.Client, caller: str, turns: int) -> int:
    """Tells how many characters were said."""
    chance, history = random.Random(0), []
    session = "" if caller == "OpenAI client" else client.post("/api/sessions").json()["session"]
    for _ in range(turns):
        message = "".join(chance.choices(string.ascii_lowercase, k=100))
        history.append({"role": "user", "content": message})
        path = f"/api/sessions/{session}/messages" if session else "/v1/chat/completions"
        body = {"message": message} if session else {"messages": history}
        answer = client.post(path, json=body, headers={"Idempotency-Key": secrets.token_hex(16)}).json()
        reply = answer["reply"] if session else answer["choices"][0]["message"]["content"]
        history.append({"role": "assistant", "content": reply})
    return sum(len(each["content"]) for each in history)


def measure(caller: str, turns: int) -> tuple[int, int]:
    with TemporaryDirectory() as scratch:
        Path(scratch, "list.csv").write_text(SHEET, encoding="utf-8")
        command = [sys.executable, "-m", "autograms_sheet", "serve", "list.csv", "--port=0", "--rate-limit=0"]
        Path(scratch, "script.json").write_text('{"turns": []}', encoding="utf-8")
        command += ["--model", "script:script.json"]
        settings = os.environ | {"AUTOGRAMS_TOKEN": TOKEN}
        with subprocess.Popen(
            command, cwd=scratch, env=settings, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
                headers = {"Authorization": f"Bearer {TOKEN}"} if caller == "operator" else {}
                with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
                    text = talk(client, caller, turns)
            finally:
                server.terminate()
        return sum(file.stat().st_size for file in Path(scratch).glob("conversations.db*")), text


if __name__ == "__main__":
    for caller in ("visitor", "operator", "OpenAI client"):
        for turns in (500, 1000):
            stored, text = measure(caller, turns)
            print(
                f"{caller}, {turns:,} turns: {stored:,} bytes, {stored / text:.1f} times the text", flush=True
            )
