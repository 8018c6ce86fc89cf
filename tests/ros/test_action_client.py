import time

from rclpy.action import ActionServer

from pickcell_msgs.action import SortItem
from pickcell_nodes.action_client import ThreadSafeActionClient
from pickcell_nodes.services import result_of


def test_an_answer_is_kept_though_it_comes_before_the_sending_thread_goes_on(node):
    class SlowToNote(dict):
        def __setitem__(self, key, value):
            time.sleep(0.3)
            super().__setitem__(key, value)

    ActionServer(node, SortItem, "sort", lambda goal: goal.succeed() or SortItem.Result())
    client = ThreadSafeActionClient(node, SortItem, "sort")
    client._pending_goal_requests = SlowToNote()
    client._pending_result_requests = SlowToNote()
    assert client.wait_for_server(30)
    goal = result_of(client.send_goal_async(SortItem.Goal()), 10)
    assert result_of(client.result_async(goal), 10).status == 4
