"""Installing and looking after an installation: the chart's generated parts, the doctor and backups."""
