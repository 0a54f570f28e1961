"""Between core's requests and an endpoint's."""

import json
import re
from typing import Any

from mage_core import Request, as_listed

# The shapes of special tokens in the common chat templates. The server's tokenizer would obey them.
SPECIAL = re.compile(
    r"<(?=[|\uff5c]|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT)\])"
)


def continues(request: Request, server: str) -> bool:
    """Whether the prompt goes as plain text, as it did in training."""
    return request.tag is None and server != "chat"


def body_of(request: Request, server: str, thinking: bool) -> dict[str, Any]:
    prompt, sampling = SPECIAL.sub(r"\g<0> ", request.prompt), request.sampling
    body: dict[str, Any] = {
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "seed": request.seed % 2**31,
        "max_tokens": request.max_response_tokens,
    }
    if server != "chat":
        body |= {"top_k": sampling.top_k, "min_p": 0.0}
    if not continues(request, server):
        template = {"chat_template_kwargs": {"enable_thinking": thinking}}
        message = {"role": "user", "content": prompt + _instruction(request)}
        return body | {"messages": [message]} | (template if server != "chat" else {})
    # Tokens carry their space in front, so a final one is left to the answer.
    body["prompt"], space = prompt.removesuffix(" "), " " * prompt.endswith(" ")
    if not request.choices:
        return body | {"stop": list(dict.fromkeys(["\n", request.stop]))}
    lines = [f"{space}{choice}\n" for choice in request.choices]
    body["max_tokens"] = max(len(line.encode()) for line in lines) + 1
    if server == "vllm":
        return body | {"structured_outputs": {"choice": lines}}
    quoted = (json.dumps(line, ensure_ascii=False) for line in lines)
    return body | {"grammar": f"root ::= {' | '.join(quoted)}"}


def answer_in(text: str, request: Request) -> str:
    if request.tag:
        return text
    spoken = text.rpartition("</think>")[2].strip()
    line = spoken.partition("\n")[0].partition(request.stop)[0].strip()
    choices = request.choices or ()
    for candidate in (line, line.strip("*`'\". ")):
        if (listed := as_listed(candidate, choices)) in choices:
            return listed
    named = [c for c in choices if re.search(rf"(?<!\w){re.escape(c)}(?!\w)", spoken, re.I)]
    return named[0] if len(named) == 1 else line


def _instruction(request: Request) -> str:
    if request.tag:
        return ""
    if not request.choices:
        return "\n\nWrite the rest of the last line above, and nothing else."
    listed = SPECIAL.sub(r"\g<0> ", "\n".join(request.choices))
    return f"\n\nEnd the last line above with one of these. Write it, and nothing else.\n{listed}"
