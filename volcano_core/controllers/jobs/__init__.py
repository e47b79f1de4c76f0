"""The Job controller's decisions. `plan.plan_job` is the way in.

Each one follows from the stored Job and the pods that exist. A restart or a stop is first written to the
Job's status and only then carried out, so a controller that dies in between leaves nothing half done.
"""
