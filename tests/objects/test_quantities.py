import pytest

from volcano_core.objects.quantities import (
    MAX_AMOUNT,
    QuantityError,
    add,
    excess,
    format_quantity,
    largest,
    parse_quantity,
)


@pytest.mark.parametrize(
    ("resource", "written", "amount"),
    [
        ("cpu", "2", 2000),
        ("cpu", 2, 2000),
        ("cpu", 0.1, 100),
        ("cpu", "250m", 250),
        ("cpu", ".5", 500),
        ("cpu", "1n", 1),
        ("cpu", "1e-2", 10),
        ("requests.cpu", "1500m", 1500),
        ("memory", "1Ki", 1024),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1G", 10**9),
        ("memory", "129e6", 129_000_000),
        ("memory", "1E3", 1000),
        ("memory", "1500m", 2),
        ("memory", "-0", 0),
        ("nvidia.com/gpu", "+8", 8),
        ("memory", "1E", MAX_AMOUNT),
        ("memory", "1e30", MAX_AMOUNT),
        ("memory", 1e30, MAX_AMOUNT),
        ("cpu", "1e999", MAX_AMOUNT),
    ],
)
def test_a_quantity_is_exact_and_rounded_up(resource, written, amount):
    assert parse_quantity(resource, written) == amount


@pytest.mark.parametrize(
    "written",
    [
        "",
        "Gi",
        "1GB",
        "1 Gi",
        "1K",
        "1gi",
        "-1",
        "1e",
        "1e99999",
        "1_000",
        "٣",
        "nan",
        float("inf"),
        "9" * 5000,
    ],
    ids=lambda written: repr(written)[:12],
)
def test_anything_else_is_refused_by_name(written):
    with pytest.raises(QuantityError, match=r"^memory: .{10,120}$"):
        parse_quantity("memory", written)


@pytest.mark.parametrize(
    ("resource", "written"),
    [
        ("cpu", "2"),
        ("cpu", "2500m"),
        ("memory", "0"),
        ("memory", "1536Mi"),
        ("memory", "1000000001"),
        ("hugepages-2Mi", "4Mi"),
        ("nvidia.com/gpu", "1024"),
    ],
)
def test_an_amount_is_written_as_it_was_read(resource, written):
    assert format_quantity(resource, parse_quantity(resource, written)) == written


def test_sums_keep_no_zeros():
    total = {"cpu": 2, "memory": 3}
    add(total, {"cpu": 1, "pods": 0}, -2)
    assert total == {"memory": 3}
    assert excess({"cpu": 2, "memory": 3, "pods": 1}, {"cpu": 2, "memory": 1}) == {"memory": 2, "pods": 1}
    assert largest({"cpu": 2, "memory": 1}, {"memory": 3}) == {"cpu": 2, "memory": 3}
