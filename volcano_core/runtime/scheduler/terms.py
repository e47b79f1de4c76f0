"""How the event loop reaches the engine, and for how long."""

from collections.abc import Callable

from volcano_core.cluster.port import Leadership
from volcano_core.engine.engine import Engine

Tell = Callable[[Callable[[Engine], object]], None]  # Runs a function on the engine's thread.


class Term:
    """One engine's time in charge. Its successor knows nothing of its decisions, so none may outlast it."""

    def __init__(self, lease: Leadership, tell: Tell) -> None:
        self._lease = lease
        self._tell = tell
        self._over = False

    @property
    def held(self) -> bool:
        return not self._over and self._lease.held

    def tell(self, message: Callable[[Engine], object]) -> None:
        """Runs a function on that engine's thread."""
        if not self._over:
            self._tell(message)

    def end(self) -> None:
        self._over = True
