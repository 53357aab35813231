import json

import pytest

from spyreform.constraint import Kind
from spyreform_runtime.worker_pool import LimitExceededError
from spyreform_sidecar.gateway.check.validation import ValidationWorkers


@pytest.mark.parametrize("backtrace", ["0", "1", "full"])
@pytest.mark.slow
async def test_a_worker_that_runs_out_of_memory_in_rust_ends(monkeypatch, backtrace):
    monkeypatch.setenv("RUST_BACKTRACE", backtrace)
    many_errors = {"anyOf": [{"items": {"required": [str(number) for number in range(200)]}}, False]}

    async with ValidationWorkers().pool as pool:
        with pytest.raises(LimitExceededError):
            await pool.call(
                {"kind": Kind.JSON, "text": json.dumps(many_errors), "output": json.dumps([{}] * 2900)}
            )
