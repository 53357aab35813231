"""The gate on the real node, with a model that knows some capitals, and a client that keeps asking."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.model import START_SECONDS
from tests.harness.manifests import schema
from tests.harness.namespace import condition
from tests.harness.waiting import eventually

CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin"}
CASES = [
    {"name": country, "prompt": f"What is the capital of {country}?", "expect": city}
    for country, city in CAPITALS.items()
]
EVALUATION = {"minPassPercent": 75, "cases": CASES}
GOOD = schema("capital", choice=list(CAPITALS.values()), evaluation=EVALUATION, compatibility="None")
# Free to write a sentence, the model begins one.
WORSE = schema("capital", regex="[A-Za-z ]{1,12}", evaluation=EVALUATION, compatibility="None")
SURGE = {"maxSurge": 1, "maxUnavailable": 0}


@pytest.fixture(scope="module")
def smollm(installed, namespace, model):
    manifest = model.manifest(
        model={"source": {"image": {"reference": installed.images.smollm_model}}}, rollout=SURGE
    )
    namespace.apply(manifest, GOOD)
    model.wait_until_ready()
    namespace.until("sschema", "capital", "Ready", timeout=START_SECONDS)
    return manifest


@pytest.fixture
def answers(model, smollm):
    """All that the client has been told so far."""
    told, stop = [], threading.Event()
    question = [{"role": "user", "content": CASES[0]["prompt"]}]

    def keep_asking():
        while not stop.wait(2):  # The pause leaves the CPU to the pod that is starting.
            told.append(model.answer("capital", messages=question, temperature=0))

    def so_far():
        count = len(told)
        eventually(lambda: len(told) > count or client.done(), timeout=START_SECONDS)
        return set(told)

    with ThreadPoolExecutor() as threads:
        client = threads.submit(keep_asking)
        yield so_far
        stop.set()
        client.result()


def test_an_edit_that_makes_answers_worse_is_held_back(namespace, answers):
    namespace.apply(WORSE)

    stalled = condition(namespace.until("sschema", "capital", "Stalled", timeout=START_SECONDS), "Stalled")
    assert "It failed France" in stalled["message"] and "is still serving" in stalled["message"]
    assert answers() == {"Paris"}
    namespace.apply(GOOD)
    namespace.until("sschema", "capital", "Ready")


def test_a_swap_to_a_worse_model_is_rolled_back(namespace, model, smollm, answers):
    before = model.restarts()

    namespace.apply(model.manifest(rollout=SURGE))  # Its weights are random.

    def rolled_back():
        stalled = condition(namespace.get("smd", "granite"), "Stalled")
        return stalled and stalled["reason"] == "RolledBack" and len(namespace.pods()) == 1 and stalled

    stalled = eventually(rolled_back, timeout=START_SECONDS, interval=1)
    assert "capital: The model passed" in stalled["message"]
    assert (answers(), model.restarts()) == ({"Paris"}, before)
