"""Finding a model's own text or calls inside whatever a client has wrapped around them.

The keys follow the clients of OpenAI, Anthropic, Gemini, Bedrock, Ollama, vLLM, LangChain and
transformers. A wrapper of any other shape is searched for one of these.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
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
_ABOUT_THE_REQUEST = re.compile("request|prompt|input|tools")
_NOTHING, _DATA, _TEXT, _CALL = range(4)


class _Said(NamedTuple):
    """What a part of a response holds. Of several parts, that of the highest kind is the answer."""

    kind: int
    """`_NOTHING`, `_DATA`, `_TEXT` or `_CALL`."""
    bodies: Sequence[Any] = ()


class Answer(NamedTuple):
    """What a model answered: its one text, or the arguments of each of its calls."""

    bodies: tuple[Any, ...] = ()
    stop: Stop | None = None
    """Why the model stopped, unless it came to a normal end."""
    failure: str | None = None
    """Why the request gave no answer, if it failed."""


def as_data(value: Any) -> Any:
    """Turn an SDK's, Pydantic's or other object into plain lists and dictionaries."""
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
    """Rewrite a line of a batch file, or a bare response, as a record with an id and a reply.

    Any other record is returned as it is.
    """
    if "custom_id" in record and not {"response", "result", "error"}.isdisjoint(record):
        # OpenAI's and Anthropic's batch files.
        kept = {key: record[key] for key in ("text", "meta") if key in record}
        response = {key: part for key, part in record.items() if key not in kept}
        return {"id": record["custom_id"], "response": response, **kept}
    if "modelInput" in record:  # Bedrock's batch files.
        response = record.get("modelOutput") or {"error": record.get("error")}
        return {"id": record.get("recordId"), "response": response}
    contents = (record[key] for key in (*_SAMPLES, "message", "data") if key in record)
    if _is_message(record) or "promptFeedback" in record or any(map(is_envelope, contents)):
        return {"response": record}  # Its own id names the request, and no document.
    if record.get("error") and not any(record.get(key) for key in ENTITY_KEYS):
        replaced = (*ENTITY_KEYS, "error", "key")
        kept = {key: part for key, part in record.items() if key not in replaced}
        return {"id": record.get("key"), **kept, "response": {"error": record["error"]}}
    if isinstance(record.get("response"), Mapping) and ("key" in record or "request" in record):
        # Gemini's batch files. On Vertex AI, `status` says what went wrong.
        response = {"error": record["status"]} if record.get("status") else record["response"]
        return {"id": record.get("key", record.get("id")), "response": response}
    # A stop reason that stands beside the reply is moved into it.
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
    """Take the model's answer out of a reply. A value that is no envelope is the answer itself."""
    if type(value) is str:
        return Answer((value,))
    if not is_envelope(value):
        return Answer(() if _is_prompt(value) else (as_data(value),))
    visited: list[dict[str, Any]] = []
    bodies = _said_in(value, visited).bodies
    if failure := next(filter(None, map(_failure, visited)), None):
        return Answer(failure=failure)
    stops = set(map(_stop, visited))
    stop: Stop | None = "cut_off" if "cut_off" in stops else None
    return Answer(tuple(bodies), "refused" if "refused" in stops else stop)


def _is_prompt(value: Any) -> bool:
    """Whether a value is chat messages of which none is the model's."""
    messages = value if isinstance(value, list) else [value]
    are_others = (isinstance(x, Mapping) and x.get("role") in _OTHER_ROLES for x in messages)
    return bool(messages) and all(are_others) and "content" in messages[0]


def _said_in(node: Any, visited: list[dict[str, Any]]) -> _Said:
    """Find the answer in any part of a response. Each object on the way is added to `visited`."""
    node = as_data(node)
    if isinstance(node, str):
        return _Said(_TEXT if node.strip() else _NOTHING, [node])
    if isinstance(node, list):
        blocks = [_said_in(item, visited) for item in _models_items(node)]
        kind = max((block.kind for block in blocks), default=_NOTHING)
        bodies = [body for block in blocks if block.kind == kind for body in block.bodies]
        return _Said(kind, ["".join(bodies)] if kind == _TEXT else bodies)
    parts = _by_name(node)
    arguments = [parts[key] for key in ("arguments", "args", "input") if key in parts]
    is_call = parts.get("type") in _CALL_BLOCKS or "name" in parts or "function" in parts
    if arguments and is_call:
        is_servers_own = parts.get("type") == "server_tool_use"
        return _Said(_NOTHING) if is_servers_own else _Said(_CALL, arguments[:1])
    if _is_beside_the_answer(parts):
        return _Said(_NOTHING)
    visited.append(parts)
    keys = [key for key in _CONTENT if key in parts]
    unknown = [key for key in parts if key not in keys and not _ABOUT_THE_REQUEST.search(key)]
    keys += [key for key in unknown if is_envelope(parts[key])]
    if not keys and not _MARKS.isdisjoint(parts) and _stop(parts) != "refused":
        return _Said(_DATA, [node])  # The answer's own keys stand beside the stop reason.
    # Only one key counts, since a message may hold the same call under two.
    candidates = [_said_under(key, as_data(parts[key]), visited) for key in keys]
    return max(candidates, key=lambda said: said.kind, default=_Said(_NOTHING))


def _is_beside_the_answer(parts: Mapping[str, Any]) -> bool:
    """Whether a block of a response holds the model's thoughts, or what a tool returned."""
    if parts.get("thought") is True or parts.get("phase") == "commentary":
        return True
    is_other_type = _NOT_THE_ANSWER.fullmatch(str(parts.get("type"))) is not None
    return is_other_type and parts.keys().isdisjoint(_CALLS)


def _said_under(key: str, part: Any, visited: list[dict[str, Any]]) -> _Said:
    """Find the answer under one key of a response. What is no further wrapping is data."""
    if key in _SAMPLES and isinstance(part, list):
        while isinstance(part, list) and part:  # The others are further samples of the answer.
            part = part[0]
    names = {
        name for block in (part if isinstance(part, list) else [part]) for name in _by_name(block)
    }
    has_content = not names.isdisjoint({*_CONTENT, "reasoning_content"})
    is_wrapping = has_content and names.isdisjoint({"label", "type"})  # A span has a "text" too.
    first = part[0] if key == "content" and part and isinstance(part, list) else part
    if isinstance(first, str) or key in _CALLS or is_wrapping or is_envelope(part):
        return _said_in(part, visited)
    is_empty_answer = key in _BODIES and part is not None
    return _Said(_DATA, [part]) if key != "text" and (part or is_empty_answer) else _Said(_NOTHING)


def _models_items(items: list[Any]) -> list[Any]:
    """Pick the model's last turn of a dialogue, the first of samples, or all of its blocks."""
    objects = list(map(_by_name, items))
    if all(_role(parts) in (*_MODEL_ROLES, *_OTHER_ROLES) for parts in objects):
        return [parts for parts in objects if _role(parts) in _MODEL_ROLES][-1:]
    if objects[0].keys() & {*_STOP_KEYS, "generated_text"}:
        return items[:1]
    return [item for item in items if _role(_by_name(item)) not in _OTHER_ROLES]


def _role(parts: Mapping[str, Any]) -> Any:
    """Who wrote a chat message, under whichever key its client uses."""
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
    reasons = [holder.get(key) for holder in holders for key in _STOP_KEYS]
    reasons.append(_by_name(parts.get("incomplete_details")).get("reason"))
    if parts.get("status") in ("incomplete", "in_progress"):
        reasons.append(parts["status"])
    reason = canonical(_enum_text(next(filter(None, reasons), "")))
    if not reason or _NORMAL_END.fullmatch(reason):
        return None
    return "refused" if _REFUSAL.search(reason) else "cut_off"


def _failure(parts: Mapping[str, Any]) -> str | None:
    """Why a request failed, if this object is an error body or tells of a blocked prompt."""
    states = [parts.get(key) for key in ("type", "object", "status")]
    is_report = len(parts) == 1 or bool(parts.keys() & {"object", "error", "message"})
    has_failed_state = is_report and any(state in _FAILED for state in states)
    error, status = parts.get("error"), _http_status(parts)
    # A label may be called "error" too, but it would have strings, and other labels beside it.
    is_lone_message = isinstance(error, str) and (len(parts) == 1 or "custom_id" in parts)
    has_error = error and (is_lone_message or isinstance(error, Mapping))
    if has_failed_state or has_error or status >= 400:
        return str(_innermost_message(parts) or status or next(filter(None, states), "error"))
    blocked = _by_name(parts.get("prompt_feedback")).get("block_reason")
    return _enum_text(blocked) if blocked else None


def _http_status(parts: Mapping[str, Any]) -> int:
    """An object's HTTP status, or 0. A "code" or "status" counts only beside an error's message."""
    keys = ["status_code", *(("code", "status") if parts.keys() & {"error", "message"} else ())]
    return next((parts[key] for key in keys if type(parts.get(key)) is int), 0)


def _innermost_message(error: Any) -> Any:
    """Follow the objects that an error body nests, down to its message or code."""
    while parts := _by_name(error):
        error = next(filter(None, map(parts.get, ("error", "body", "message", "code"))), None)
    return error


def _enum_text(value: Any) -> str:
    """A value as text. An SDK may give it as a member of an enumeration."""
    return str(getattr(value, "value", value))


def _by_name(value: Any) -> dict[str, Any]:
    """An object's parts by their keys in snake case; none if it is no object."""
    value = as_data(value)
    parts = value.items() if isinstance(value, (dict, Mapping)) else ()
    return {key if str(key).isupper() else canonical(key): part for key, part in parts}
