"""The controllers of the kinds that make Jobs: CronJob, JobFlow and JobTemplate."""
