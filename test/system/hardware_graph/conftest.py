"""Shares one running hardware graph among the tests of this directory, because starting it is slow.

Each test requests the nodes that it needs from `open_graph`, which starts a new graph after a failure or a destructive
test. Any test therefore runs alone and in any order. In the default order, one graph serves all of them.
"""

import pytest

from support.hardware_graph import HardwareGraphCache
from wtumi_planner.onnx.cache import prepare_onnx_models


@pytest.fixture(scope="session")
def graph_cache(tmp_path_factory, policy):
    prepare_onnx_models(policy)  # The planner node would otherwise do this beside eight busy nodes.
    with HardwareGraphCache(tmp_path_factory) as cache:
        yield cache


@pytest.fixture
def open_graph(graph_cache, request):
    failure_count = request.session.testsfailed
    yield graph_cache.open_graph
    if request.session.testsfailed > failure_count:
        graph_cache.close()  # A failed test may leave the graph in any state.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """End the graph before a test of another directory runs. pytest has no fixture scope for a plain directory."""
    cache = item.funcargs.get("graph_cache")
    try:
        return (yield)
    finally:
        if cache is not None and (nextitem is None or nextitem.path.parent != item.path.parent):
            cache.close()
