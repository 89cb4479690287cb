"""The recipes for DSPy, Inspect AI and TRL, run as they are printed against the real libraries."""

import json
import re
from pathlib import Path

import pytest

import spanwise

from helpers import doc

pytestmark = pytest.mark.heavy

RECIPES = Path(__file__).parents[3] / "docs/recipes"
DOCUMENTS = [doc("Odo Marn left Tarn", (0, 8, "PER"), (14, 18, "LOC")), doc("It rained")]


def run_recipe(name, **given):
    for block in re.findall(r"```python\n(.*?)```", (RECIPES / name).read_text(), re.S):
        exec(block, given)
    return given


def test_dspy_evaluates_and_its_optimiser_reads_the_feedback():
    import dspy
    from dspy.utils import DummyLM

    answers = {"Odo Marn left": {"entities": {"LOC": ["Tarn"]}}, "It rained": {"entities": {}}}
    reflection_lm = DummyLM([{"new_instruction": "Find the people too."}] * 20)
    with dspy.context(lm=DummyLM(answers)):
        names = run_recipe(
            "dspy.md",
            examples=[dspy.Example(**each).with_inputs("text") for each in DOCUMENTS],
            program=dspy.Predict("text -> entities: dict[str, list[str]]"),
            reflection_lm=reflection_lm,
        )
    assert [each[2].score for each in names["evaluation"].results] == [pytest.approx(2 / 3), 1]
    assert names["evaluation"].score == pytest.approx(83.33)
    assert re.search(r"Missed PER \W+Odo Marn", reflection_lm.history[0]["messages"][-1]["content"])


def test_inspect_logs_each_samples_score_and_errors(tmp_path, monkeypatch):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, *_):
        if "Odo" in messages[-1].text:
            output = ModelOutput.from_content("mock", '{"LOC": ["Tarn"]}')
        else:
            output = ModelOutput.from_content("mock", '[["It', stop_reason="max_tokens")
        return output.model_copy(update={"usage": ModelUsage()})

    monkeypatch.setenv("INSPECT_LOG_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    model = get_model("mockllm/model", custom_outputs=answer)
    log = run_recipe("inspect.md", documents=DOCUMENTS, model=model)["log"]
    scores = [sample.scores["entities"] for sample in log.samples]
    assert [each.explanation for each in scores] == [
        'Missed PER "Odo Marn"',
        "The reply was cut off",
    ]
    assert [scores[0].metadata[key] for key in ("tp", "fp", "fn")] == [1, 0, 1]
    assert log.results.scores[0].metrics["mean"].value == pytest.approx(1 / 3)


def test_the_clients_own_objects_are_read():
    import ollama
    from inspect_ai.model import ModelOutput
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, HumanMessage, message_to_dict
    from langchain_core.outputs import ChatGeneration, LLMResult

    found = {"PER": ["Odo Marn"], "LOC": ["Tarn"]}
    text, function = json.dumps(found), {"name": "record", "arguments": found}
    called = AIMessage(
        [{"type": "tool_use", "id": "t", "name": "record", "input": found}],
        tool_calls=[{"id": "t", "name": "record", "args": found}],
    )
    replies = [
        *(called, message_to_dict(called), dumpd(called), {"raw": called, "parsed": None}),
        [HumanMessage('{"ORG": ["Tarn"]}'), AIMessage(text)],
        LLMResult(generations=[[ChatGeneration(message=AIMessage(text))]]),
        ollama.GenerateResponse(response=text, thinking="ORG: Tarn", context=[1, 2]),
        ollama.ChatResponse(message={"role": "assistant", "tool_calls": [{"function": function}]}),
        ModelOutput.for_tool_call("mock", "record", found),
    ]
    results = spanwise.Scorer("PER,LOC,ORG").batch([DOCUMENTS[0]] * len(replies), replies)
    assert results == [spanwise.ExampleScore(2, 0, 0, 1, "")] * len(replies)


@pytest.mark.parametrize("is_chat", [False, True])
def test_trl_trains_on_the_reward(tmp_path, monkeypatch, is_chat):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    from datasets import Dataset
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed
    from trl import GRPOConfig

    # Each token is a whole line, so that an untrained model is sometimes right.
    words = ["<eos>", "<unk>", "PER: Odo Marn\n", "LOC: Tarn\n", "ORG: Tarn\n", "Hm.\n"]
    vocabulary = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    vocabulary.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=vocabulary, eos_token="<eos>", pad_token="<eos>", unk_token="<unk>"
    )
    tokenizer.chat_template = "{% for each in messages %}{{ each.content }}{% endfor %}"
    set_seed(0)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 0, "eos_token_id": 0}
    prompt = [{"role": "user", "content": "Names?"}] if is_chat else "Names?"
    config = GRPOConfig(
        str(tmp_path),
        per_device_train_batch_size=8,
        num_generations=8,
        max_completion_length=3,
        max_steps=1,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        report_to="none",
        save_strategy="no",
    )
    seen, batch = [], spanwise.Scorer.batch
    monkeypatch.setattr(
        spanwise.Scorer, "batch", lambda *given: seen.append(given[2]) or batch(*given)
    )
    trainer = run_recipe(
        "trl.md",
        model=GPT2LMHeadModel(GPT2Config(vocab_size=len(words), **sizes)),
        config=config,
        dataset=Dataset.from_list([DOCUMENTS[0] | {"prompt": prompt}] * 2),
        tokenizer=tokenizer,
    )["trainer"]

    def f1(completion):
        said = completion[0]["content"] if is_chat else completion
        right = ("PER: Odo Marn" in said) + ("LOC: Tarn" in said)
        return 2 * right / (2 + right + ("ORG: Tarn" in said))

    logged = trainer.state.log_history[0]
    assert logged["rewards/entity_reward/mean"] == pytest.approx(sum(map(f1, seen[0])) / 8)
    assert logged["reward_std"] > 0 and logged["grad_norm"] > 0
