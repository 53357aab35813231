"""docs/clients.md as it is written, and streams, on an engine that has no tool parser.

The model's weights are random, so only a grammar can give `service` its pattern.
"""

import asyncio
import json
import re

import pytest
import pytest_asyncio
import yaml

from hack.machine import ROOT, run
from tests.harness.sidecar import CatalogFolder, start_sidecar

pytestmark = pytest.mark.asyncio(loop_scope="package")

PAGE = (ROOT / "docs/clients.md").read_text()
EXAMPLES = {
    title: (language, code)
    for title, language, code in re.findall(r"^##+ ([^\n]+)\n[^#]*?```(\w+)\n(.*?)```", PAGE, re.S | re.M)
}
SHARED = dict([EXAMPLES.pop("Python"), EXAMPLES.pop("TypeScript")])

# Each goes on from its library's example.
STREAMS = {
    "OpenAI": """
with client.responses.stream(model=MODEL, input=PROMPT, text_format=Triage) as events:
    Triage.model_validate(events.get_final_response().output_parsed)
with client.chat.completions.stream(model=MODEL, messages=MESSAGES, response_format=Triage) as events:
    triage = events.get_final_completion().choices[0].message.parsed
""",
    "Anthropic": """
with client.messages.stream(model=MODEL, messages=MESSAGES, max_tokens=200, output_format=Triage) as events:
    triage = events.get_final_message().parsed_output
""",
    "Instructor": "*_, triage = client.create_partial(messages=MESSAGES, response_model=Triage)",
    "Pydantic AI": """
from pydantic_ai.models.openai import OpenAIResponsesModel

for each in (OpenAIChatModel, OpenAIResponsesModel):
    agent = Agent(each(MODEL, provider=OpenAIProvider(base_url=URL, api_key=KEY)), output_type=Triage)
    triage = agent.run_stream_sync(PROMPT).get_output()
""",
    "LangChain": "*_, triage = model.with_structured_output(Triage).stream(PROMPT)",
    "LangChain agents": """
*_, (_, state) = agent.stream({"messages": MESSAGES}, stream_mode=["messages", "values"])
triage = state["structured_response"]
""",
    "LlamaIndex": """
from llama_index.llms.openai_like import OpenAILike

if ":" in MODEL:
    *_, last = model.stream_structured_predict(Triage, PromptTemplate(PROMPT))
    assert last.severity
chat = {"model": MODEL, "api_base": URL, "api_key": KEY, "is_chat_model": True}
calling = OpenAILike(**chat, is_function_calling_model=True)
assert isinstance(calling.structured_predict(Triage, PromptTemplate(PROMPT)), Triage)
model = OpenAILike(**chat, should_use_structured_outputs=True)
assert isinstance(model.as_structured_llm(Triage).complete(PROMPT).raw, Triage)
*_, last = model.stream_structured_predict(Triage, PromptTemplate(PROMPT))
triage = Triage.model_validate(last.model_dump())
""",
    "LlamaIndex with OpenAILike": "*_, triage = program.stream_call()",
    "LiteLLM": """
chunks = litellm.completion(
    f"openai/{MODEL}", MESSAGES, api_base=URL, api_key=KEY, response_format=Triage, stream=True
)
triage = Triage.model_validate_json("".join(each.choices[0].delta.content or "" for each in chunks))
""",
    "OpenAI for TypeScript": """
const events = client.responses.stream({ model, input: prompt, text });
const streamed = (await events.finalResponse()).output_parsed;
""",
    "Vercel AI SDK": """
import { streamText } from "ai";

Triage.parse(await streamText({ model: provider.chat(model), prompt, output }).output);
const streamed = await streamText({ model: provider(model), prompt, output }).output;
""",
}

WAYS = {f"{title}-{way}": (title, way == "named") for title in EXAMPLES for way in ("named", "inline")}
del WAYS["LlamaIndex with OpenAILike-inline"]  # Its request has no schema.


@pytest_asyncio.fixture(scope="module", loop_scope="package")
async def url(engine, analyzer, tmp_path_factory):
    folder = CatalogFolder(tmp_path_factory.mktemp("catalog"))
    spec = yaml.safe_load((ROOT / "examples/quickstart/triage.yaml").read_bytes())["spec"]
    del spec["generation"]["maxTokens"]  # As `import` writes it.
    folder.write(triage=spec)
    async with start_sidecar(folder, analyzer, engine.url) as sidecar:
        await sidecar.settled(folder)
        yield f"{sidecar.url}/v1"


def shared_lines(title, url, model, by_name):
    code = SHARED[EXAMPLES[title][0]].replace("http://granite.models:8000/v1", url)
    if by_name:
        return re.sub(r" = Field\(.*|\.regex\(.*\)", "", code.replace("granite:", f"{model}:"))
    if title == "Anthropic":  # It would drop the pattern.
        code = re.sub(r"str = Field\(.*", 'Literal["checkout", "search"]', code)
    return code.replace("granite:triage", model)


def in_python(shared, example, stream):
    variables, answers = {}, []
    exec(shared, variables)
    for code in (example, stream):
        exec(code, variables)
        triage = variables.pop("triage")
        assert isinstance(triage, variables["Triage"])
        answers.append(triage.model_dump())
    return answers


def in_typescript(folder, *parts):
    (folder / "main.ts").write_text("".join(parts) + "console.log(JSON.stringify([triage, streamed]));")
    return json.loads(run("node", folder / "main.ts").stdout)


@pytest.mark.parametrize(("title", "by_name"), WAYS.values(), ids=WAYS)
async def test_a_library_returns_a_typed_answer(url, engine, node_project, monkeypatch, title, by_name):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # Else it downloads its prices.
    language, example = EXAMPLES[title]
    parts = (shared_lines(title, url, engine.model, by_name), example, STREAMS[title])

    if language == "python":
        answers = await asyncio.to_thread(in_python, *parts)
    else:
        answers = await asyncio.to_thread(in_typescript, node_project, *parts)

    assert [bool(re.fullmatch("[a-z][a-z-]{1,23}", each["service"])) for each in answers] == [True, True]


# The weights are random, so the first turn is made a call and the second an answer.
VERCEL_AGENT = """
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, tool } from "ai";

const inputSchema = z.object({ id: z.enum(["a", "b"]) });
const lookup = tool({ inputSchema, execute: async () => "Nobody can pay." });
const { output: triage, steps } = await generateText({
  model: createOpenAI({ baseURL, apiKey })(model),
  prompt,
  output: Output.object({ schema: Triage }),
  tools: { lookup },
  stopWhen: stepCountIs(2),
  prepareStep: ({ stepNumber }) => ({ toolChoice: stepNumber ? "none" : "required" }),
});
const streamed = steps[0].toolResults.map((each) => each.output);
"""


async def test_vercel_s_agent_sends_a_call_and_its_result_back(url, engine, node_project):
    shared = shared_lines("Vercel AI SDK", url, engine.model, by_name=False)

    triage, results = await asyncio.to_thread(in_typescript, node_project, shared, VERCEL_AGENT)

    assert results == ["Nobody can pay."]
    assert re.fullmatch("[a-z][a-z-]{1,23}", triage["service"])
