import json

import pytest

pytest.register_assert_rewrite("faults.world", "faults.hosts")


@pytest.fixture
def world(tmp_path, record_property):
    from .world import World
    created = World(tmp_path)
    with created.cleanup:
        yield created
        record_property("report", json.dumps(created.report()))
