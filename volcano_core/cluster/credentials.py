"""Where the API server is and how to prove who we are, kept fresh off the event loop."""

import asyncio
import logging
import math
import ssl
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from volcano_core.cluster.port import ClusterError

logger = logging.getLogger(__name__)

_REREAD_SECONDS = 60.0  # Token and certificate files are rotated in place.
_RENEW_EARLY_SECONDS = 60.0
_MIN_RELOAD_SECONDS = 1.0  # A server that refuses everything must not run a plugin for each request.


@dataclass(frozen=True, slots=True)
class Access:
    server: str
    authorization: str | None
    tls: ssl.SSLContext | bool
    tls_server_name: str | None
    proxy: str | None
    good_for: float  # Seconds until it should be loaded again.


class Credentials:
    def __init__(self, kubeconfig: Path | None) -> None:
        self._kubeconfig = kubeconfig
        self._access: Access | None = None
        self._loading: asyncio.Task[Access | ClusterError] | None = None
        self._loaded_at = -math.inf
        self._stale_at = math.inf

    def current(self) -> Access | None:
        """Never waits: ageing credentials are used while their successors load."""
        if time.monotonic() > self._stale_at:
            self._start_loading()
        return self._access

    async def reload(self) -> Access:
        """Callers that come together share one load."""
        outcome = await asyncio.shield(self._start_loading())
        if isinstance(outcome, ClusterError):
            raise outcome.with_traceback(None)
        return outcome

    def _start_loading(self) -> asyncio.Task[Access | ClusterError]:
        rested = time.monotonic() > self._loaded_at + _MIN_RELOAD_SECONDS
        if self._loading is None or (self._loading.done() and rested):
            self._loading = asyncio.create_task(self._load())
        return self._loading

    async def _load(self) -> Access | ClusterError:
        try:
            access = await asyncio.to_thread(_read_access, self._kubeconfig)
        except Exception as error:  # The loader lets YAML, TLS, key and type errors through.
            source = self._kubeconfig or "the pod's service account"
            failure = ClusterError(0, "NoCredentials", f"cannot use {source}: {error}")
            if self._access:
                logger.warning("Keeping the earlier credentials: %s", failure)
                self._stale_at = time.monotonic() + _REREAD_SECONDS / 6
            return failure
        finally:
            self._loaded_at = time.monotonic()
        self._access = access
        self._stale_at = time.monotonic() + access.good_for
        return access


def _read_access(kubeconfig: Path | None) -> Access:
    # Imported here, because it is slow to load and the sandbox never needs it.
    from kubernetes import client, config

    settings: Any = client.Configuration()
    settings.proxy = None  # Only the kubeconfig names a proxy, not the environment.
    good_for = _REREAD_SECONDS
    if kubeconfig is None:
        config.load_incluster_config(settings, try_refresh_token=False)  # type: ignore[no-untyped-call]
    else:
        good_for = _load_kubeconfig(kubeconfig, settings)
    authorization = settings.api_key.get("BearerToken")
    files = (settings.ssl_ca_cert, settings.cert_file, settings.key_file)
    secure = settings.host.startswith("https")
    contents = tuple(Path(file).read_bytes() for file in files if file)
    return Access(
        server=settings.host,
        authorization=authorization.strip() if authorization else None,
        tls=_tls_context(*files, settings.verify_ssl, contents) if secure else True,
        tls_server_name=settings.tls_server_name if secure else None,
        proxy=settings.proxy,
        good_for=good_for,
    )


def _load_kubeconfig(path: Path, settings: Any) -> float:
    """Fills in `settings`, and returns the seconds for which they are good."""
    from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

    if not path.is_file():
        raise FileNotFoundError("there is no such file")
    merged = KubeConfigMerger(str(path))  # type: ignore[no-untyped-call]
    loader: Any = KubeConfigLoader(  # type: ignore[no-untyped-call]
        merged.config, config_base_path=None, config_persister=merged.save_changes
    )
    loader.load_and_set(settings)
    user = loader._user or {}
    if "as" in user:
        raise ValueError("impersonation (`as`) is not supported")
    # The loader only logs a plugin's failure, and would go on as nobody.
    if "exec" in user and not (settings.api_key or settings.cert_file):
        raise ValueError(f"its credential plugin {user['exec']['command']} gave no credentials")
    if expiry := getattr(loader, "expiry", None):
        left: float = expiry.timestamp() - time.time()
        return max(left - _RENEW_EARLY_SECONDS, left / 2, _MIN_RELOAD_SECONDS)
    return math.inf if "exec" in user else _REREAD_SECONDS


@lru_cache(maxsize=4)
def _tls_context(
    authority: str | None, certificate: str | None, key: str | None, verify: bool, contents: tuple[bytes, ...]
) -> ssl.SSLContext:
    """Connections are pooled by context, so there is a new one only when the files' `contents` change."""
    context = ssl.create_default_context(cafile=authority)
    # Python 3.13 turned this on; it refuses the authorities of many older clusters, which kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate, key)
    return context
