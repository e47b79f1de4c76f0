"""The engine's side of an HTTP extender. The calls themselves are made by `runtime.scheduler.extender`."""
