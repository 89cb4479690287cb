"""Finding a model's own text or calls inside whatever a client has wrapped around them.

The keys follow the clients of OpenAI, Anthropic, Gemini, Bedrock, Ollama, vLLM, LangChain and
transformers. A wrapper of any other shape is searched for one of these.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from spanwise.formats.vocabulary import ENTITY_KEYS, REPLY_KEYS, canonical, find_key

Stop = Literal["cut_off", "refused"]

# The first that is there counts: beside a finish_reason, vLLM's stop_reason is the stop string.
_STOP_KEYS = ("finish_reason", "stop_reason", "done_reason", "completion_reason")
_STOP_HOLDERS = ("response_metadata", "generation_info", "details")
_NORMAL_END = re.compile(r"(stop|end|eos|tool_|function_|complete)\w*|finish(ed)?")
_REFUSAL = re.compile("refus|filter|safety|block|prohibit|recitation|spii|guardrail|armor")
_FAILED = ("error", "errored", "expired", "canceled", "cancelled", "failed", "queued")
_SAMPLES = ("choices", "candidates", "outputs", "generations")
_CALLS = ("tool_calls", "invalid_tool_calls", "function_call", "function", "custom", "tool_use")
_BODIES = ("body", "response", "result", "data", "generated_text", "completion", "value")
_CONTENT = (*_SAMPLES, *_CALLS, "message", "output", "content", "parts", "text", *_BODIES)
_MARKS = {*_STOP_KEYS, *_CALLS[:3], "choices", "generations", "generated_text", "custom_id"}
_MODEL_ROLES = ("assistant", "model", "ai", "gpt")
_OTHER_ROLES = ("user", "system", "developer", "tool", "human")
_CALL_BLOCKS = ("function_call", "custom_tool_call", "tool_use", "tool_call", "invalid_tool_call")
_BLOCKS = ("text", "output_text", "thinking", "reasoning", "refusal", *_CALL_BLOCKS)
_NOT_THE_ANSWER = re.compile(r".*(thinking|reasoning|_result|_output|_call|_tool_use)")
_NOTHING, _DATA, _TEXT, _CALL = range(4)
"""What a part of a response holds. Of several parts, the highest is the answer."""


class Answer(NamedTuple):
    """What a model answered: its one text, or the arguments of each of its calls."""

    bodies: tuple[Any, ...] = ()
    stop: Stop | None = None
    """Why the model stopped, unless it came to a normal end."""
    failure: str | None = None
    """Why the request gave no answer, if it failed."""


def as_data(value: Any) -> Any:
    """An SDK's, Pydantic's or other object as plain values."""
    if value is None or isinstance(value, (dict, str, int, float, Mapping, type)):
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump(warnings=False)
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, (list, tuple)):
        return list(map(as_data, value))
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value.items()) if hasattr(value, "items") else getattr(value, "__dict__", value)


def as_reply_record(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """A line of a batch file, or a bare response, as a record with an id and a reply."""
    if "custom_id" in record and not {"response", "result", "error"}.isdisjoint(record):
        kept = {key: record[key] for key in ("text", "meta") if key in record}
        response = {key: part for key, part in record.items() if key not in kept}
        return {"id": record["custom_id"], "response": response, **kept}
    if "modelInput" in record:  # Bedrock's batch files.
        response = record.get("modelOutput") or {"error": record.get("error")}
        return {"id": record.get("recordId"), "response": response}
    inner = (record[key] for key in (*_SAMPLES, "message", "data") if key in record)
    if _is_message(record) or "promptFeedback" in record or any(map(is_envelope, inner)):
        return {"response": record}  # Its own id names the request, and no document.
    if record.get("error") and not any(record.get(key) for key in ENTITY_KEYS):
        rest = {k: part for k, part in record.items() if k not in (*ENTITY_KEYS, "error", "key")}
        return {"id": record.get("key"), **rest, "response": {"error": record["error"]}}
    if isinstance(record.get("response"), Mapping) and ("key" in record or "request" in record):
        # Gemini's batch files. On Vertex AI, `status` says what went wrong.
        response = {"error": record["status"]} if record.get("status") else record["response"]
        return {"id": record.get("key", record.get("id")), "response": response}
    stops = {key: part for key, part in record.items() if canonical(key) in _STOP_KEYS}
    if stops and (key := find_key(record, REPLY_KEYS)):
        return {**record, key: {"response": record[key], **stops}}
    return record


def is_envelope(value: Any, depth: int = 6) -> bool:
    """Whether a value is, or holds, a client's response, a chat message or an error body."""
    value = as_data(value)
    if isinstance(value, list) and value and depth:
        return is_envelope(value[0], depth - 1) or is_envelope(value[-1], depth - 1)
    if not isinstance(value, Mapping) or not depth:
        return False
    parts = _by_name(value)
    return (
        not _MARKS.isdisjoint(parts)
        or _is_message(parts)
        or (parts.get("type") in _BLOCKS and "label" not in parts)
        or _failure(parts) is not None
        or any(is_envelope(part, depth - 1) for part in parts.values())
    )


def find_answer(value: Any) -> Answer:
    """The answer in a reply. A value that is no envelope is the answer itself."""
    if type(value) is str:
        return Answer((value,))
    if not is_envelope(value):
        return Answer(() if _is_prompt(value) else (as_data(value),))
    seen: list[dict[str, Any]] = []
    bodies = _said(value, seen)[1]
    if failure := next(filter(None, map(_failure, seen)), None):
        return Answer(failure=failure)
    return Answer(tuple(bodies), max(filter(None, map(_stop, seen)), default=None))


def _is_prompt(value: Any) -> bool:
    """Whether a value is chat messages of which none is the model's."""
    messages = value if isinstance(value, list) else [value]
    are_others = (isinstance(x, Mapping) and x.get("role") in _OTHER_ROLES for x in messages)
    return bool(messages) and all(are_others) and "content" in messages[0]


def _said(node: Any, seen: list[dict[str, Any]]) -> tuple[int, list[Any]]:
    """What kind of answer a node holds, and its bodies. Adds each object on the way to `seen`."""
    node = as_data(node)
    if isinstance(node, str):
        return _TEXT if node.strip() else _NOTHING, [node]
    if isinstance(node, list):
        found = [_said(each, seen) for each in _own_parts(node)]
        best = max((kind for kind, _ in found), default=_NOTHING)
        bodies = [body for kind, each in found if kind == best for body in each]
        return best, ["".join(bodies)] if best == _TEXT else bodies
    parts = _by_name(node)
    is_thought = parts.get("thought") is True or parts.get("phase") == "commentary"
    arguments = [parts[key] for key in ("arguments", "args", "input") if key in parts]
    if arguments and (parts.get("type") in _CALL_BLOCKS or parts.keys() & {"name", "function"}):
        return (_NOTHING, []) if parts.get("type") == "server_tool_use" else (_CALL, arguments[:1])
    is_other_block = _NOT_THE_ANSWER.fullmatch(str(parts.get("type")))
    if is_thought or (is_other_block and parts.keys().isdisjoint(_CALLS)):
        return _NOTHING, []
    seen.append(parts)
    others = (key for key in parts if not re.search("request|prompt|input|tools", key))
    keys = [key for key in _CONTENT if key in parts]
    keys += [key for key in others if key not in keys and is_envelope(parts[key])]
    if not keys and not _MARKS.isdisjoint(parts) and _stop(parts) != "refused":
        return _DATA, [node]  # The answer's own keys stand beside the stop reason.
    # Only one key is read, since a message may hold the same call under two.
    found = [_said_under(key, as_data(parts[key]), seen) for key in keys]
    return max(found, key=lambda each: each[0], default=(_NOTHING, []))


def _said_under(key: str, part: Any, seen: list[dict[str, Any]]) -> tuple[int, list[Any]]:
    """What a model said under one key of an API's response: its kind, and its parts."""
    if key in _SAMPLES and isinstance(part, list):
        while isinstance(part, list) and part:  # The others are further samples of the answer.
            part = part[0]
    blocks = list(map(_by_name, part if isinstance(part, list) else [part]))
    has_text = any(each.keys() & {*_CONTENT, "reasoning_content"} for each in blocks)
    is_span = any(each.keys() & {"label", "type"} for each in blocks)
    first = part[0] if key == "content" and part and isinstance(part, list) else part
    if isinstance(first, str) or key in _CALLS or is_envelope(part) or (has_text and not is_span):
        return _said(part, seen)
    is_data = key != "text" and (part or (key in _BODIES and part is not None))
    return (_DATA, [part]) if is_data else (_NOTHING, [])


def _own_parts(items: list[Any]) -> list[Any]:
    """Of a dialogue the model's last turn, of samples the first, and of blocks all."""
    objects = list(map(_by_name, items))
    if all(_role(each) in (*_MODEL_ROLES, *_OTHER_ROLES) for each in objects):
        return [each for each in objects if _role(each) in _MODEL_ROLES][-1:]
    if objects[0].keys() & {*_STOP_KEYS, "generated_text"}:
        return items[:1]
    return [item for item in items if _role(_by_name(item)) not in _OTHER_ROLES]


def _role(parts: Mapping[str, Any]) -> Any:
    return parts.get("role") or parts.get("from") or parts.get("type")


def _is_message(parts: Mapping[str, Any]) -> bool:
    """Whether an object is a chat message from the model."""
    has_content = not {"content", "parts", "tool_calls"}.isdisjoint(parts) or "from" in parts
    return (has_content and _role(parts) in _MODEL_ROLES) or parts.get("object") == "response"


def _stop(parts: Mapping[str, Any]) -> Stop | None:
    """Whether the model refused or was cut off. An unknown reason counts as cut off."""
    if parts.get("refusal"):
        return "refused"
    holders = [parts, *(_by_name(parts.get(key)) for key in _STOP_HOLDERS)]
    reasons = [each.get(key) for each in holders for key in _STOP_KEYS]
    reasons += [_by_name(parts.get("incomplete_details")).get("reason")]
    reasons += [parts["status"]] if parts.get("status") in ("incomplete", "in_progress") else []
    reason = next((canonical(getattr(each, "value", str(each))) for each in reasons if each), "")
    if not reason or _NORMAL_END.fullmatch(reason):
        return None
    return "refused" if _REFUSAL.search(reason) else "cut_off"


def _failure(parts: Mapping[str, Any]) -> str | None:
    """What an error body says; None for any other object."""
    error, state = parts.get("error"), [parts.get(key) for key in ("type", "object", "status")]
    has_failed = any(each in _FAILED for each in state) and (
        len(parts) == 1 or bool(parts.keys() & {"object", "error", "message"})
    )
    codes = ("status_code", "code", "status") if parts.keys() & {"error", "message"} else ()
    status = next((parts[k] for k in ("status_code", *codes) if type(parts.get(k)) is int), 0)
    # A label may be called "error" too, but it would have strings, and other labels beside it.
    is_alone = isinstance(error, str) and (len(parts) == 1 or "custom_id" in parts)
    if has_failed or status >= 400 or (error and (is_alone or isinstance(error, Mapping))):
        cause: Any = parts
        while inner := _by_name(cause):
            cause = next(filter(None, map(inner.get, ("error", "body", "message", "code"))), None)
        return str(cause or status or next(filter(None, state), "error"))
    blocked = _by_name(parts.get("prompt_feedback")).get("block_reason")
    return blocked and str(getattr(blocked, "value", blocked))


def _by_name(value: Any) -> dict[str, Any]:
    """An object's parts by their keys in snake case; none if it is no object."""
    value = as_data(value)
    parts = value.items() if isinstance(value, (dict, Mapping)) else ()
    return {key if str(key).isupper() else canonical(key): part for key, part in parts}
