"""The specification of a node graph. Launch files import this module, so it may import only the standard library."""

import dataclasses
import json
import os
import socket
from pathlib import Path
from typing import Any

from wtumi_core.executables import NODES
from wtumi_core.utils.locks import acquire_process_lock


@dataclasses.dataclass(frozen=True)
class NodeSpec:
    """One node to start.

    Attributes:
        name: The name of both the node and its executable, a key of `wtumi_core.executables.NODES`.
        parameters: The node's ROS parameters by name. The values must be serializable as JSON.
    """

    name: str
    parameters: dict[str, Any]

    @property
    def package(self) -> str:
        """The ROS package that installs the node's executable."""
        return NODES[self.name][0]

    def with_parameters(self, **parameters: Any) -> "NodeSpec":
        """Return a copy in which `parameters` are added, or replace those of the same name."""
        return NodeSpec(self.name, self.parameters | parameters)


@dataclasses.dataclass(frozen=True)
class Graph:
    """Everything that one launch starts.

    Attributes:
        nodes: The nodes in the order in which they start. The recorder is not among them; see `bag`.
        namespace: The absolute namespace of all nodes.
        environment: The environment variables to set for every process.
        use_sim_time: Whether every node runs on the simulator's `/clock`.
        bag: The directory of the bag to record, or None to start no recorder.
    """

    nodes: tuple[NodeSpec, ...]
    namespace: str
    environment: dict[str, str]
    use_sim_time: bool = False
    bag: Path | None = None

    @property
    def node_parameters(self) -> dict[str, dict[str, Any]]:
        """The parameters of each node, by node name."""
        return {node.name: node.parameters for node in self.nodes}

    @property
    def balances_robot(self) -> bool:
        """Whether a robot would fall without this graph's g1 node."""
        g1_node = self.find_node("g1")
        return g1_node is not None and g1_node.parameters["whole_body"] and not g1_node.parameters["shadow"]

    def find_node(self, name: str) -> NodeSpec | None:
        """Return the node called `name`, or None if the graph has no such node."""
        return next((node for node in self.nodes if node.name == name), None)

    def acquire_namespace_lock(self) -> socket.socket:
        """Prevent other graphs on this machine from starting in the same namespace and ROS domain.

        Returns:
            A socket that holds the lock until it is closed.

        Raises:
            WtumiError: Another graph holds the lock.
        """
        scope = f"{self.namespace} of ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
        # The planner graph joins a deploy graph, which already holds the namespace's lock.
        is_planner_graph = [node.name for node in self.nodes] == ["planner"]
        lock_name = f"planner {scope}" if is_planner_graph else scope
        return acquire_process_lock(
            lock_name, f"a graph already runs in namespace {scope}; stop it, or give another namespace"
        )

    def to_json(self) -> str:
        """Serialize the graph for a process on another interpreter."""
        return json.dumps(vars(self) | {"nodes": self.node_parameters}, default=os.fspath)

    @classmethod
    def from_json(cls, text: str) -> "Graph":
        """Deserialize the `text` that `to_json` returned."""
        fields = json.loads(text)
        return cls(
            nodes=tuple(NodeSpec(name, parameters) for name, parameters in fields["nodes"].items()),
            namespace=fields["namespace"],
            environment=fields["environment"],
            use_sim_time=fields["use_sim_time"],
            bag=Path(fields["bag"]) if fields["bag"] else None,
        )
