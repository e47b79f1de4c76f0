import pytest

from apps.common.throttling import Buckets
from volcano_core.cluster.processes import free_ports


@pytest.mark.parametrize(("redis_is_up", "least", "most"), [(True, 1000, 1100), (False, 2000, 2000)])
def test_web_processes_share_a_callers_limit_while_they_have_redis(redis_url, redis_is_up, least, most):
    url = redis_url if redis_is_up else f"redis://127.0.0.1:{free_ports(1)[0]}"
    processes = [Buckets(url), Buckets(url)]
    served = sum(not each.take("busy", 1 / 64, 1000) for _ in range(1500) for each in processes)
    assert least <= served <= most
    assert [each.take("quiet", 1 / 64, 1000) for each in processes] == [0, 0]
