import os

import pytest

from volcano_web.cli import main


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:secret@host/name"),
        ("REDIS_URL", "host:6379"),
        ("PUBLIC_URL", "volcano.example"),
        ("RETENTION_DAYS", "inf"),
        ("LOG_LEVEL", "loud"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    monkeypatch.setattr(os, "environ", {f"VOLCANO_WEB_{name}": value})
    monkeypatch.setattr("sys.argv", ["volcano-web", "--help"])
    with pytest.raises(SystemExit, match=f"VOLCANO_WEB_{name} must") as refusal:
        main()
    assert "secret" not in str(refusal.value)
