"""`volcano-web up`: one process, with the components that it was given."""
