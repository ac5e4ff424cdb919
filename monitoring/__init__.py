"""The Grafana dashboards that the chart ships, and the check against Grafana's schema."""
