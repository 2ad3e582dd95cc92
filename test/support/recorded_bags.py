"""Small bags from the two writers in the product: the recorder node and `collect_demonstrations`."""

from rclpy.parameter import Parameter
from std_msgs.msg import String

from support.live_graphs import ProbeNode, create_unique_namespace
from wtumi_data.recorder_node import RecorderNode
from wtumi_trials.collection import CollectionConfig, collect_demonstrations


def record_bag(bag, qos_by_topic):
    """Record at least one String on each topic of `qos_by_topic` to `bag`, and return their namespace."""
    namespace = create_unique_namespace()
    with ProbeNode(namespace) as probe:
        publishers = [probe.node.create_publisher(String, topic, qos) for topic, qos in qos_by_topic.items()]
        overrides = [Parameter("bag", value=str(bag))]
        recorder = RecorderNode(namespace=namespace, context=probe.context, parameter_overrides=overrides)
        probe.executor.add_node(recorder)

        def publish_messages():
            for publisher in publishers:
                publisher.publish(String(data="recorded"))

        def has_all_topics():
            written_topics = recorder._writer._connections
            return all(publisher.topic_name in written_topics for publisher in publishers)

        probe.node.create_timer(0.02, publish_messages)
        try:
            probe.wait_until(has_all_topics, 30)
        finally:
            probe.executor.remove_node(recorder)
            recorder.destroy_node()
    return namespace


def collect_bag(bag, robot, task):
    """Collect one demonstration of `task` into `bag`, and return `bag`."""
    collect_demonstrations(robot, CollectionConfig(task), 1, first_seed=90_400, bag_path=bag, worker_count=1)
    return bag
