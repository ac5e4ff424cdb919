"""One module for each dashboard. A new one also goes into `monitoring.generate.DASHBOARDS`."""
