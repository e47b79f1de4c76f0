"""Another tenant's queue is not named, not even in part."""

from apps.scheduling.privacy import _hiding
from volcano_core.objects.insight import Explanation


def test_names_with_dots_are_hidden_whole_and_no_others():
    told = Explanation("team.secret, team.mine and mine.team wait for team.", [], None)
    hidden = _hiding(told, {"team", "team.secret"})
    assert hidden.summary == "(another), team.mine and mine.team wait for (another)."
