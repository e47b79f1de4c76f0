from django.urls import path, re_path

from apps.common.paths import IN_NAMESPACE, NAME
from apps.jobs.api.commands import JobCommandViewSet
from apps.jobs.api.jobs import JobViewSet
from apps.jobs.api.makers import CronJobViewSet, JobFlowViewSet, JobTemplateViewSet
from apps.jobs.api.pod_groups import PodGroupViewSet

urlpatterns = [
    path("jobs/", JobViewSet.as_view({"get": "list"})),
    path("jobs/highlights/", JobViewSet.as_view({"get": "highlights"})),
    path("jobs/groups/", JobViewSet.as_view({"get": "groups"})),
    *JobViewSet.routes(
        f"{IN_NAMESPACE}/jobs",
        explanation="get",
        events="get",
        history="get",
        pods="get",
        logs="get",
        suspend="post",
        resume="post",
        restart="post",
        terminate="post",
    ),
    path("jobs/commands/", JobCommandViewSet.as_view({"post": "commands"})),
    re_path(f"^{IN_NAMESPACE}/jobs/{NAME}/scale/$", JobCommandViewSet.as_view({"post": "scale"})),
    re_path(f"^{IN_NAMESPACE}/jobs/{NAME}/clone/$", JobCommandViewSet.as_view({"get": "clone"})),
    *(
        route
        for view in (CronJobViewSet, JobTemplateViewSet, JobFlowViewSet)
        for route in view.routes(f"{IN_NAMESPACE}/{view.kind.plural}", events="get")
    ),
    path("cronjobs/", CronJobViewSet.as_view({"get": "list"})),
    path("jobflows/", JobFlowViewSet.as_view({"get": "list"})),
    re_path(f"^{IN_NAMESPACE}/podgroups/$", PodGroupViewSet.as_view({"get": "list"})),
    re_path(f"^{IN_NAMESPACE}/podgroups/{NAME}/$", PodGroupViewSet.as_view({"get": "retrieve"})),
]
