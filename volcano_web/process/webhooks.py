"""Starts the `webhooks` component."""

import logging
from contextlib import AsyncExitStack

from volcano_core.cluster.port import Cluster
from volcano_core.runtime.startup import StartupError, check_permissions
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.webhooks.certificates import Certificates
from volcano_core.runtime.webhooks.files import tls_context
from volcano_core.runtime.webhooks.reviewer import Reviewer, ReviewerOptions
from volcano_core.runtime.webhooks.server import serving_webhooks
from volcano_web.process.options import Options
from volcano_web.process.server import Keep, listen

logger = logging.getLogger(__name__)


async def start_webhooks(options: Options, cluster: Cluster, cleanup: AsyncExitStack, keep: Keep) -> None:
    watches = Watches(cluster)  # Their own, so that they do not wait for every pod to be listed.
    certificates = None
    if options.tls_secret and options.tls_name:
        certificates = Certificates(cluster, watches, options.tls_secret, options.tls_name)
        tls = certificates.tls
    else:
        assert options.tls_cert_file and options.tls_key_file
        try:
            tls = tls_context(options.tls_cert_file, options.tls_key_file)
        except OSError as error:
            raise StartupError(f"--tls-cert-file and --tls-key-file are not a PEM pair: {error}") from error
    listener = cleanup.enter_context(
        listen(options.webhook_host, options.webhook_port, "--webhook-host or --webhook-port")
    )
    settings = ReviewerOptions(
        scheduler_names=options.scheduler_names,
        agent_name=options.agent_scheduler_name,
        default_queue=options.default_queue,
        trusted_users=options.trusted_users,
        conf_file=options.admission_conf,
        configmap=options.admission_configmap,
        scheduler_conf=options.scheduler_conf,
        scheduler_configmap=options.scheduler_configmap,
    )
    reviewer = Reviewer(cluster, watches, settings)
    await keep(watches.run())
    await keep(check_permissions(cluster, watches))
    await reviewer.identify()
    await watches.caught_up.wait()
    if certificates:
        await keep(certificates.run())
        await certificates.ready.wait()
    await cleanup.enter_async_context(serving_webhooks(reviewer, listener, tls))
    logger.info("Serving the webhooks on port %d", listener.getsockname()[1])
