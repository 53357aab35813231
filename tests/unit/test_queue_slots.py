"""With more slots than the engine has, requests would wait in the engine's queue, which is not fair."""

import pytest

from spyreform.api.deployment import SpyreModelDeployment
from spyreform_operator.builders.pod import pod_template
from tests.harness.manifests import deployment


@pytest.mark.parametrize(
    ("model", "slots"), [({}, 4), ({"maxModelLen": 3072, "maxNumSeqs": 16}, 16)], ids=["default", "set"]
)
def test_the_sidecar_s_queue_has_the_engine_s_slots(model, slots):
    manifest = deployment(spyre={"cards": 1})
    manifest["spec"]["model"] |= {"name": "ibm-granite/granite-3.3-8b-instruct", **model}

    pod = pod_template("granite", SpyreModelDeployment.model_validate(manifest).spec, "spyreform:1")["spec"]

    arguments = {each["name"]: each.get("args") for each in pod["initContainers"] + pod["containers"]}
    assert f"--max-num-seqs={slots}" in arguments["engine"]
    assert f"--slots={slots}" in arguments["sidecar"]
