"""The options of AutoGRAMS 0.5. Each is honoured, can change no result, or is refused."""

from collections.abc import Mapping
from typing import Any

from autograms_sheet.problems import AutogramsError, did_you_mean

# How a request is retried, decoded or trimmed is worked out for each server, and no step makes embeddings.
_WITHOUT_EFFECT = (
    "chatbot_max_tries", "chatbot_wait_per_try", "classifier_max_tries", "classifier_wait_per_try",
    "classifier_mode", "classifier_max_input_len", "exclude_classifier_system_prompt",
    "default_transition_context", "post_process_response", "reply_start_type", "embedding_type",
    "embedding_path", "embedding_proxy_port",
)  # fmt: skip
_OWN_PROMPTS = "Prompts are laid out in one way here. Say it in default_prompt or set_system_prompt()."
# The value that asks for nothing, and what to do in place of any other.
_REFUSED: dict[str, tuple[object, str]] = {
    "agent_name": ("Agent", _OWN_PROMPTS),
    "user_name": ("User", _OWN_PROMPTS),
    "instruction_name": ("Instruction", _OWN_PROMPTS),
    "instruction_template": (None, _OWN_PROMPTS),
    "user_instruction_template": (None, _OWN_PROMPTS),
    "default_reply_start_template": (None, _OWN_PROMPTS),
    "default_question_prompt": (None, "Put the words in each question."),
    "reply_suffix_inst_conversion": (None, "Use reply_instruction() for an instruction of your own."),
    "system_prompt_in_turns": (False, "The prompt is always sent as a system message."),
    "banned_phrases": ([], "Write with thought(), check the text, and then reply() with it."),
    "error_response": (None, "Catch ModelError around reply(). The memory is then as it was."),
}
_SERVERS = ("openai", "proxy", "huggingface_tgi")


def _refusal(what: str, advice: str) -> AutogramsError:
    return AutogramsError(f"AutogramConfig cannot honour {what}. {advice}")


def _count(name: str, value: Any) -> int | None:
    if value is None or (type(value) is int and value > 0):
        return value
    raise AutogramsError(f"{name} must be a whole number, 1 or more, not {value!r:.60}.")


class AutogramConfig:
    """What is left out is as for any agent, so with no `chatbot_path` it needs no key."""

    # Setting any other attribute fails, where it would be ignored.
    __slots__ = (
        "_base_url", "_temperature", "chatbot_max_input_len", "chatbot_path", "classifier_path",
        "default_prompt", "max_tokens",
    )  # fmt: skip

    def __init__(
        self,
        *,
        chatbot_path: str | None = None,
        classifier_path: str | None = None,
        chatbot_type: str = "openai",
        chatbot_proxy_port: int = 8080,
        default_prompt: str | None = None,
        max_tokens: int | None = None,
        chatbot_max_input_len: int | None = None,
        chatbot_generation_args: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> None:
        if chatbot_type not in _SERVERS:
            raise AutogramsError(f"chatbot_type must be one of {', '.join(_SERVERS)}, not {chatbot_type!r}.")
        if chatbot_type != "openai" and not chatbot_path:
            raise AutogramsError("Give chatbot_path too: the name of the model on that server.")
        for name, main in (("classifier_type", chatbot_type), ("classifier_proxy_port", chatbot_proxy_port)):
            if others.pop(name, None) not in (None, main):
                raise _refusal(
                    name, "An agent uses one server. classifier_path can name another model on it."
                )
        generation = dict(chatbot_generation_args or {})
        self.chatbot_path, self.classifier_path = chatbot_path, classifier_path
        self.default_prompt = default_prompt
        self.max_tokens = _count("max_tokens", others.pop("max_response_len", max_tokens))
        self.chatbot_max_input_len = _count("chatbot_max_input_len", chatbot_max_input_len)
        self._temperature = generation.pop("temperature", None)
        self._base_url = None if chatbot_type == "openai" else f"http://localhost:{chatbot_proxy_port}/v1"
        if generation:
            raise _refusal(f"{', '.join(generation)} in chatbot_generation_args", "Keep only temperature.")
        for name, value in others.items():
            if name in _REFUSED and value not in (None, _REFUSED[name][0]):
                raise _refusal(name, _REFUSED[name][1])
            if name not in _REFUSED and name not in _WITHOUT_EFFECT:
                hint = did_you_mean(name, [*self.__slots__, "chatbot_type", *_REFUSED, *_WITHOUT_EFFECT])
                raise AutogramsError(f'AutogramConfig has no option "{name}".{hint}')
