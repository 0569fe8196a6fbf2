"""For `local_model.py`: the likeliest first tokens of each reply, from the published weights in float32."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
answers = []
for messages in json.load(sys.stdin):
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    with torch.no_grad():
        shares, tokens = model(**prompt).logits[0, -1].softmax(-1).topk(100)
    # Where two tokens are spelled alike, the likelier stands.
    pairs = zip(tokens.tolist()[::-1], shares.tolist()[::-1], strict=True)
    answers.append({tokenizer.decode([token]): share for token, share in pairs})
json.dump(answers, sys.stdout)
