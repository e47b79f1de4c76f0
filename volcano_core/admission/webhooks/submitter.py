"""Who submitted a workload. Limits and fair share rest on it, so it is never the client's to choose."""

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.webhooks.review import Context, Request
from volcano_core.objects.kinds import POD_GROUP
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import SUBMITTER


def submitter_of(request: Request, context: Context) -> str:
    if request.old_object is not None:
        return _written(request.old_object)
    user = request.user_info.username
    if user not in context.trusted_users:
        return user
    # The group that a controller makes for plain pods is nobody's, and certainly not the controller's.
    return _written(request.manifest) or ("" if request.manifest.get("kind") == POD_GROUP.name else user)


def with_submitter(request: Request, context: Context) -> Manifest:
    """A copy of another's manifest becomes the copier's; an update keeps the submitter that is stored."""
    manifest, submitter = request.manifest, submitter_of(request, context)
    if _written(manifest) == submitter:
        return manifest
    metadata = manifest.get("metadata") or {}
    annotations = (metadata.get("annotations") or {}) | {SUBMITTER: submitter}
    if not submitter:
        del annotations[SUBMITTER]
    return manifest | {"metadata": metadata | {"annotations": annotations}}


def check_submitter(request: Request, context: Context) -> None:
    """Raises Invalid, which takes a cluster where the mutation is off or another webhook has undone it."""
    if _written(request.manifest) not in ("", submitter_of(request, context)):
        message = "is set from the user who creates the object, and may not be changed"
        raise Invalid([FieldError(f"metadata.annotations.{SUBMITTER}", message)])


def _written(manifest: Manifest) -> str:
    return str(((manifest.get("metadata") or {}).get("annotations") or {}).get(SUBMITTER, ""))
