import pytest

from hf_pulse.cli.evaluate import tasks_path


@pytest.fixture
def own_tasks_only(monkeypatch):
    """`hf-pulse eval` does not index lmms-eval's two thousand tasks."""
    from lmms_eval.tasks import TaskManager

    index = TaskManager(include_path=tasks_path(), include_defaults=False).task_index
    monkeypatch.setattr(TaskManager, "initialize_tasks", lambda *_, **__: index)
