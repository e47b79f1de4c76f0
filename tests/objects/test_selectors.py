import msgspec
import pytest

from volcano_core.objects.meta import LabelSelector
from volcano_core.objects.selectors import compile_selector, matches

LABELS = {"app": "web", "cores": "16", "build": "1_0", "empty": ""}


@pytest.mark.parametrize(
    ("key", "operator", "values", "expected"),
    [
        ("app", "In", ["db", "web"], True),
        ("app", "In", ["db"], False),
        ("absent", "In", [""], False),
        ("empty", "In", [""], True),
        ("app", "NotIn", ["web"], False),
        ("absent", "NotIn", ["web"], True),
        ("empty", "Exists", [], True),
        ("absent", "Exists", [], False),
        ("absent", "DoesNotExist", [], True),
        ("cores", "Gt", ["8"], True),
        ("cores", "Gt", ["16"], False),
        ("cores", "Lt", ["100"], True),
        ("absent", "Lt", ["100"], False),
        ("app", "Gt", ["0"], False),
        ("build", "Gt", ["0"], False),
        ("cores", "Gt", ["1", "2"], False),
        ("app", "Resembles", ["web"], False),
    ],
)
def test_operators(key, operator, values, expected):
    written = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    assert matches(compile_selector(msgspec.convert(written, LabelSelector)), LABELS) is expected


def test_an_empty_selector_matches_everything_and_an_absent_one_nothing():
    assert matches(compile_selector(LabelSelector()), LABELS)
    assert not matches(compile_selector(None), LABELS)
