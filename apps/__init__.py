"""The Django apps, all of one shape: `urls` lists the routes, `api` has the views, `models` the tables and
`tasks` what Celery runs. The other modules hold the logic.
"""
